"""One attempt at one model call. Retries sit above the meter, so that each attempt is counted."""

import json
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from hames.core.brief import Deadline
from hames.core.events import Reply
from hames.core.seat import Seat, Wire
from hames.core.text import decode, one_line
from hames.core.version import VERSION
from hames.models.errors import ProviderError, stream_error
from hames.models.request import Request
from hames.models.sse import event_data
from hames.models.transport import Transport
from hames.models.wires import chat, messages, responses
from hames.models.wires.base import OnDelta, StreamReader, WireModule
from hames.models.wires.call_ids import with_portable_ids

WIRES: dict[Wire, WireModule] = {"chat": chat, "responses": responses, "messages": messages}
OPENING_BYTES = 8000


class Client:
    def __init__(self, seat: Seat) -> None:
        self.seat = seat
        self._wire = WIRES[seat.wire]
        self._headers = _headers(seat)
        self._transport = Transport(seat.base_url, seat.idle_timeout)

    def send(self, request: Request, on_delta: OnDelta, deadline: Deadline) -> Reply:
        portable = replace(request, messages=list(with_portable_ids(self.seat, request.messages)))
        body = msgspec.json.encode(self._wire.body(self.seat, portable) | self.seat.body)
        try:
            with self._transport.post(self._wire.PATH, self._headers, body, deadline) as chunks:
                reply = _read(self._wire.Reader(self.seat, on_delta), chunks)
        except ProviderError as error:
            if self.seat.api_key:  # servers quote the key that they refuse
                error.message = error.message.replace(self.seat.api_key, "[key]")
            raise
        # Some servers report a normal stop for a reply that ran into the cap.
        if reply.stop == "end" and reply.usage and request.max_output and reply.usage.output >= request.max_output:
            return replace(reply, stop="length")
        return reply

    def close(self) -> None:
        self._transport.close()


def _headers(seat: Seat) -> dict[str, str]:
    headers = {"content-type": "application/json", "accept": "text/event-stream", "user-agent": f"hames/{VERSION}"}
    compatible_gateway = seat.wire == "messages" and seat.provider != "anthropic"
    if seat.wire == "messages":
        headers["anthropic-version"] = "2023-06-01" if compatible_gateway else "2026-10-21"
    if seat.api_key:
        name = (seat.api_key_header or "authorization").lower()
        headers[name] = f"Bearer {seat.api_key}" if name == "authorization" else seat.api_key
        if compatible_gateway and not seat.api_key_header:  # they read one or the other
            headers["x-api-key"] = seat.api_key
    return headers | {name.lower(): value for name, value in seat.headers.items()}


def _read(reader: StreamReader, chunks: Iterator[bytes]) -> Reply:
    opening = bytearray()
    events = 0
    try:
        for data in event_data(_keeping_opening(reader, chunks, opening)):
            if data.strip() == b"[DONE]":
                # Only chat ends this way. The other wires have their own last event.
                reader.complete = reader.complete or (events > 0 and isinstance(reader, chat.Reader))
                break
            if data.strip():
                events += 1
                reader.feed(json.loads(decode(data)))
            if reader.closed:
                break
        if reader.complete:
            return reader.reply()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ProviderError("transient", f"the stream was cut or malformed ({type(error).__name__})") from None
    raise _unfinished(events, decode(bytes(opening)).strip())


def _keeping_opening(reader: StreamReader, chunks: Iterator[bytes], opening: bytearray) -> Iterator[bytes]:
    try:
        for chunk in chunks:
            opening += chunk[: OPENING_BYTES - len(opening)]
            yield chunk
    except ProviderError:
        if not reader.complete:  # after a whole reply, a broken connection loses only its usage
            raise


def _unfinished(events: int, opening: str) -> ProviderError:
    if events or not opening.startswith(("{", "[", "<")):
        return ProviderError("transient", "the stream ended before the reply did")
    try:
        payload = json.loads(opening)
    except (ValueError, RecursionError):
        payload = None
    if isinstance(payload, dict) and payload.get("error"):
        return stream_error(payload)
    return ProviderError("invalid", f"the answer is not an event stream: {one_line(opening, 120)}")
