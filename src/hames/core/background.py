"""Work in a thread of its own. concurrent.futures would do, but it imports logging, which slows every start."""

import threading
from collections.abc import Callable
from typing import Generic, Self, TypeVar

T = TypeVar("T")
WHILE_THE_MODEL_THINKS = 0.03  # a head start for the first request, which would otherwise share the interpreter


class Background(Generic[T]):
    """It begins `delay` seconds after its start, or when it is waited for. A `with` starts it, and waits at the end."""

    def __init__(self, work: Callable[[], T], delay: float = 0) -> None:
        self._work, self._delay = work, delay
        self._failure: BaseException | None = None
        self._needed = threading.Event()
        self._done = threading.Event()  # after Ctrl-C in a join, Python 3.11 takes the thread for ended
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *raised: object) -> None:
        self.wait()

    def start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has ended, well or not."""
        self._needed.set()
        self.start()
        return self._done.wait(seconds)

    def result(self) -> T:
        """Waits, and raises what the work raised."""
        self.wait()
        if self._failure:
            raise self._failure
        return self._result

    def _run(self) -> None:
        self._needed.wait(self._delay)
        try:
            self._result = self._work()
        except BaseException as error:
            self._failure = error
        self._done.set()
