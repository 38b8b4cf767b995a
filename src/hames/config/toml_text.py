"""Changes one key in the text of a TOML file, and leaves every other line as it was."""

import contextlib
import difflib
import itertools
import re
import tomllib
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable, Table

from hames.config.keys import dotted, leaves, value_at
from hames.config.load import BOM, NAMED_TABLES, Document, Key, as_loaded
from hames.core.errors import HamesError

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def with_value(text: str, key: Key, value: Any, comment: str = "") -> str:
    """A value of None removes the key. The result is read back, since tomlkit misplaces keys in some rare layouts."""
    plain = as_loaded(text)
    before = tomllib.loads(plain)
    if repr(old := value_at(before, key)) == repr(value):  # to Python, 1 is True
        return text
    if isinstance(old, dict) and isinstance(value, dict) and value:  # key by key, so that their comments stay
        for name in dict.fromkeys([*value, *old]):
            text = with_value(text, (*key, name), value.get(name))
        return text
    wanted = _comparable(_changed(before, key, value))
    bom = BOM if text.startswith(BOM) else ""
    if plain and not plain.endswith("\n"):
        plain += "\n"
    for headed in (2 if key[0] in (*NAMED_TABLES, "plugins") else 1, 0):  # below a dotted key, no header can stand
        with contextlib.suppress(TOMLKitError, ValueError, KeyError):
            document = tomlkit.parse(plain)
            if value is None:
                _remove(document, key)
            else:
                _put(document, key, value, headed, comment)
            edited = bom + _merged(text.removeprefix(BOM), document.as_string())
            if _comparable(tomllib.loads(as_loaded(edited))) == wanted:
                return edited
    raise HamesError("cannot_edit", f"'{dotted(key)}' can't be changed safely in this file's layout. Edit it by hand.")


def _comparable(document: Document) -> dict[Key, Any]:
    """A nan would not equal itself."""
    return {key: "nan" if repr(value) == "nan" else value for key, value in leaves(document)}


def _changed(document: Document, key: Key, value: Any) -> Document:
    table = document
    for name in key[:-1]:
        if not isinstance(table.get(name), dict):
            table[name] = {}
        table = table[name]
    if value is None:
        del table[key[-1]]
    else:
        table[key[-1]] = value
    return document


def _remove(table: Any, key: Key) -> None:
    for name in key[:-1]:
        table = table[name]
    del table[key[-1]]


def _put(table: Any, key: Key, value: Any, headed: int, comment: str) -> None:
    depth = 0
    while depth < len(key) - 1 and isinstance(table.get(key[depth]), dict):
        table, depth = table[key[depth]], depth + 1
        headed = 0 if isinstance(table, InlineTable) else headed
    for name in reversed(key[depth + 1 :]):
        value = {name: value}
    table[key[depth]] = _item(value, headed - depth, comment)


def _item(value: Any, headed: int, comment: str = "") -> Any:
    """The first `headed` levels of tables get a [header], and those below are written inline."""
    if isinstance(value, list):
        items = tomlkit.array()
        items.extend(_item(one, 0) for one in value)
        return items
    if not isinstance(value, dict):
        return value
    table: Table | InlineTable = tomlkit.table(headed > 1 and bool(value)) if headed > 0 else tomlkit.inline_table()
    for name, inner in value.items():
        table[name] = _item(inner, headed - 1, comment)
    return table.comment(comment) if comment and headed == 1 else table


def _merged(before: str, after: str) -> str:
    """tomlkit counts the comment above a [header] to the table before, so would delete it or write below it."""
    old = _LINE.findall(before)
    first_end = re.search(r"\r\n?|\n", before)
    newline = first_end[0] if first_end else "\n"
    if old and not old[-1].endswith(("\n", "\r")):
        old[-1] += newline
    new = after.removesuffix("\n").split("\n") if after else []
    matcher = difflib.SequenceMatcher(None, [line.rstrip("\r\n") for line in old], new)
    lines = list(old)
    for action, start, end, new_start, new_end in reversed(matcher.get_opcodes()):
        added = [line + newline for line in new[new_start:new_end]]
        if action == "insert":
            _insert(lines, start, added, newline)
        elif action != "equal":
            kept = [line for line in old[start:end] if _is_comment(line) or not line.strip()]
            kept = list(itertools.dropwhile(str.isspace, kept))
            lines[start:end] = [line for line in added if not _is_comment(line)] + kept
    return "".join(lines)


def _insert(lines: list[str], at: int, added: list[str], newline: str) -> None:
    filled = [number for number, line in enumerate(added) if line.strip()]
    if not filled:
        return
    added = added[filled[0] : filled[-1] + 1]
    ends_a_table = at == len(lines) and not _is_header(added[0]) and any(map(_is_header, lines))
    if ends_a_table or (at < len(lines) and _is_header(lines[at])):
        while at and _is_comment(lines[at - 1]):
            at -= 1
    while at and not lines[at - 1].strip():
        at -= 1
    following = next((line for line in lines[at:] if not _is_comment(line)), "")
    if at and (_is_header(added[0]) or _is_comment(lines[at - 1])):
        added.insert(0, newline)
    if _is_header(following):
        added.append(newline)
    lines[at:at] = added


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _is_header(line: str) -> bool:
    return line.lstrip().startswith("[")
