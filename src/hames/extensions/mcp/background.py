"""The one thread on which the SDK's asynchronous client runs."""

import asyncio
import logging
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from hames.core.deadline import SIGNAL_SECONDS, Deadline

T = TypeVar("T")
SDK_LOGGERS = ("mcp", "client", "httpx2", "httpcore2")


class Background:
    def __init__(self) -> None:
        for logger in map(logging.getLogger, SDK_LOGGERS):  # they would print tracebacks, and what a server sent
            logger.propagate = False
            logger.handlers = logger.handlers or [logging.NullHandler()]
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda loop, context: None)  # whoever waits is told; nothing is printed
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name="mcp", daemon=True)
        self._thread.start()

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def close_after(self, work: Future[Any]) -> None:
        """Whatever else is still running by then is cancelled."""
        work.add_done_callback(lambda _: self._loop.call_soon_threadsafe(self._closing.set))

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())


def result_of(work: Future[T], deadline: Deadline) -> T:
    """However the wait ends, the work ends with it."""
    woken = threading.Event()
    try:
        work.add_done_callback(lambda _: woken.set())
        with deadline.stop.calling(woken.set):
            while not work.done():
                woken.wait(deadline.cap(SIGNAL_SECONDS))
    finally:
        work.cancel()
    return work.result()
