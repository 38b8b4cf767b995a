"""Emphasis, links, tables and code. The parser knows no HTML and no entities, so `<T>` and `&lt;` stay as written."""

import re
from functools import cache
from typing import TYPE_CHECKING

from rich.text import Text

from hames.cli.chat import paint
from hames.core.text import printable

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

LONGEST_PARSED = 10_000  # a longer line is data, and parsers can be slow on it
STYLES = {"em": "italic", "strong": "bold", "s": "strike", "a": "underline"}
DIVIDER = re.compile(r"[ |:]*-[ |:-]*")
CELL_EDGE = re.compile(r"(?<!\\)\|")


def inline(source: str, style: str = "") -> Text:
    if len(source) > LONGEST_PARSED:
        return Text(source)
    text, opened = Text(), list[tuple[int, str | None]]()
    for token in _parser().parseInline(source)[0].children or ():
        if token.nesting == 1:
            is_literal = token.markup == "__" or (token.markup[:1] == "*" and text.plain[-1:].isdigit())
            opened.append((len(text), None if is_literal else str(token.attrs.get("href", ""))))
            if is_literal:  # as in __init__.py and 2*3*4
                text.append(token.markup)
        elif token.nesting == -1:
            start, address = opened.pop()
            if address is None:
                text.append(token.markup)
                continue
            text.stylize(STYLES[token.tag], start)
            if address and address != text.plain[start:]:
                text.append(f" ({printable(address)})", "dim")
        elif token.type == "code_inline":
            text.append(token.content if paint.has_colour() else f"`{token.content}`", "cyan")
        else:
            text.append(token.content)
    text.stylize_before(style)
    return text


def table(rows: list[str]) -> list[str] | None:
    """None if the rows are no table."""
    from rich import box
    from rich.table import Table

    if len(rows) < 2 or not DIVIDER.fullmatch(rows[1]):
        return None
    header, divider, *body = (_cells(row) for row in rows)
    columns = max(map(len, [header, *body]))
    if columns * 6 > paint.width():
        return None
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, border_style="dim")
    for name, rule in zip([*header, *[""] * columns][:columns], [*divider, *[""] * columns], strict=False):
        is_right = rule.endswith(":") and not rule.startswith(":")
        grid.add_column(inline(name), overflow="fold", justify="right" if is_right else "left")
    for row in body:
        grid.add_row(*map(inline, row))
    return paint.block(grid)


class Code:
    """Highlights a block line by line. Inside a string or comment, the line that opened it is lexed again."""

    def __init__(self, language: str) -> None:
        from rich.syntax import Syntax

        self._opener = ""
        self._theme = Syntax.get_theme("ansi_dark")  # the terminal's own colours
        self._lexer = Syntax("", language, tab_size=0).lexer if language and paint.has_colour() else None

    def highlight(self, line: str) -> str:
        if not self._lexer or len(line) > LONGEST_PARSED:
            return line
        text, position, stays_open = Text(line), -len(self._opener), False
        for kind, piece in self._lexer.get_tokens(f"{self._opener}{line}\n"):
            start, position = position, position + len(piece)
            if position > 0 and piece.strip() and kind[:1] != ("Error",):
                text.stylize(self._theme.get_style_for_token(kind), max(0, start), position)
            stays_open = kind[:2] in (("Literal", "String"), ("Comment", "Multiline"))
        self._opener = (self._opener or f"{line}\n") if stays_open else ""
        return paint.unwrapped(text)


def _cells(row: str) -> list[str]:
    cells = CELL_EDGE.split(row.strip().removeprefix("|"))
    return [cell.strip().replace("\\|", "|") for cell in (cells if cells[-1] else cells[:-1])]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable(["backticks", "emphasis", "escape", "link", "strikethrough"])
