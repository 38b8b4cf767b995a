"""One session, as the event loop sees it: a thread that does one thing at a time, and a way to stop it."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from acp import schema

from hames.acp.content import Block
from hames.acp.desk import Desk
from hames.acp.menus import Menu
from hames.acp.outbox import Outbox
from hames.core.deadline import Stop
from hames.core.errors import HamesError
from hames.runner.options import Options

T = TypeVar("T")


class EditorSession:
    def __init__(self, options: Options, outbox: Outbox, shows_notices: bool) -> None:
        self.outbox = outbox
        self._desk = Desk(options, outbox, shows_notices)
        self._thread = ThreadPoolExecutor(1)
        self._turn = asyncio.Lock()  # so that one request's updates are out before the next one's work begins
        self._stop: Stop | None = None  # of the latest prompt, until it is answered
        self._closing: asyncio.Task[None] | None = None

    async def open(self, replay: bool) -> tuple[str, Menu]:
        return await self._do(lambda: self._desk.open(replay))

    async def choose(self, option: str, value: str) -> Menu:
        self.require_idle()
        return await self._do(lambda: self._desk.choose(option, value))

    async def prompt(self, blocks: Sequence[Block]) -> schema.PromptResponse:
        self.require_idle()
        self._stop = stop = Stop()
        try:
            return await self._do(lambda: self._desk.answer(blocks, stop))
        except asyncio.CancelledError:  # by $/cancel_request
            stop.request()
            return await self._do(lambda: schema.PromptResponse(stop_reason="cancelled"))
        finally:
            if self._stop is stop:
                self._stop = None

    def cancel(self) -> None:
        if self._stop:
            self._stop.request()

    def require_idle(self) -> None:
        """A run that has been cancelled is about to end, so it is waited for."""
        if self._stop and not self._stop.requested.is_set():
            raise HamesError("session_busy", "A run is under way in this session. Wait for it, or cancel it.")

    async def close(self) -> None:
        self.cancel()
        self._closing = self._closing or asyncio.create_task(self._close())
        await asyncio.shield(self._closing)

    async def _close(self) -> None:
        try:
            await self._do(self._desk.close)
        finally:
            await self.outbox.close()
            self._thread.shutdown(wait=False)

    async def _do(self, work: Callable[[], T]) -> T:
        async with self._turn:
            try:
                return await asyncio.wrap_future(self._thread.submit(work))
            finally:
                await self.outbox.flush()
