"""Markdown as it streams in. A line is finished at its end, a table at its last row, and neither is looked at again."""

import re

from rich.text import Text

from hames.cli.chat import paint
from hames.cli.chat.markdown_parts import Code, inline, table
from hames.core.text import printable

LIVE_CHARACTERS = 4000
LIVE_ROWS = 12
FENCE = re.compile(r"( *+)(`{3,}+|~{3,}+) *+([^`\s]*+)[^`]*+")  # backtracking would be quadratic in a long line
HEADING = re.compile(r" {0,3}(#{1,6}) +(.*)")
RULE = re.compile(r" {0,3}([-*_])( *\1){2,} *")
ITEM = re.compile(r"( *)([-*+]|\d{1,9}[.)]) +(.*)")
QUOTE = re.compile(r" {0,3}> ?(.*)")


class MarkdownStream:
    def __init__(self) -> None:
        self._unfinished: list[str] = []
        self._rows: list[str] = []
        self._code: Code | None = None
        self._fence = ""
        self._has_text = self._owes_gap = False

    def feed(self, text: str) -> list[str]:
        """The lines that this text has finished."""
        *ended, rest = text.split("\n")
        lines = []
        for piece in ended:
            line, self._unfinished = "".join([*self._unfinished, piece]), []
            lines += self._finish(printable(line.removesuffix("\r")))
        if rest:
            self._unfinished.append(rest)
        return lines

    def close(self) -> list[str]:
        last = self.feed("\n") if self._unfinished else []
        return last + self._end_table()

    def tail(self) -> list[str]:
        """What is not finished, as it looks so far."""
        line = printable("".join(self._unfinished[-LIVE_CHARACTERS:])[-LIVE_CHARACTERS:])
        rows = [paint.cut(row, dim=True) for row in self._rows[-LIVE_ROWS:]]
        if not line.strip("`~ "):
            return rows
        gap = [""] if self._owes_gap else []
        return gap + rows + (paint.prose(line) if self._code else _rendered(line))

    def _finish(self, line: str) -> list[str]:
        if self._code:
            if line.strip().startswith(self._fence) and not line.strip().strip(self._fence[0]):
                self._code = None
                return self._spaced(paint.plain(line, dim=True))
            return [self._code.highlight(line)]
        if line.lstrip().startswith("|"):
            self._rows.append(line)
            return []
        lines = self._end_table()
        if not line.strip():
            self._owes_gap = self._has_text
        elif fence := FENCE.fullmatch(line):
            self._fence, self._code = fence[2], Code(fence[3])
            lines += self._spaced(paint.plain(line, dim=True))
        else:
            lines += self._spaced(_rendered(line))
        return lines

    def _end_table(self) -> list[str]:
        rows, self._rows = self._rows, []
        return self._spaced(table(rows) or [line for row in rows for line in _rendered(row)]) if rows else []

    def _spaced(self, lines: list[str]) -> list[str]:
        gap, self._owes_gap, self._has_text = self._owes_gap, False, True
        return ["", *lines] if gap else lines


def _rendered(line: str) -> list[str]:
    line = line.expandtabs(4)
    if heading := HEADING.fullmatch(line):
        style = "bold underline" if len(heading[1]) == 1 else "bold"
        return paint.hanging(Text(), inline(heading[2], style))
    if RULE.fullmatch(line):
        return paint.plain("─" * min(paint.width(), 40), dim=True)
    if item := ITEM.fullmatch(line):
        # A plus may be a line of a diff, so it stays what it is.
        return paint.hanging(Text(f"{item[1]}{'•' if item[2] in '-*' else item[2]} "), inline(item[3]))
    if quote := QUOTE.fullmatch(line):
        bar = Text.assemble(("│ ", "dim"))
        return paint.hanging(bar, inline(quote[1], "italic"), under=bar)
    words = line.lstrip(" ")
    return paint.hanging(Text(line.removesuffix(words)), inline(words))
