"""Takes a guest's requests to the seat's provider and the answers back, through the meter."""

import contextlib
import sqlite3
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from hames.core.deadline import Deadline
from hames.core.events import Reply, TextDelta
from hames.core.outcome import Ending
from hames.core.seat import Seat, Wire
from hames.core.text import decode, one_line
from hames.guests.gateway.passing import Counted, Passing
from hames.guests.gateway.replies import read_answer
from hames.guests.gateway.way_back import GRACE_SECONDS, Guest, WayBack, keys_of
from hames.ledger.meter import Meter
from hames.models.client import MAX_ERROR_CHARACTERS, WIRES, seat_headers, without_key
from hames.models.errors import ProviderError, http_error
from hames.models.slots import slot
from hames.models.transport import Transport

HOP_HEADERS = ("connection", "keep-alive", "transfer-encoding", "te", "upgrade", "content-length", "content-encoding")
LOGIN_HEADERS = ("cookie", "authorization", "proxy-authorization", "x-api-key", "api-key")
NOT_SENT = (*HOP_HEADERS, *LOGIN_HEADERS, "host", "expect", "accept-encoding", "trailer")
NOT_RETURNED = (*HOP_HEADERS, "set-cookie", "alt-svc", "location")


class Exchange(Struct, eq=False):
    """One request, and in the end its reply, the provider's error, or why the gateway refused it."""

    request: Passing
    result: Reply | ProviderError | Ending | None = None


class Watcher(Protocol):
    """It is called on the request's own thread, and hears of an exchange's end before the guest does."""

    def asked(self, exchange: Exchange) -> None:
        """It may refuse the request, with an `Ending`."""

    def streamed(self, exchange: Exchange, delta: TextDelta) -> None: ...

    def ended(self, exchange: Exchange) -> None: ...


class Relay:
    def __init__(self, seat: Seat, meter: Meter, watcher: Watcher, state: Path) -> None:
        self.seat = seat
        self._meter = meter
        self._watcher = watcher
        self._state = state
        self._counted = Counted()
        self._keys = keys_of(seat)
        self._open = Deadline()  # stopped when the gateway closes
        self._under_way: set[Exchange] = set()
        self._changed = threading.Condition()
        urls = {wire: seat.wire_urls.get(wire, seat.base_url) for wire in seat.offered_wires}
        self._transports = {wire: Transport(url, seat.idle_timeout) for wire, url in urls.items()}

    @property
    def is_busy(self) -> bool:
        return bool(self._under_way)

    def pass_on(self, guest: Guest, wire: Wire, query: str, headers: dict[str, str], body: bytes) -> None:
        if wire not in self._transports:
            offered = " or ".join(self._transports)
            return guest.refuse(400, f"Seat '{self.seat.name}' speaks {offered}, and not {wire}.", "wire_mismatch")
        try:
            exchange = Exchange(Passing.pinned(wire, body, self.seat, self._counted))
        except (ValueError, RecursionError) as error:
            return guest.refuse(400, f"The request is not valid: {one_line(str(error), 200)}", "bad_request")
        seat = replace(self.seat, wire=wire)
        sent = {name: value for name, value in headers.items() if name not in NOT_SENT}
        sent |= {"content-type": "application/json"} | seat_headers(seat)
        back = WayBack(guest, [key for key in self._keys if key not in body])  # or it may be a mere placeholder
        with self._counting(exchange), contextlib.ExitStack() as stack:

            def send(request: Passing) -> Reply:
                exchange.request, path = request, WIRES[wire].PATH + query
                answer = stack.enter_context(self._transports[wire].open(path, sent, request.body, self._open))
                returned = {name: text for name, text in answer.headers.items() if name not in NOT_RETURNED}
                if answer.status != 200:
                    text = back.keep_error(answer.status, returned, answer.error_body())
                    raise http_error(answer.status, decode(text), answer.headers)
                is_stream = "event-stream" in returned.get("content-type", "")
                chunks = back.passing(returned, answer.chunks)
                reply = read_answer(seat, chunks, is_stream, lambda delta: self._watcher.streamed(exchange, delta))
                return replace(reply, tier=reply.tier or request.tier)

            exchange.result = self._attempt(guest, exchange, send)
            self._watcher.ended(exchange)
            back.finish(exchange.result)
        return None

    def close(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._under_way, GRACE_SECONDS)
        self.cut_off()
        with self._changed:
            self._changed.wait_for(lambda: not self._under_way, GRACE_SECONDS)
        for transport in self._transports.values():
            transport.close()

    def cut_off(self) -> None:
        """Ends the requests that are under way, and refuses any more."""
        self._open.stop.request()

    def _attempt(
        self, guest: Guest, exchange: Exchange, send: Callable[[Passing], Reply]
    ) -> Reply | ProviderError | Ending:
        request, stood_in_line = exchange.request, threading.Event()

        def wait(seconds: float) -> None:
            """Nothing is spent on a guest that gave up while its request stood in line."""
            self._open.sleep(seconds)
            if guest.has_left():
                raise Ending("interrupted", "The guest hung up.")

        try:
            self._open.enforce()
            self._watcher.asked(exchange)
            with slot(self.seat, self._state, self._open, stood_in_line.set):
                if stood_in_line.is_set():
                    wait(0)
                reply = self._meter.call(request, send, wait)
        except ProviderError as error:
            error.message = one_line(without_key(error.message, self.seat), MAX_ERROR_CHARACTERS)
            return error
        except Ending as ending:
            return ending
        except (sqlite3.Error, OSError, ValueError) as error:
            return Ending("system_error", f"The gateway could not meter a request: {error}.")
        if reply.usage and self._meter.has_budget:
            self._counted.add(request.pieces, reply.usage.prompt)
        return reply

    @contextlib.contextmanager
    def _counting(self, exchange: Exchange) -> Iterator[None]:
        self._under_way.add(exchange)
        try:
            yield
        finally:
            with self._changed:
                self._under_way.remove(exchange)
                self._changed.notify_all()
