import shutil
import sys
import threading
import time

from hames.cli.output import is_terminal, write, write_line
from hames.core.text import one_line, printable

QUIET_SECONDS = 1
REDRAW_SECONDS, PIPED_SECONDS = 0.2, 5


class Progress:
    """One line on stderr, redrawn on a terminal. It is silent through short work."""

    def __init__(self) -> None:
        self._next = time.monotonic() + QUIET_SECONDS
        self._redraws = is_terminal(sys.stderr)
        self._drawn = False
        self._last = ""
        self._lock = threading.RLock()

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    def show(self, line: str) -> None:
        if self.is_due and (self._redraws or line != self._last):
            with self._lock:
                self._last = line
                self._next = time.monotonic() + (REDRAW_SECONDS if self._redraws else PIPED_SECONDS)
                self._drawn = self._redraws
                shown = one_line(printable(line), shutil.get_terminal_size().columns - 1 if self._redraws else 200)
                write(sys.stderr, f"\r\x1b[K{shown}" if self._redraws else f"{shown}\n")

    def tell(self, text: str) -> None:
        """A line that stays. Any thread may."""
        with self._lock:
            self.close()
            write_line(sys.stderr, " ".join(text.splitlines()))

    def close(self) -> None:
        with self._lock:
            if self._drawn:
                write(sys.stderr, "\r\x1b[K")
            self._drawn = False
