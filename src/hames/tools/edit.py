"""Replace one span of a file and leave every other byte alone."""

import os
import re

from hames.core.text import clean, clip
from hames.tools.base import Arguments, Context, Output, Tool, ToolError, file_errors, load, save, spec

NEAREST_CANDIDATES = 20
MAX_COMPARED_CHARACTERS = 2000


class EditArguments(Arguments, frozen=True):
    path: str
    old: str
    new: str


def edit(arguments: EditArguments, context: Context) -> Output:
    path = context.resolve(arguments.path, write=True)
    with file_errors(arguments.path):
        before = load(path, arguments.path)
        edited, line = replace_once(before, arguments.old, arguments.new)
        save(path, arguments.path, edited)
    context.wrote(path, arguments.path, before, edited)
    return Output(f"Edited {arguments.path} at line {line}.")


def replace_once(text: str, old: str, new: str) -> tuple[str, int]:
    """The edited text, and the line where the change starts. Matching is on the text as `read` shows it."""
    view, old, new = (part.replace("\r\n", "\n") for part in (clean(text), old, new))
    if "\0" in text:
        raise ToolError("This file is binary or UTF-16. Change it with bash.")
    if not old:
        raise ToolError("old is empty. Give the text to replace, or use write for a whole file.")
    if old == new:
        raise ToolError("old and new are the same, apart from line ends. Nothing was changed.")
    found = _only_match(view, old)

    # What old and new share at either end is not rewritten, so it keeps its bytes too.
    head = len(os.path.commonprefix([old, new]))
    tail = len(os.path.commonprefix([old[head:][::-1], new[head:][::-1]]))
    start, end = _position(text, found + head), _position(text, found + len(old) - tail)
    inserted = new[head : len(new) - tail]
    if not inserted.isascii() and clean(text) != text:
        raise ToolError("This file is not UTF-8, so an edit can add only ASCII. Use a smaller span, or bash.")
    return text[:start] + inserted.replace("\n", _line_end(text, start)) + text[end:], _line_of(view, found + head)


def _only_match(view: str, old: str) -> int:
    first = view.find(old)
    if first < 0:
        raise ToolError(f"old is not in the file, so nothing was changed. {_nearest(view, old)}")
    second = view.find(old, first + 1)
    if second >= 0:
        places = f"at lines {_line_of(view, first)} and {_line_of(view, second)}"
        raise ToolError(f"old matches more than once, first {places}. Nothing was changed. Include more around it.")
    return first


def _position(text: str, in_view: int) -> int:
    """The view is shorter by one character for each CRLF before the position."""
    position = in_view
    for line_end in re.finditer("\r\n", text):
        if line_end.start() >= position:
            break
        position += 1
    return position


def _line_end(text: str, position: int) -> str:
    """That of the line being edited, or on a last line with none, of the one before."""
    newline = text.find("\n", position)
    if newline < 0:
        newline = text.rfind("\n")
    return "\r\n" if newline > 0 and text[newline - 1] == "\r" else "\n"


def _line_of(view: str, position: int) -> int:
    return view.count("\n", 0, position) + 1


def _nearest(view: str, old: str) -> str:
    import heapq
    from difflib import SequenceMatcher

    lines = view.split("\n")
    height = min(len(lines), old.strip("\n").count("\n") + 1)
    wanted = set(re.findall(r"\w+|\S", old))
    shared = [len(wanted.intersection(re.findall(r"\w+|\S", line[:MAX_COMPARED_CHARACTERS]))) for line in lines]

    def window(start: int) -> str:
        return "\n".join(lines[start : start + height])

    def likeness(start: int) -> float:
        found, sought = (" ".join(text[:MAX_COMPARED_CHARACTERS].split()) for text in (window(start), old))
        return SequenceMatcher(None, found, sought).ratio()

    starts = range(len(lines) - height + 1)
    candidates = heapq.nlargest(
        NEAREST_CANDIDATES, starts, key=lambda start: sum(shared[start : start + min(height, 20)])
    )
    best = max(candidates, key=likeness)
    return f"The nearest text starts at line {best + 1}:\n{clip(window(best), MAX_COMPARED_CHARACTERS)}"


EDIT = Tool(
    spec(
        "edit",
        "Replace old with new in a file. old must match exactly once.",
        {"path": "string", "old": "string", "new": "string"},
    ),
    EditArguments,
    edit,
    writes=True,
)
