"""Which of some named things fit a text, by their words. SQLite's full-text search does the stemming."""

import math
import re
import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import closing

from msgspec import Struct

MAX_WORDS = 200
NAME_WEIGHT = 2
COMMON = set(
    "a about all also an and any are as at be but by can could do does for from get has have how i if in into is it "  # noqa: SIM905
    "its make mcp me my need new no not now of on one or our out please should so some that the their them then there "
    "these this to up use used user using want was we what when where which while why will with would you your".split()
)


class Hit(Struct, frozen=True):
    index: int
    score: float
    evidence: int  # the words that matched, with one in the name counting double


def ranked(text: str, things: Sequence[tuple[str, str]]) -> list[Hit]:
    """Best first. Each thing is a name and a description, and a rare word counts for more."""
    words = [word for word in dict.fromkeys(re.findall(r"[^\W_]+", _split(text).lower())) if word not in COMMON]
    scores: dict[int, float] = {}
    evidence: Counter[int] = Counter()
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE things USING fts5(name, description, tokenize = 'porter unicode61')")
        rows = ((index, _split(name), description) for index, (name, description) in enumerate(things))
        database.executemany("INSERT INTO things (rowid, name, description) VALUES (?, ?, ?)", rows)

        def having(query: str) -> set[int]:
            return {index for (index,) in database.execute("SELECT rowid FROM things WHERE things MATCH ?", [query])}

        for word in words[:MAX_WORDS]:
            anywhere, in_name = having(f'"{word}"'), having(f'name: "{word}"')
            for index in anywhere:
                weight = NAME_WEIGHT if index in in_name else 1
                scores[index] = scores.get(index, 0) + weight * math.log(1 + len(things) / len(anywhere))
                evidence[index] += weight
    order = sorted(scores, key=lambda index: (-scores[index], len(things[index][0]), index))
    return [Hit(index, scores[index], evidence[index]) for index in order]


def _split(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text) + f" {text}"
