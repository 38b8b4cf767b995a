"""A file's functions, methods and constants, found by indentation so that most languages work."""

import re
import textwrap
from collections.abc import Iterator

from msgspec import Struct

CONTAINER = re.compile(r"(?:\w+ )*(?:class|impl|module|namespace) [^=]")
# The name is the last word before the first parenthesis or equals sign. Go puts a receiver before it.
HEADER = re.compile(
    r"(?:func \([^)]*\) )?(?:[\w*&<>\[\],]+ ){0,6}?[*&]?(?P<name>[A-Za-z_]\w*)(?:(?:<.*>)?\(|(?:: [^=]+)? =(?= ))"
)
NOT_A_DEFINITION = re.compile(r"(if|for|while|with|return|assert|raise|else|elif|switch|await)\b|\w+\(.*[^{]$")
IMPORT = re.compile(r"import |from \S+ import |use |#include |(const|let|var) .* = require\(")
CLOSER = re.compile(r"[)\]}{]|end\b")
TRIPLE_QUOTE = re.compile("\"\"\"|'''")
LEAST_SHARE_KEPT = 0.7  # code that is shorter than this is a part of the file, not a new version of it


class Definition(Struct, frozen=True):
    path: str
    name: str
    container: str  # the first line of its class, if any
    header: str  # its first line, margin included, up to the parenthesis or equals sign
    start: int
    end: int
    text: str

    @property
    def margin(self) -> str:
        return self.header[: _indent(self.header)]


def definitions(path: str, text: str) -> list[Definition]:
    lines = text.split("\n")
    return list(_within(path, lines, "", 0, len(lines)))


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def splice(text: str, target: Definition, code: str) -> str:
    """The file with one definition replaced by its namesake in `code`, and with the imports which that needs."""
    namesake = next((found for found in definitions("", code) if found.name == target.name), None)
    if namesake is None:
        return text
    lines = text.split("\n")
    body = textwrap.indent(textwrap.dedent(namesake.text), target.margin)
    lines[target.start : target.end] = (namesake.text if namesake.margin == target.margin else body).split("\n")
    return _with_imports("\n".join(lines), code, body)


def merge(text: str, code: str, named: set[str], may_remove: bool) -> str:
    """The file after a rewrite. Small models leave out what they don't change, garble what they copy, and add tests.

    So a definition goes only if it is `named`, and beside a new one only the `named` ones may change.
    """
    before, after = definitions("", text), definitions("", code)
    known = {old.name for old in before}
    added = {new.name for new in after} - known
    dropped = known - {new.name for new in after}
    kept_lines = text.count("\n") - sum(old.end - old.start for old in before if old.name in dropped)
    is_whole = dropped <= (named if may_remove else set()) and code.count("\n") >= kept_lines * LEAST_SHARE_KEPT
    if not before or (is_whole and (dropped or not added)):
        return code
    wanted = {name for name in added if not name.startswith("test_")} | (known & named if added else known)
    for new in after:
        if new.name in wanted:
            text = _put(text, new)
    return _with_imports(text, code, code)


def _put(text: str, new: Definition) -> str:
    """In place of its namesake, else after its siblings, else after the file's last definition."""
    present = definitions("", text)
    siblings = [old for old in present if old.container == new.container]
    for old in [*siblings, *([] if new.container else present)]:  # a method may come without its class
        if old.name == new.name:
            return splice(text, old, new.text)
    lines = text.split("\n")
    if new.container and siblings:
        at, addition = siblings[-1].end, ["", new.text]
    else:
        top = max(number for number in range(present[-1].start + 1) if lines[number][:1].strip())
        at, addition = _block_end(lines, top, len(lines)), ["", "", *filter(None, [new.container, new.text])]
    return "\n".join([*lines[:at], *addition, *lines[at:]])


def _within(path: str, lines: list[str], container: str, start: int, stop: int) -> Iterator[Definition]:
    while start < stop:
        line = lines[start].lstrip()
        end = _block_end(lines, start, stop)
        if CONTAINER.match(line):
            yield from _within(path, lines, lines[start], start + 1, end)
        elif (header := HEADER.match(line)) and not NOT_A_DEFINITION.match(line) and not IMPORT.match(line):
            opening = lines[start][: _indent(lines[start]) + header.end()]
            yield Definition(path, header["name"], container, opening, start, end, "\n".join(lines[start:end]))
        start = end


def _block_end(lines: list[str], start: int, stop: int) -> int:
    end = start + 1
    if not lines[start].strip():
        return end
    margin = _indent(lines[start])
    in_string = len(TRIPLE_QUOTE.findall(lines[start])) % 2
    for number in range(start + 1, stop):
        line = lines[number]
        if not line.strip():
            continue
        inside = _indent(line) > margin or (_indent(line) == margin and CLOSER.match(line.lstrip()))
        if not inside and not in_string:
            break
        in_string = (in_string + len(TRIPLE_QUOTE.findall(line))) % 2
        end = number + 1
    return end


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _with_imports(text: str, code: str, new_text: str) -> str:
    """Only an import that the new text uses and the file lacks. Small models add spare ones."""
    lines = text.split("\n")
    defined = {found.name for found in definitions("", text)} | set(re.findall(r"\bclass (\w+)", text))
    used = words("\n".join(line for line in new_text.split("\n") if not IMPORT.match(line)))
    for line in filter(IMPORT.match, code.split("\n")):
        present = [number for number, existing in enumerate(lines) if IMPORT.match(existing)]
        known = {word for number in present for word in words(lines[number].partition(" import ")[2] or lines[number])}
        brought = words(line.partition(" import ")[2] or line) - known - {"import", "const", "require", "as"}
        if not brought & used or brought & defined:
            continue
        narrower = [n for n in present if lines[n].split()[:2] == line.split()[:2] and words(lines[n]) < words(line)]
        if narrower and not lines[narrower[0]].endswith("("):
            lines[narrower[0]] = line
        elif present:
            lines.insert(_block_end(lines, present[-1], len(lines)), line)
        else:
            preamble = re.match(r'(#.*\n)*("""(?s:.*?)"""\n)?(package .*\n)?\n*', text)
            at = preamble[0].count("\n") if preamble else 0
            lines[at:at] = [line, ""]
    return "\n".join(lines)
