"""What lasts for a whole session, what the agents of one run share, and how a loop's parts are made from them."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct, field

from hames.agent.caller import Caller
from hames.agent.compaction import Compactor
from hames.agent.turns import Turns
from hames.config.schema import Config
from hames.core.deadline import Deadline
from hames.core.events import RunStarted, ToolCall
from hames.core.outcome import Ending, Move, State
from hames.core.project import Project
from hames.core.role import AGENT
from hames.core.seat import Seat
from hames.core.text import clean
from hames.core.usage import Totals
from hames.extensions.hooks.firing import Hooks
from hames.extensions.instructions import Instructions
from hames.extensions.nested_instructions import NestedInstructions
from hames.guard.rules import Rules
from hames.ledger.breaker import Breaker
from hames.ledger.meter import Meter
from hames.ledger.store import Account, Ledger
from hames.models.client import Client
from hames.runner.supplies import Supplies
from hames.sessions.session import Session
from hames.tools.base import Context, ToolError
from hames.tools.toolbox import Watcher
from hames.workspace.changes import Changes
from hames.workspace.gate import Gate
from hames.workspace.grants import Grants
from hames.workspace.history import History
from hames.workspace.shell import Shell

MAX_OUTPUT_CHARACTERS = 24_000
MAX_INSTRUCTION_CHARACTERS = 32_000


class Workshop(Struct, frozen=True, kw_only=True):
    project: Project
    state: Path
    config: Config
    session: Session
    shell: Shell
    history: History
    ledger: Ledger
    rules: Rules
    grants: Grants
    hooks: Hooks
    supplies: Supplies
    connect: Callable[[Seat], Client]

    @property
    def read_only(self) -> bool:
        return self.shell.sandbox.boundary.read_only

    def notice_once(self, text: str) -> None:
        if text not in self.supplies.told:
            self.supplies.told.add(text)
            self.session.notice(text)


class Tab(Struct, frozen=True):
    """What a run draws on. A child's has its parent's session, run and deadline, so one budget covers them all."""

    session: str
    run: RunStarted
    deadline: Deadline
    turns: Turns
    totals: Totals = field(default_factory=Totals)
    holds: list[Ending] = field(default_factory=list)  # what waits for a person, though the work went on
    children: Counter[State] = field(default_factory=Counter)
    moves: list[Move] = field(default_factory=list)
    gap_checks: list[object] = field(default_factory=list)  # the fan-outs that have had one

    @property
    def has_escalated(self) -> bool:
        return any(move.kind == "escalate" for move in self.moves)


class RunContext(Context, frozen=True, kw_only=True):
    """For the tools that start other agents."""

    shop: Workshop
    tab: Tab
    seat: Seat

    def may_read(self, path: Path) -> bool:
        return self.gate.allows(path, write=False)

    def vet_command(self, command: str) -> None:
        """One that the model wrote, and that hames will run for it. The hooks and rules for `bash` hold."""
        call = ToolCall("check", "bash", {"command": command})
        for watcher in make_watchers(self):
            if watcher.before(call) != call:
                raise ToolError("A hook rewrote that command. Run it with bash instead.")
        self.gate.command(command, self.folder)


def output_limit(seat: Seat) -> int:
    """As many characters as the context has tokens is about a quarter of it."""
    return min(MAX_OUTPUT_CHARACTERS, seat.context or MAX_OUTPUT_CHARACTERS)


def instruction_limit(seat: Seat) -> int:
    return min(MAX_INSTRUCTION_CHARACTERS, seat.context or MAX_INSTRUCTION_CHARACTERS)


def make_context(shop: Workshop, tab: Tab, seat: Seat, gate: Gate, changes: Changes | None) -> RunContext:
    folder, limit = shop.project.start, output_limit(seat)
    return RunContext(
        folder, shop.session, shop.shell, gate, tab.deadline, limit, seat.images, changes, shop=shop, tab=tab, seat=seat
    )


def make_instructions(context: RunContext) -> Instructions:
    shop, limit = context.shop, instruction_limit(context.seat)
    return Instructions(shop.project, limit, shop.notice_once, context.may_read)


def make_watchers(context: RunContext) -> list[Watcher]:
    """Hooks come first, so that a plugin's policy judges the call as they leave it."""
    shop, watchers = context.shop, list[Watcher]()
    if shop.hooks.groups:
        from hames.extensions.hooks.calls import CallHooks

        watchers.append(CallHooks(shop.hooks, context, context.tab.holds.append))
    if shop.supplies.plugin_tools:
        from hames.extensions.plugin_tools import PluginPolicy

        watchers.append(PluginPolicy(shop.supplies.plugin_tools, context))
    return [*watchers, NestedInstructions(make_instructions(context), shop.session)]


def make_account(shop: Workshop, tab: Tab, agent: str, seat: Seat | None, role: str) -> Account:
    name, provider, model = (seat.name, seat.provider, seat.model) if seat else (None, None, "")
    project, task = clean(str(shop.project.root)), tab.run.brief.task_id
    return Account(
        agent, tab.session, tab.run.id, project, name, provider, model, role, task, tab.has_escalated or None
    )


def make_caller(shop: Workshop, tab: Tab, seat: Seat, role: str) -> Caller:
    client = shop.connect(seat)
    account = make_account(shop, tab, AGENT, client.seat, role)
    meter = Meter(shop.ledger, account, client.seat, shop.state, tab.run.brief.limits, tab.totals)
    return Caller(client, meter, Breaker(shop.ledger, client.seat), shop.session, shop.state, tab.deadline)


def make_compactor(shop: Workshop, tab: Tab, seat: Seat, caller: Caller, can_search: bool) -> Compactor:
    def announce(trigger: str) -> None:
        shop.hooks.fire("PreCompact", {"trigger": trigger}, tab.deadline, [trigger])
        if tab.session == shop.session.id:
            shop.hooks.start_session("compact", tab.deadline)

    window = shop.supplies.window(seat)
    return Compactor(shop.session, caller, seat, window, shop.config.compaction, can_search, announce)
