"""Work that is done while the model thinks about its first reply."""

import threading
from collections.abc import Callable

HEAD_START_SECONDS = 0.03  # for the first request, which would otherwise share the interpreter with the work


class Background:
    def __init__(self, work: Callable[[], None]) -> None:
        self._work = work
        self._failure: BaseException | None = None
        self._needed = threading.Event()
        self._done = threading.Event()  # after Ctrl-C in a join, Python 3.11 takes the thread for ended
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has ended, well or not."""
        self._needed.set()
        self.start()
        return self._done.wait(seconds)

    def finish(self) -> None:
        """Waits, and raises what the work raised."""
        self.wait()
        if self._failure:
            raise self._failure

    def _run(self) -> None:
        self._needed.wait(HEAD_START_SECONDS)
        try:
            self._work()
        except BaseException as error:
            self._failure = error
        self._done.set()
