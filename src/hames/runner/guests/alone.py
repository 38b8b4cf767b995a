"""The gateway by itself, for agents that a person starts."""

import contextlib
import queue
from collections.abc import Callable, Iterator
from pathlib import Path

from hames.config import paths
from hames.config.seats import default_seat, working_seat
from hames.core.errors import UsageError
from hames.core.events import TextDelta
from hames.core.project import Project
from hames.core.role import AGENT
from hames.core.seat import WIRES, Seat
from hames.core.text import clean
from hames.core.usage import Totals
from hames.guests.gateway.journal import ForgetfulSession, Journal
from hames.guests.gateway.relay import Exchange, Relay
from hames.guests.gateway.server import Gateway
from hames.guests.gateway.way_back import keys_of
from hames.guests.recipe import Recipe
from hames.ledger.prices import context_of
from hames.ledger.store import Ledger
from hames.runner.guests.hiring import Hired, hire
from hames.runner.guests.on_seat import seat_values
from hames.runner.guests.pasting import Settings, settings_for
from hames.runner.options import Options, validate
from hames.runner.payer import Payer
from hames.runner.policy import Policy

UNNAMED = "gateway"
MOST_UNLOGGED = 512  # then calls wait for the log


class Alone:
    """The gateway's watcher. It sets no limit and ends nothing: after a refusal, the next call is judged afresh."""

    def __init__(self, options: Options, tell: Callable[[str], None], on_call: Callable[[Exchange], None]) -> None:
        validate(options)
        self.totals = Totals()
        self._tell, self._on_call = tell, on_call
        self._ended: queue.Queue[Exchange] = queue.Queue(MOST_UNLOGGED)
        self._state, self._project = paths.state_folder(), Project.around(options.folder)
        policy = Policy(self._project, self._state)
        policy.report_held_keys(tell)
        config = policy.layers.config
        name, why = (options.seat, None) if options.seat else default_seat(config)
        self.seat = working_seat(config, clean(name))
        self.agent, self._recipe = _agent(options.agent, self.seat)
        if self._recipe and (lack := Hired(self.agent, self._recipe, self.seat).lack_of_room(self._state)):
            tell(lack.reason)
        self._payer = Payer(self.agent, None, self._project, self._state, config.budget, options.max_usd)
        self._payer.vet(self.seat)
        if why:
            tell(f"Using seat '{name}' ({self.seat.model}): {why}.")

    @contextlib.contextmanager
    def serving(self, port: int) -> Iterator[Gateway]:
        """By its end, every call is in the ledger and the log."""
        with contextlib.ExitStack() as stack:
            seat = self.seat
            if seat.provider == "local":
                from hames.models.local.server import embedded

                seat = stack.enter_context(embedded(seat, self._tell))
            ledger = stack.enter_context(contextlib.closing(Ledger(self._state)))
            session = ForgetfulSession.create(self._state, self._project, lambda event: None, "gateway")
            stack.callback(session.close)
            self.session, self._journal = session.id, Journal(session, self.agent, expects_tools=bool(self._recipe))
            meter = self._payer.meter(ledger, session.id, seat, self.totals)
            try:
                gateway = Gateway(Relay(seat, meter, self, self._state), port)
            except BaseException:
                session.path.unlink()
                raise
            meter.relay_at(gateway.port)
            for key in (gateway.token, *map(bytes.decode, keys_of(seat))):
                session.secrets.add(key)
            stack.callback(self.log)
            stack.enter_context(gateway.serving())
            yield gateway

    def settings(self, gateway: Gateway) -> Settings:
        values = {"url": f"{gateway.origin}/v1", "origin": gateway.origin, "token": gateway.token}
        if self._recipe:
            seat = gateway.relay.seat
            values = seat_values(self.agent, self._recipe, seat, context_of(seat, self._state), gateway, Path.home())
        values["folder"] = str(self._project.start)
        return settings_for(self.seat.offered_wires, self._recipe.seat if self._recipe else None, values)

    def log(self) -> None:
        """In the thread that opened it."""
        for _ in range(self._ended.qsize()):
            exchange = self._ended.get()
            self._journal.add(exchange)
            self._on_call(exchange)

    def asked(self, exchange: Exchange) -> None:
        pass

    def streamed(self, exchange: Exchange, delta: TextDelta) -> None:
        pass

    def ended(self, exchange: Exchange) -> None:
        self._ended.put(exchange)


def _agent(name: str | None, seat: Seat) -> tuple[str, Recipe | None]:
    if not seat.offered_wires:
        problem = f"Seat '{seat.name}' speaks a plugin's wire, and the gateway passes only {', '.join(WIRES)}."
        raise UsageError("wire_mismatch", f"{problem} Choose another seat.")
    if name is None:
        return UNNAMED, None
    if name.strip().lower() == AGENT:
        raise UsageError("bad_usage", f"{AGENT} meters its own calls. Name another agent, or leave out --agent.")
    guest = hire(clean(name), seat, {})
    assert isinstance(guest.how, Recipe)
    return guest.name, guest.how
