"""Stops calls to a model whose provider keeps failing. It is kept in the ledger, so every process sees it."""

import time
from datetime import UTC, datetime
from urllib.parse import urlsplit

from msgspec import Struct

from hames.core.outcome import Ending
from hames.core.seat import Seat
from hames.ledger.store import Ledger

FAILURES_TO_OPEN = 3
OPEN_SECONDS = 300


class BreakerState(Struct, frozen=True):
    seat: str
    server: str
    model: str
    failures: int
    last_error: str
    open: bool
    open_until: datetime | None


class Breaker:
    """A failure is a call that was given up after its retries. When the pause is over, one more opens it again."""

    def __init__(self, ledger: Ledger, seat: Seat) -> None:
        self._ledger = ledger
        self._seat = seat
        # A query string may hold a key.
        self._key = urlsplit(seat.base_url)._replace(query="").geturl().rstrip("/"), seat.model
        self._has_failures = False

    def refuse_if_open(self) -> None:
        state = next((state for state in states(self._ledger) if (state.server, state.model) == self._key), None)
        self._has_failures = state is not None
        if state and state.open_until:
            problem = f"Seat '{self._seat.name}' failed {state.failures} times in a row ({state.last_error})"
            fix = f"Wait until {state.open_until:%H:%M:%S} UTC, or run: hames breaker --reset"
            raise Ending("breaker_open", f"{problem}, so calls to it are paused. {fix}")

    def succeeded(self) -> None:
        if self._has_failures:
            self._ledger.execute("DELETE FROM breakers WHERE server = ? AND model = ?", self._key)

    def failed(self, error: str) -> None:
        if self._seat.provider != "local":  # its server is new for every run
            self._ledger.execute(
                "INSERT INTO breakers VALUES (?, ?, ?, 1, ?, ?) ON CONFLICT (server, model) DO UPDATE"
                " SET failures = failures + 1, seat = excluded.seat,"
                " last_error = excluded.last_error, time = excluded.time",
                (*self._key, self._seat.name, error, time.time()),
            )


def states(ledger: Ledger) -> list[BreakerState]:
    found = []
    for seat, server, model, failures, error, last in ledger.execute(
        "SELECT seat, server, model, failures, last_error, time FROM breakers ORDER BY seat"
    ):
        is_open = failures >= FAILURES_TO_OPEN and time.time() < last + OPEN_SECONDS
        until = datetime.fromtimestamp(int(last + OPEN_SECONDS) + 1, UTC) if is_open else None
        found.append(BreakerState(seat, server, model, failures, error, is_open, until))
    return found


def reset(ledger: Ledger, seat: str | None) -> None:
    ledger.execute("DELETE FROM breakers WHERE seat = coalesce(?, seat)", (seat,))
