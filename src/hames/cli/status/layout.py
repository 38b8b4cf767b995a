"""Fits the status to a width. A command is never broken, so that it can be copied."""

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from hames.core.text import one_line, printable
from hames.upkeep.status.observing import Status
from hames.upkeep.status.sections import Item, sections

MOST_ITEMS = 3
LABEL_WIDTH = 10
DETAIL_INDENT = LABEL_WIDTH + 2
NARROWEST = 30
LONGEST_TEXT = 1000
LONGEST_DETAIL = 240
CLOSING_COMMAND = re.compile(r"(?<=:) (?=(?:hames|/bin/sh) (?!.*[.:] ).*[^.]$)")  # as in "See: hames trust"
WORD = re.compile(r"`[^`]*`\S*|\S+")


class Line(NamedTuple):
    margin: str  # a section's label, or spaces
    text: str
    colour: str | None = None


def lines(status: Status, everything: bool, width: int = sys.maxsize) -> Iterator[Line]:
    for label, items, if_empty in sections(status):
        if items is None:
            items = [Item("unknown", colour="yellow")]
        elif not items and if_empty:
            items = [Item(if_empty)]
        elif len(items) > MOST_ITEMS and not everything:
            items = [*items[:MOST_ITEMS], Item(f"and {len(items) - MOST_ITEMS:,} more; see --full")]
        yield from _laid_out(label, items, width)


def _laid_out(label: str, items: list[Item], width: int) -> Iterator[Line]:
    for item in items:
        parts = (item.text, LABEL_WIDTH, LONGEST_TEXT, item.colour), (item.detail, DETAIL_INDENT, LONGEST_DETAIL, None)
        for text, indent, longest, colour in parts:
            prose, *commands = CLOSING_COMMAND.split(one_line(printable(text), 2 * LONGEST_TEXT), 1)
            for line in _wrapped(one_line(prose, longest), max(width, NARROWEST) - indent):
                yield Line(label.ljust(indent), line, colour)
                label = ""
            yield from (_command(command, width) for command in commands)
        if item.command:
            yield _command(item.command, width)


def _command(command: str, width: int) -> Line:
    """A long one gives up its indent."""
    command = " ".join(printable(command).splitlines())
    return Line(" " * min(DETAIL_INDENT, max(2, width - cell_len(command))), command, "cyan")


def _wrapped(text: str, width: int) -> list[str]:
    lines: list[str] = []
    for word in WORD.findall(text):
        if lines and cell_len(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(word, width)
    return lines
