"""Where prompt_toolkit and other libraries need help to leave the scrollback clean."""

import io
import os
import sys
from collections.abc import Sequence

from prompt_toolkit.application import Application
from prompt_toolkit.data_structures import Size
from prompt_toolkit.output.vt100 import Vt100_Output
from rich.cells import cell_len

from hames.cli.chat.view import View
from hames.cli.output import write
from hames.core.text import without_escapes


class FramedOutput(Vt100_Output):
    """Sends a whole frame in one write, so that nothing flickers as lines are put above the input."""

    def __init__(self) -> None:
        super().__init__(sys.stdout, _size, os.environ.get("TERM"), enable_cpr=False)
        self.in_frame = False

    def flush(self) -> None:
        if not self.in_frame:
            text, self._buffer = "".join(self._buffer), []
            write(self.stdout, text)

    def disable_bracketed_paste(self) -> None:
        """Not between frames: the line breaks of a paste that came just then would send it."""
        if not self.in_frame:
            super().disable_bracketed_paste()


class ReflowingApplication(Application[None]):
    """Most terminals wrap the live lines again as they narrow, so there are more rows to erase than were drawn."""

    live_lines: Sequence[str] = ()

    def _on_resize(self) -> None:
        if self._running_in_terminal:  # an editor has the screen
            return
        if "XTERM_VERSION" not in os.environ or "TMUX" in os.environ:  # xterm cuts them instead
            widths = (cell_len(without_escapes(line)) for line in self.live_lines)
            self.output.cursor_up(sum(max(0, width - 1) // _size().columns for width in widths))
        super()._on_resize()


class StrayText(io.TextIOBase):
    """Stands in for stderr, where a library may draw a download's progress or print a warning."""

    encoding = "utf-8"

    def __init__(self, view: View) -> None:
        self._view = view
        self._line = ""

    def isatty(self) -> bool:
        return True

    def write(self, text: str) -> int:
        *lines, rest = (self._line + text).split("\n")
        for line in filter(str.strip, lines):
            self._view.say(line.rpartition("\r")[2], dim=True)
        self._line = rest.rpartition("\r")[2]
        self._view.doing(self._view.activity, self._line)
        return len(text)


def _size() -> Size:
    try:
        columns, rows = os.get_terminal_size(sys.stdout.fileno())
    except OSError:  # it has hung up
        columns = rows = 0
    return Size(rows or 24, columns or 80)
