"""A seat's server, as a judgment reaches it: one request, and one JSON object back."""

import json
import threading
from collections.abc import Callable

from hames.core.deadline import Deadline
from hames.core.events import Json
from hames.core.seat import Seat
from hames.core.text import decode, one_line
from hames.judgments.backend import Call
from hames.models.client import request_headers
from hames.models.errors import ProviderError, stream_error
from hames.models.transport import Transport

MAX_REPLY_BYTES = 8 * 2**20


class HttpServer:
    def __init__(self, seat: Seat, path: str, start: Callable[[], Seat]) -> None:
        """`start` gives the seat as it can be reached. It waits for the first call, since none may be needed."""
        self.identity = f"{seat.base_url}{path}"
        self._path, self._start = path, start
        self._transport: Transport | None = None
        self._starting = threading.Lock()

    def prepare(self) -> None:
        with self._starting:
            if not self._transport:
                seat = self._start()
                self._headers = request_headers(seat) | {"accept": "application/json"}
                self._transport = Transport(seat.base_url, seat.idle_timeout)

    def answer(self, call: Call) -> Json:
        """It has no deadline: a call that is cut off has been paid for, and would be again."""
        assert self._transport
        body = bytearray()
        with self._transport.post(self._path, self._headers, call.body, Deadline()) as chunks:
            for chunk in chunks:
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise ProviderError("invalid", f"the answer is over {MAX_REPLY_BYTES >> 20} MiB")
        text = decode(bytes(body))
        try:
            reply = json.loads(text)
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise ProviderError("invalid", f"the answer is not a JSON object: {one_line(text, 150) or 'it is empty'}")
        if reply.get("error"):
            raise stream_error(reply)
        return reply

    def close(self) -> None:
        if self._transport:
            self._transport.close()
