"""Who works in each role of a session: which agent, and on which seat."""

from typing import TYPE_CHECKING

from hames.config import paths
from hames.config.schema import Config, RoleConfig
from hames.config.seats import default_seat, require_routes, working_seat
from hames.core.brief import Brief
from hames.core.events import Listener, Notice
from hames.core.outcome import Ending
from hames.core.programs import host_program
from hames.core.role import AGENT, IMPLEMENT, Role
from hames.core.seat import Seat
from hames.core.text import clean
from hames.ledger.meter import require_price
from hames.plugins import Guest
from hames.runner.opening import Opening
from hames.runner.options import Options
from hames.runner.policy import Policy

if TYPE_CHECKING:
    from hames.runner.guests.hiring import Hired


class Staffing:
    def __init__(self, options: Options, policy: Policy, opening: Opening, role_name: str, show: Listener) -> None:
        self._options, self._policy, self._opening, self._show = options, policy, opening, show
        self._has_named_seat = False
        earlier = opening.opened.last_run if opening.opened else None
        self.agent = options.agent or (earlier.agent if earlier else None)  # None: as the config says
        if earlier and options.seat and not options.agent and earlier.agent in policy.layers.plugins.guests:
            self.agent = AGENT  # since a plugin's guest takes no seat
        self.seat_name = options.seat  # for every role that has no seat of its own
        self._seat_by_role = {role_name: options.seat} if options.seat else {}
        # Our own loop's seat may be just the default one, which is no guest's.
        if earlier and earlier.seat and not options.seat and (self.agent == AGENT or earlier.agent != AGENT):
            self._seat_by_role = {earlier.brief.role: earlier.seat}
            if earlier.brief.role == IMPLEMENT or earlier.brief.role not in self._config.roles:
                self.seat_name = earlier.seat

    @property
    def _config(self) -> Config:
        return self._policy.layers.config

    def choose_seat(self, name: str | None, role_name: str) -> None:
        self.seat_name, self._seat_by_role = name, {role_name: name} if name else {}

    def worker(self, role: Role, takes_up: bool) -> tuple["Hired | None", Seat, Seat]:
        """Who works, on which seat, and the session's own seat. An unfinished run goes on where it had got to."""
        require_routes(self._config)
        guest, session = self.guest(role), self._opening.opened
        home = guest.as_seat if guest else self.seat(role)
        moves = [move for move in session.moves if move.kind != "fallback"] if session and takes_up else []
        if not (moves and session and session.last_run and session.last_run.seat == home.name) or self._options.seat:
            return guest, home, home
        seat = working_seat(self._config, moves[-1].to_seat)
        guest = self._hire(guest.name, seat.name) if guest else None
        return guest, guest.as_seat if guest else seat, home

    def seat(self, role: Role, needs_key: bool = True) -> Seat:
        named = self._seat_by_role.get(role.name) or self._opening.supplies.seat_of(role) or self.seat_name
        name, why = (named, None) if named else default_seat(self._config)
        seat = working_seat(self._config, clean(name), needs_key)
        if why and not self._has_named_seat:
            self._has_named_seat = True
            model = f"the embedded model {seat.model}" if seat.provider == "local" else f"seat '{name}' ({seat.model})"
            self._show(Notice(f"Using {model}: {why}.{self._installed_guest() if name == 'local' else ''}"))
        return seat

    def guest(self, role: Role) -> "Hired | None":
        """It is on a seat only if one was named for it: the default seat is for our own loop."""
        own = self._config.roles.get(role.name, RoleConfig())
        if _is_ours(name := self.agent or own.agent or self._config.agent or AGENT):
            return None
        return self._hire(
            name, self._seat_by_role.get(role.name) or (own.seat if own.agent == name else None) or self.seat_name
        )

    def reviewer(self, brief: Brief, seat: Seat, guest: "Hired | None") -> "Seat | Hired":
        """By default our own loop, on the worker's seat. A guest with no seat reviews in a fresh session of its own."""
        own = self._config.roles.get("review", RoleConfig())
        if not brief.review and not self._config.review.critical:
            return seat
        if own.agent and not _is_ours(own.agent):
            return self._hire(own.agent, own.seat)
        if own.seat:
            return working_seat(self._config, own.seat)
        if guest and not guest.seat:
            return self.seat(Role(name="review")) if own.agent or isinstance(guest.how, Guest) else guest
        return guest.seat if guest and guest.seat else seat

    def vet(self, worker: "Seat | Hired", brief: Brief, read_only: bool) -> Ending | None:
        """Refuses bad usage, and returns what a person would have to put right."""
        state = paths.state_folder()
        if not isinstance(worker, Seat):
            worker.require_fit(brief.limits, read_only, self._options.sandbox or self._config.sandbox.backend, state)
            return worker.obstacle(self._policy.project.root, state)
        if brief.limits.has_budget and worker.name:
            require_price(worker, state)
        return None

    def _hire(self, name: str, seat: str | None) -> "Hired":
        from hames.runner.guests.hiring import hire

        guests = self._policy.layers.plugins.guests
        its_seat = working_seat(self._config, clean(seat)) if seat and name not in guests else None
        return hire(clean(name), its_seat, guests)

    def _installed_guest(self) -> str:
        """Many have a subscription and no key."""
        for name in ("claude", "codex"):
            if host_program(name, self._policy.project.root):
                how = f'pass --agent {name}, or put agent = "{name}" in the config'
                return f" You have {name}: to work on its login, {how}."
        return ""


def _is_ours(agent: str) -> bool:
    return agent.strip().lower() == AGENT
