"""Which of some named things fit a text, by their words. SQLite's full-text search does the stemming."""

import math
import re
import sqlite3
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
# Verbs and nouns of nearly every coding task.
WEAK = set(
    "add again build change check code create delete edit file files find fix function go look read remove rename "  # noqa: SIM905
    "run set show start test tests update work write".split()
)
STEM_LETTERS = 7  # longer words match on this much, as postgresql does postgres
RARE_AMONG = 2


class Hit(Struct, frozen=True):
    index: int
    score: float
    evidence: float  # the words that matched: a rare one, or one in the name, counts double, and a weak one half


def ranked(text: str, things: Sequence[tuple[str, str]]) -> list[Hit]:
    """Best first. Each thing is a name and a description, and a rare word counts for more."""
    words = [word for word in dict.fromkeys(re.findall(r"[^\W_]+", _split(text).lower())) if word not in COMMON]
    scores: dict[int, float] = {}
    evidence: dict[int, float] = {}
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE things USING fts5(name, description, tokenize = 'porter unicode61')")
        rows = ((index, _split(name), description) for index, (name, description) in enumerate(things))
        database.executemany("INSERT INTO things (rowid, name, description) VALUES (?, ?, ?)", rows)

        def having(query: str) -> set[int]:
            return {index for (index,) in database.execute("SELECT rowid FROM things WHERE things MATCH ?", [query])}

        for word in words[:MAX_WORDS]:
            term = f'("{word}" OR "{word[:STEM_LETTERS]}"*)' if len(word) > STEM_LETTERS else f'"{word}"'
            anywhere, in_name = having(term), having(f"name: {term}")
            for index in anywhere:
                weight = 0.5 if word in WEAK or len(word) == 1 else NAME_WEIGHT if index in in_name else 1
                scores[index] = scores.get(index, 0) + weight * math.log(1 + len(things) / len(anywhere))
                is_rare = weight == 1 and len(anywhere) <= RARE_AMONG
                evidence[index] = evidence.get(index, 0) + (2 if is_rare else weight)
    order = sorted(scores, key=lambda index: (-scores[index], len(things[index][0]), index))
    return [Hit(index, scores[index], evidence[index]) for index in order]


def _split(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text) + f" {text}"
