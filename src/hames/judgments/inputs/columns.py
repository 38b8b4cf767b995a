"""Columns by name, and the item that a row's cells make."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import msgspec

from hames.core.text import folded, listed, one_line, suggestion
from hames.judgments.inputs.source import BadRowError, Source
from hames.judgments.items import BadItem, Item

_INVISIBLE = str.maketrans("", "", "\xad\u200b\u200e\u200f\u2060\ufeff")  # they come with text from a web page


def spelling(name: str) -> str:
    return " ".join(folded(name).translate(_INVISIBLE).split())


def matches(name: str, header: Sequence[str]) -> list[str]:
    """An exact match wins, so that 'ID' and 'id' can be told apart."""
    wanted = spelling(name)
    return [cell for cell in header if cell == name] or [cell for cell in header if spelling(cell) == wanted]


def check_options(source: Source) -> None:
    if not all(map(spelling, source.named)):
        raise source.refusal("a column's name is empty. Give --column, --id and --truth a name from the header.")


def require(header: Sequence[str], source: Source) -> None:
    for name in source.named:
        if not matches(name, header):
            names = [one_line(cell, 60) for cell in header if cell]
            known = f"The columns are: {listed(names)}.{suggestion(name, names)}" if names else "Its rows have none."
            raise source.refusal(f"it has no column '{name}'. {known}")


class Columns:
    """Which columns give the state, the name and the truth, as the header spells them."""

    def __init__(self, header: Sequence[str], source: Source) -> None:
        self.id = _find(source.id, header) if source.id else None
        self.truth = _find(source.truth, header) if source.truth else None
        self.state = list(dict.fromkeys(_find(name, header) for name in source.columns))
        if self.truth in self.state:
            raise source.refusal(f"'{self.truth}' is both --column and --truth, which would give the answer away.")
        if not source.columns:
            self.state = [name for name in header if name not in (self.id, self.truth)]
            if len(set(self.state)) < len(self.state):
                names = sorted(self.state)
                raise _twice(next(name for name, after in pairwise(names) if name == after))

    def item(self, row: dict[str, Any], where: str) -> Item | BadItem:
        name = row.get(self.id) if self.id else None
        if name is not None and is_empty(name):
            name = None
        state: Any
        if len(self.state) == 1:
            state = row.get(self.state[0])
            if is_empty(state):
                return BadItem(name, where, f"'{one_line(self.state[0], 60)}' is empty")
            if not isinstance(state, (str, dict, list)):
                state = _text(state)
        else:
            state = {column: row.get(column) for column in self.state}
            if all(map(is_empty, state.values())):
                return BadItem(name, where, "it holds nothing to judge")
        truth = row.get(self.truth) if self.truth else None
        if truth is not None:
            if isinstance(truth, (dict, list)):
                return BadItem(name, where, f"'{self.truth}' must be one label, not a list or an object")
            truth = _text(truth).strip() or None
        return Item(state if name is None else name, state, where, truth)


def is_empty(value: object) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or value == [] or value == {}


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    return msgspec.json.encode(value).decode().removesuffix(".0")  # pandas writes 2.0 in a column that has gaps


def _find(name: str, header: Sequence[str]) -> str:
    found = matches(name, header)
    if len(found) > 1:
        raise _twice(name)
    return found[0] if found else name


def _twice(name: str) -> BadRowError:
    return BadRowError(f"two columns are named '{one_line(name, 60)}'; rename one, or choose others with --column")
