"""A sitting as the interactive front ends use it: many runs, and what can be done between them.

One thread at a time may use it. Only `steer` and `gauge` may be called while a run is under way.
"""

import os
from collections.abc import Sequence
from copy import copy

from msgspec import Struct
from msgspec.structs import replace

from hames.agent.compaction import tokens_in
from hames.agent.prompt import prompt
from hames.agent.turns import Turns
from hames.config.seats import working_seat
from hames.core.asking import Approver
from hames.core.deadline import Deadline, Stop
from hames.core.errors import HamesError, UsageError
from hames.core.events import FastPath, Image, Listener, RunStarted, UserMessage
from hames.core.outcome import Ending, Outcome
from hames.core.role import AGENT, IMPLEMENT, PLAN
from hames.core.text import clean, clip
from hames.core.usage import Totals
from hames.extensions.library import Library
from hames.guard.environment import for_servers
from hames.ledger.meter import require_price, session_totals
from hames.runner.arithmetic import calculate, may_be_a_score
from hames.runner.assignment import Typed
from hames.runner.options import Options, require_images, validate, validate_task
from hames.runner.ports import Ports
from hames.runner.sitting import Sitting
from hames.runner.workshop import Tab, Workshop, make_caller, make_compactor, output_limit
from hames.workspace.snapshots import Snapshots
from hames.workspace.undo import Reversal, reverse

MAX_LOGGED_CHARACTERS = 2000


class Gauge(Struct, frozen=True):
    """`tokens` is an estimate of the next request. `totals` are the whole session's, its children included."""

    seat: str
    model: str
    role: str
    tokens: int | None  # hames can't see the context of a guest on its own login
    window: int | None
    totals: Totals

    @property
    def cache_hit_rate(self) -> float | None:
        usage = self.totals.usage
        return usage.cache_read / usage.prompt if usage and usage.prompt else None


class Dialogue(Sitting):
    def __init__(self, options: Options, show: Listener, approver: Approver | None) -> None:
        validate(options)
        super().__init__(options, show, approver)
        self.ports = Ports(self.opening, self._workshop)
        self._settled = Totals()
        self._is_closed = False
        self._model_spoke_last = bool(self.opening.opened and self.opening.opened.last_run)

    def begin(self) -> None:
        """Comes first. Asks for trust if the project needs it, and refuses a bad seat or role. It loads no model."""
        self.settle_trust(ask=bool(self.policy.layers.held))
        for_servers(self.config, self.policy.project.root, self.opening.secrets)  # learns the environment's secrets
        self.use_role(self.role_name)
        self._count()

    @property
    def session_id(self) -> str | None:
        """None until something has been logged."""
        return self.opening.opened.id if self.opening.opened else None

    @property
    def agent_name(self) -> str:
        return self.current_guest.name if self.current_guest else AGENT

    @property
    def plan(self) -> str:
        """The answer of the last run, if that was a plan and came to its end."""
        opened = self.opening.opened
        if not opened or not opened.last_run or not (outcome := opened.last_outcome):
            return ""
        return outcome.answer.strip() if opened.last_run.brief.role == PLAN and outcome.state == "no-op" else ""

    def use_role(self, name: str) -> None:
        role = self.opening.supplies.role(name)
        guest = self.staff.guest(role)
        self.current_seat = guest.as_seat if guest else self.staff.seat(role)
        self.current_guest, self.role_name = guest, role.name

    def use_seat(self, name: str) -> None:
        working_seat(self.config, clean(name))
        self.use_agent(self.staff.agent, name)

    def use_agent(self, agent: str | None, seat: str | None) -> None:
        """If the two don't fit, nothing changes."""
        before, self.staff = self.staff, copy(self.staff)
        self.staff.agent = agent
        self.staff.choose_seat(seat, self.role_name)
        try:
            self.use_role(self.role_name)
        except HamesError:
            self.staff = before
            raise

    def send(self, text: str, images: Sequence[Image] = (), stop: Stop | None = None, afresh: bool = False) -> Outcome:
        """A question must not be held to a suite that was already red, nor a plan to the goal of a build."""
        opened, options = self.opening.opened, self.options
        last, outcome = (opened.last_run, opened.last_outcome) if opened else (None, None)
        was_red = bool(outcome and outcome.cause == "check_already_failing")
        is_reading = self.opening.supplies.role(self.role_name).read_only
        self._load_model(stop)
        self.options = replace(options, checks=()) if is_reading else options
        try:
            has_new_role = bool(last and last.brief.role != self.role_name and text.strip())
            return self.run(text, images, stop, afresh or was_red or has_new_role)
        finally:
            self.options, self._model_spoke_last = options, True
            self._count()

    def implement_plan(self, stop: Stop | None = None) -> Outcome:
        """The plan is the task, so that the reviewer sees it and compaction carries it."""
        if not (plan := self.plan):
            raise UsageError("no_plan", "The last run left no plan to implement. Make one in the role 'plan'.")
        self.use_role(IMPLEMENT)
        return self.send(f"{prompt('plan_approved')}\n\n{plan}", (), stop)

    def steer(self, text: str, images: Sequence[Image] = ()) -> None:
        """The model reads it at its next step."""
        validate_task(text, can_go_on=False)
        if images:
            self.require_images()
        self.steering.put(Typed(clean(text).strip(), images))

    def require_images(self) -> None:
        require_images(self.current_seat)

    def take_unread(self) -> list[Typed]:
        """What was typed ahead, and came too late for the run."""
        return [self.steering.get() for _ in range(self.steering.qsize())]

    def calculate(self, text: str) -> str | None:
        if self._model_spoke_last and may_be_a_score(text):
            return None
        if (answer := calculate(text)) is not None:
            self.log_fast_path(text, answer)
        return answer

    def log_fast_path(self, text: str, answer: str) -> None:
        self._model_spoke_last = False
        shown = clip(self.opening.secrets.redact(clean(answer)), MAX_LOGGED_CHARACTERS)
        self.opening.session.record(FastPath(clean(text), shown))

    def read_library_again(self) -> None:
        """For /NAME. The skills that the model is offered stay as they were, and so does the prefix."""
        supplies = self.opening.supplies
        supplies.library = Library(supplies.project, supplies.config.sandbox.secrets)

    def share_command(self, command: str, exit_code: int, output: str) -> None:
        """Tells the model of a command that the user ran."""
        self._workshop().shell.wait_until_ready()  # by then the project's secrets are known
        shown = clip(self.opening.secrets.redact(clean(output)), output_limit(self.current_seat))
        text = prompt("user_ran", command=clean(command), exit_code=exit_code, output=shown)
        self.opening.session.record(UserMessage(text, "harness"))

    def compact(self, focus: str = "", stop: Stop | None = None) -> bool:
        """False if there is too little to compact."""
        opened, seat, brief = self.opening.opened, self.current_seat, self.brief("", None)
        if self.current_guest:
            raise UsageError("bad_usage", f"{self.current_guest.name} compacts its own conversation, when it needs to.")
        if not opened or not opened.conversation.prefix:
            return False
        if brief.limits.has_budget:
            require_price(seat, self.state)
        self._load_model(stop)
        shop, started = self._workshop(), RunStarted(os.urandom(6).hex(), brief, seat.name, seat.model)
        self.tab = tab = Tab(opened.id, started, Deadline(brief.limits.seconds, stop), Turns(1))
        can_search = self.opening.supplies.role(self.role_name).tools is None and not seat.guided
        try:
            caller = make_caller(shop, tab, seat, self.role_name)
            return make_compactor(shop, tab, seat, caller, can_search).on_request(clean(focus))
        except Ending as ending:
            raise HamesError(ending.cause, ending.reason) from None
        finally:
            self._count()

    def undo(self, redo: bool = False, force: bool = False) -> Reversal:
        """Of this session's last run that changed something. The model is told with the next message."""
        snapshots = Snapshots(self.opening.project, self.state)
        return reverse(self.opening.history, snapshots, self.opening.session.id, redo, force, preview=False)[0]

    def patch(self) -> str:
        """Of the run that `undo` would take back."""
        entries = self.opening.history.entries(self.session_id) if self.session_id else []
        for entry in reversed(entries):
            if entry.after and not entry.undone:
                snapshots = Snapshots(self.opening.project, self.state)
                trees = entry.before.tree, entry.after.tree
                return self.opening.secrets.redact(snapshots.patch(*trees, snapshots.changed(*trees)))
        return ""

    def gauge(self) -> Gauge:
        opened, seat, totals = self.opening.opened, self.current_seat, replace(self._settled)
        if tab := self.tab:
            totals.add(tab.totals)
            seat = working_seat(self.config, tab.moves[-1].to_seat, needs_key=False) if tab.moves else seat
        tokens = window = None
        if seat.name:
            tokens = tokens_in(opened.conversation) if opened else 0
            window = self.opening.supplies.window(seat).tokens
        worker = " on ".join(filter(None, [self.current_guest.name if self.current_guest else "", seat.name]))
        return Gauge(worker, seat.model, self.role_name, tokens, window, totals.final())

    def close(self) -> None:
        self._is_closed = True
        super().close()

    def _load_model(self, stop: Stop | None) -> None:
        """The embedded model can take minutes to arrive. After a stop it goes on loading, for the next message."""
        if (seat := self.current_seat).provider != "local":
            return
        try:
            Deadline(None, stop).wait_for(lambda: self.opening.connect(seat), lambda _: self._close_latecomer())
        except Ending as ending:
            raise HamesError(ending.cause, "Interrupted. The model goes on loading meanwhile.") from None

    def _close_latecomer(self) -> None:
        if self._is_closed:
            self.close()

    def _workshop(self) -> Workshop:
        brief = self.brief("", None)
        read_only = brief.read_only or self.opening.supplies.role(self.role_name).read_only
        return self.opening.workshop(read_only, None, [check.command for check in brief.checks])

    def _count(self) -> None:
        settled = session_totals(self.opening.ledger, self.session_id) if self.session_id else Totals()
        self.tab, self._settled = None, settled
