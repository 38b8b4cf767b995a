"""What ends a wait: the run's time limit, or a stop from another thread."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from hames.core.outcome import Ending

T = TypeVar("T")
SIGNAL_SECONDS = 0.2  # while other threads are busy, Ctrl-C may not end a wait on a lock, so none is longer


class Stop:
    """Interrupts a run from outside its thread. The run ends at its next wait, so nothing is left half done."""

    def __init__(self) -> None:
        self.requested = threading.Event()
        self._wakers: list[Callable[[], None]] = []

    def request(self) -> None:
        self.requested.set()
        for wake in list(self._wakers):
            wake()

    @contextlib.contextmanager
    def calling(self, wake: Callable[[], None]) -> Iterator[None]:
        self._wakers.append(wake)
        try:
            if self.requested.is_set():
                wake()
            yield
        finally:
            self._wakers.remove(wake)


class Deadline:
    """Everything that waits asks it how long it may."""

    def __init__(self, seconds: float | None = None, stop: Stop | None = None) -> None:
        self.seconds = seconds
        self.stop = stop or Stop()
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    def enforce(self) -> None:
        if self.stop.requested.is_set():
            raise Ending("interrupted", "Interrupted.")
        if time.monotonic() >= self._end:
            raise Ending("time_limit", f"The limit of {self.seconds:g} s was reached. Raise it with --max-seconds.")

    def cap(self, seconds: float) -> float:
        self.enforce()
        return max(0.001, min(seconds, self._end - time.monotonic()))

    def sleep(self, seconds: float) -> None:
        self.stop.requested.wait(self.cap(seconds))
        self.enforce()

    def wait_for(
        self, work: Callable[[], T], discard: Callable[[T], object] = lambda result: None, seconds: float = math.inf
    ) -> T:
        """For work that can't be woken. It is left to end in its own thread, and a late result goes to `discard`.

        After `seconds`, it raises TimeoutError.
        """
        from concurrent.futures import Future

        future: Future[T] = Future()
        woken, end = threading.Event(), time.monotonic() + seconds

        def attempt() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)
            woken.set()

        threading.Thread(target=attempt, daemon=True).start()
        try:
            with self.stop.calling(woken.set):
                while not future.done():
                    if time.monotonic() >= end:
                        raise TimeoutError
                    woken.wait(self.cap(min(SIGNAL_SECONDS, end - time.monotonic())))
        except BaseException:
            future.add_done_callback(lambda late: late.exception() or discard(late.result()))
            raise
        return future.result()
