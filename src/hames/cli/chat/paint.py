"""Text as the lines that a terminal gets. Whatever comes in is made printable first, and is never read as markup."""

import os
import shutil
import sys
from functools import cache
from typing import Any

from rich.cells import cell_len, set_cell_size
from rich.color import ColorSystem
from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.text import Text

from hames.cli.output import styled
from hames.core.text import printable

NARROWEST = 20


def has_colour() -> bool:
    return not os.environ.get("NO_COLOR")


def width() -> int:
    """One short of the edge, where terminals differ on when a line wraps."""
    return max(NARROWEST, _columns() - 1)


def plain(text: str, **style: Any) -> list[str]:
    """Left for the terminal to wrap, so that it can be copied as it is."""
    return [styled(sys.stdout, line.expandtabs(4), **style) for line in printable(text).split("\n")]


def prose(text: str, **style: Any) -> list[str]:
    """Wrapped at words, under each line's own indent."""
    lines = []
    for line in printable(text).expandtabs(4).split("\n"):
        indent = " " * min(len(line) - len(line.lstrip(" ")), width() // 2)
        parts = Text(line.lstrip(" ")).wrap(_console(), width() - len(indent), overflow="fold")
        lines += [styled(sys.stdout, indent + part.plain.rstrip(), **style) for part in parts]
    return lines


def cut(text: str, **style: Any) -> str:
    """Never more than one line."""
    line = printable(text[: 8 * width()]).replace("\n", " ").expandtabs(4)
    return styled(sys.stdout, line if cell_len(line) <= width() else set_cell_size(line, width() - 1) + "…", **style)


def hanging(marker: Text, text: Text, under: Text | None = None) -> list[str]:
    """Wrapped beside a marker, such as a bullet."""
    under = under or Text(" " * marker.cell_len)
    lines = text.wrap(_console(), max(NARROWEST // 2, width() - marker.cell_len), overflow="fold")
    for line in lines:
        line.rstrip()
    return [unwrapped(Text.assemble(under if number else marker, line)) for number, line in enumerate(lines)]


def unwrapped(text: Text) -> str:
    return _encoded(list(text.render(_console())))


def block(renderable: RenderableType) -> list[str]:
    options = _console().options.update_width(width())
    return [_encoded(line).rstrip() for line in _console().render_lines(renderable, options, pad=False)]


def _encoded(segments: list[Segment]) -> str:
    system = ColorSystem.STANDARD if has_colour() else None
    return "".join(style.render(text, color_system=system) if style else text for text, style, _ in segments)


def _columns() -> int:
    try:
        return os.get_terminal_size(sys.stdout.fileno()).columns or 80  # $COLUMNS would not follow a resize
    except (OSError, ValueError):
        return shutil.get_terminal_size().columns


@cache
def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False, file=sys.stdout)
