"""Our part of a file that is the user's. Its mark holds a hash, so that any clone can tell whether it was edited."""

import hashlib
import re
from collections.abc import Iterator
from itertools import accumulate

from markdown_it import MarkdownIt
from msgspec import Struct

from hames.core.errors import refuse_newer
from hames.notebook.memory.markdown import BOM, lines_of
from hames.notebook.setup.plan import Obstacle

MARK_VERSION = 1
STAMP = r"v(?P<version>\d{1,6}) (?P<hash>[0-9a-f]{8})"
MARKDOWN, TOML = "<!-- {} -->", "# {}"  # a comment in each


class Part(Struct, frozen=True):
    start: int
    end: int  # before its last line's ending
    body: str = ""
    is_edited: bool = False


def stamp(body: str) -> str:
    return f"v{MARK_VERSION} {fingerprint(body)}"


def fingerprint(body: str) -> str:
    """Blind to white space, which git and formatters change unasked."""
    return hashlib.sha256(" ".join(body.split()).encode("utf-8", "surrogateescape")).hexdigest()[:8]


def is_edited(body: str, mark: re.Match[str], name: str) -> bool:
    refuse_newer(f"The part of {name} that hames init wrote", int(mark["version"]), MARK_VERSION)
    return mark["hash"] != fingerprint(body)


def marked(body: str, comment: str) -> str:
    gap = "\n\n" if comment == MARKDOWN else "\n"
    return gap.join([comment.format(f"hames:begin {stamp(body)}"), body, comment.format("hames:end")])


def find_marked(text: str, comment: str, name: str) -> Part | None:
    """A mark that is quoted, or an end with no beginning, is the user's text."""
    marks = list(lines_like(comment.format(f"hames:(?:begin {STAMP}|end)"), text, comment))
    if not (begins := [mark for mark in marks if mark["hash"]]):
        return None
    begin, line = begins[0], text.count("\n", 0, begins[-1].start()) + 1
    if len(begins) > 1:
        raise Obstacle(f"line {line} begins a second hames block. Delete one of them")
    if not (end := next((mark for mark in marks if mark.start() > begin.start()), None)):
        raise Obstacle(f"the hames block at line {line} has no end. Delete it, or add {comment.format('hames:end')}")
    body = text[begin.end() : end.start()]
    return Part(begin.start(), end.end(), body, is_edited(body, begin, name))


def lines_like(pattern: str, text: str, comment: str = MARKDOWN) -> Iterator[re.Match[str]]:
    """Whole lines, outside Markdown's code."""
    plain = text.removeprefix(BOM)
    wanted, lines = re.compile(rf"{pattern}[ \t]*"), lines_of(plain)
    starts = accumulate(map(len, lines), initial=len(text) - len(plain))
    tokens = MarkdownIt().disable("inline").parse(plain) if comment == MARKDOWN and wanted.search(plain) else []
    quoted = {number for token in tokens if token.type == "fence" and token.map for number in range(*token.map)}
    for number, (line, start) in enumerate(zip(lines, starts, strict=False)):
        if number not in quoted and (found := wanted.fullmatch(text, start, start + len(line.rstrip("\r\n")))):
            yield found


def added(text: str | None, part: str, first: bool = False) -> str:
    """`without` is its exact inverse. Only a file that we make is the part and one newline."""
    if text is None:
        return f"{part}\n"
    newline, plain = newline_of(text), text.removeprefix(BOM)
    bom, part = text.removesuffix(plain), part.replace("\n", newline)
    gap = newline * 2 if plain else ""
    if first:
        return bom + part + gap + plain
    ending = newline if plain.endswith(newline) else ""
    return bom + plain.removesuffix(ending) + gap + part + ending


def without(text: str, part: Part) -> str | None:
    """None for a file that we made, and that holds nothing else."""
    head, tail = text[: part.start], text[part.end :]
    if head in ("", BOM):
        return None if tail in ("\n", "\r\n") else head + re.sub(r"\A(\r?\n){1,2}", "", tail)
    gap = next((gap for gap in ("\r\n\r\n", "\n\n") if head.endswith(gap)), None)
    return head.removesuffix(gap) + tail if gap else head + re.sub(r"\A\r?\n", "", tail)


def replaced(text: str, old: Part, part: str) -> str:
    return text[: old.start] + part.replace("\n", newline_of(text)) + text[old.end :]


def newline_of(text: str) -> str:
    return "\r\n" if text[: text.rfind("\n") + 1].endswith("\r\n") else "\n"
