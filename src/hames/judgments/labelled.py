"""Rows with a true label. They are split by a hash of their text, so neither order nor repeats can leak across."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from msgspec import Struct

from hames.core.errors import UsageError
from hames.core.text import count, one_line, suggestion
from hames.judgments.items import BadItem, Item, State
from hames.judgments.questions import Question, as_text

MOST_ROWS = 100_000
MOST_TOLD = 5


class Labelled(Struct, frozen=True):
    state: State
    truth: int  # its place in the menu
    mark: int  # 63 bits of its text's hash

    @property
    def share(self) -> float:
        """Evenly spread from 0 to 1."""
        return self.mark / 2**63


def labelled(items: Iterable[Item | BadItem], question: Question, tell: Callable[[str], None]) -> Iterator[Labelled]:
    """A bad or unlabelled row is left out, and told of. A label that is no option is an error."""
    names, left_out = list(question.menu), 0
    places: dict[str, int] = {}
    for item in items:
        if isinstance(item, BadItem) or item.truth is None:
            left_out += 1
            if left_out <= MOST_TOLD:
                tell(f"Left out {item.where}: {item.problem if isinstance(item, BadItem) else 'it has no label.'}")
            continue
        if item.truth not in places:
            if (name := question.option_named(item.truth)) is None:
                problem = f"The label '{one_line(item.truth, 60)}' of {item.where} is not an option of the question."
                raise UsageError("bad_input", problem + suggestion(item.truth[:100], names))
            places[item.truth] = names.index(name)
        digest = hashlib.sha256(" ".join(as_text(item.state).casefold().split()).encode()).digest()
        yield Labelled(item.state, places[item.truth], int.from_bytes(digest[:8]) >> 1)
    if left_out > MOST_TOLD:
        tell(f"Left out {count(left_out, 'row')} in all.")


def fields_of(rows: Iterable[Labelled]) -> list[str]:
    """The columns that all their states have. None, for plain text."""
    shared = [set(row.state) if isinstance(row.state, dict) else set() for row in rows]
    return sorted(set.intersection(*shared)) if shared else []


def at_most(rows: Iterable[Labelled], fix: str) -> list[Labelled]:
    kept = list(islice(rows, MOST_ROWS + 1))
    if len(kept) > MOST_ROWS:
        raise UsageError("too_large", f"There are over {MOST_ROWS:,} labelled rows. {fix}")
    return kept
