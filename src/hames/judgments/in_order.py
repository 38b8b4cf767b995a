"""Works on a stream with several threads, in constant memory, and keeps its order."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, Queue, SimpleQueue
from typing import TypeVar

from hames.core.deadline import SIGNAL_SECONDS, Stop

T = TypeVar("T")
R = TypeVar("R")
AHEAD_PER_THREAD = 8
PARTING_SECONDS = 10


def in_order(work: Callable[[T], R], items: Iterable[T | None], threads: int, stop: Stop) -> Generator[R, None, None]:
    """None among the items is a pause in the input. The first error stops all work, and is raised in its turn.

    However it ends, work that is under way gets some seconds to finish, since it is being paid for.
    """
    queue: SimpleQueue[tuple[T, Future[R]] | None] = SimpleQueue()
    pending: deque[Future[R]] = deque()
    errors: list[BaseException] = []

    def serve() -> None:
        while job := queue.get():
            item, future = job
            try:
                future.set_result(work(item))
            except BaseException as error:
                errors.append(error)
                stop.request()
                future.set_exception(errors[0])

    workers = [threading.Thread(target=serve, daemon=True) for _ in range(threads)]
    for worker in workers:
        worker.start()
    is_done = False
    try:
        for item in items:
            if item is not None:
                pending.append(Future())
                queue.put((item, pending[-1]))
            while pending and (pending[0].done() or len(pending) > threads * AHEAD_PER_THREAD):
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
        is_done = True
    finally:
        if not is_done:
            stop.request()
        for _ in workers:
            queue.put(None)
        end = time.monotonic() + PARTING_SECONDS
        for worker in workers:
            worker.join(max(0, end - time.monotonic()))


def with_pauses(items: Iterable[T]) -> Iterator[T | None]:
    """For a pipe, which may fall silent while results are ready."""
    queue = Queue[tuple[T] | BaseException | None](AHEAD_PER_THREAD)

    def read() -> None:
        try:
            for item in items:
                queue.put((item,))
            queue.put(None)
        except BaseException as error:
            queue.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            if (got := queue.get(timeout=SIGNAL_SECONDS / 4)) is None:
                return
        except Empty:
            yield None
            continue
        if isinstance(got, BaseException):
            raise got
        yield got[0]


def _result(future: Future[R]) -> R:
    while not future.done():
        with suppress(TimeoutError):
            future.exception(SIGNAL_SECONDS)
    return future.result()
