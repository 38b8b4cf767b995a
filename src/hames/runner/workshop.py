"""What lasts for a whole session, and how a worker is put together from it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from hames.agent.caller import Caller
from hames.agent.loop import Loop
from hames.agent.mode import Voice
from hames.agent.prompt import MAX_INSTRUCTION_CHARACTERS, instructions
from hames.config.paths import config_file
from hames.config.schema import Config
from hames.core.deadline import Deadline
from hames.core.events import RunStarted
from hames.core.project import Project
from hames.core.seat import Seat
from hames.core.text import clean
from hames.guard.rules import Rules
from hames.ledger.breaker import Breaker
from hames.ledger.meter import Meter, Totals
from hames.ledger.store import Account, Ledger
from hames.models.client import Client
from hames.sessions.session import Session
from hames.tools.base import Context, Tool
from hames.tools.bash import BASH
from hames.tools.blocked import BLOCKED
from hames.tools.read import READ
from hames.tools.toolbox import BUILT_IN, Toolbox
from hames.workspace.gate import Gate
from hames.workspace.grants import Grants
from hames.workspace.history import History
from hames.workspace.shell import Shell
from hames.workspace.snapshots import Snapshots

AGENT = "hames"
MAX_OUTPUT_CHARACTERS = 24_000


class Workshop(Struct, frozen=True):
    project: Project
    state: Path
    config: Config
    session: Session
    shell: Shell
    snapshots: Snapshots
    history: History
    ledger: Ledger
    rules: Rules
    grants: Grants
    connect: Callable[[Seat], Client]

    @property
    def tools(self) -> Sequence[Tool]:
        """Only a sandbox can keep a shell from writing."""
        sandbox = self.shell.sandbox
        if not sandbox.boundary.read_only:
            return BUILT_IN
        return (READ, BASH, BLOCKED) if sandbox.confines else (READ, BLOCKED)


class Tab(Struct, frozen=True):
    """What every agent of one run draws on together."""

    session: str
    run: RunStarted
    deadline: Deadline
    totals: Totals


def output_limit(seat: Seat) -> int:
    """As many characters as the context has tokens is about a quarter of it."""
    return min(MAX_OUTPUT_CHARACTERS, seat.context or MAX_OUTPUT_CHARACTERS)


def load_instructions(shop: Workshop, seat: Seat, gate: Gate) -> str:
    limit = min(MAX_INSTRUCTION_CHARACTERS, seat.context or MAX_INSTRUCTION_CHARACTERS)
    return instructions(
        shop.project, config_file().parent, limit, shop.session.notice, lambda path: gate.allows(path, write=False)
    )


def make_loop(
    shop: Workshop,
    tab: Tab,
    seat: Seat,
    voice: Voice,
    tools: Sequence[Tool],
    gate: Gate,
    turns: int,
    before_tools: Callable[[], object] = lambda: None,
    wrote: Callable[[Path], None] = lambda path: None,
) -> Loop:
    session, client = shop.session, shop.connect(seat)
    project = clean(str(shop.project.root))
    account = Account(AGENT, tab.session, tab.run.id, project, seat.name, seat.provider, client.seat.model)
    meter = Meter(shop.ledger, account, client.seat, shop.state, tab.run.brief.limits, tab.totals)
    caller = Caller(client, meter, Breaker(shop.ledger, client.seat), session, shop.state, tab.deadline)
    limit = output_limit(client.seat)
    context = Context(shop.project.start, shop.shell, gate, tab.deadline, session.show, limit, seat.images, wrote)
    return Loop(session, voice, caller, Toolbox(tools, context), turns, before_tools)
