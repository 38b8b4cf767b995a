"""Keeps one embedded model loaded from session to session, with its cache of prompts."""

import contextlib
import threading

from msgspec.structs import replace

from hames.core.seat import Seat
from hames.models.local.server import embedded


class Servers:
    """Whoever uses it runs one embedded session at a time."""

    def __init__(self) -> None:
        self._stack = contextlib.ExitStack()
        self._lock = threading.Lock()
        self._loaded: Seat | None = None

    def serving(self, seat: Seat) -> Seat:
        if seat.provider != "local":
            return seat
        with self._lock:
            if not self._loaded or (self._loaded.model, self._loaded.context) != (seat.model, seat.context):
                self._loaded = None
                self._stack.close()
                self._loaded = self._stack.enter_context(embedded(seat, lambda text: None, many_prompts=True))
            return replace(seat, base_url=self._loaded.base_url, api_key=self._loaded.api_key)

    def close(self) -> None:
        with self._lock:
            self._loaded = None
            self._stack.close()
