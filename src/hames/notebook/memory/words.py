"""The words of a note, in any script: to name it, and to tell whether another says the same."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, pairwise

from hames.core.ranking import COMMON
from hames.core.secrets import MARKER
from hames.core.text import folded
from hames.notebook.memory.note import Note

MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0eff"  # vowel signs, which \w leaves out
WORD = re.compile(rf"(?:[^\W_]|[{MARKS}])+")
UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{2,}")
FILLERS = COMMON - {"no", "not"}
NAME_WORDS, NAME_CHARACTERS = 4, 40
COMPARED_WORDS, COMPARED_CHARACTERS = 100, 2000
ALIKE = 0.6  # of the words in either, the share that is in both


def words_of(text: str) -> list[str]:
    return WORD.findall(folded(text))


def name_for(text: str) -> str:
    """No word with a digit, since a figure is what gets corrected later."""
    words = words_of(re.sub(r"(?<=\w)['\u2019](?=\w)", "", text.replace(MARKER, "")))
    telling = [word for word in words if word not in FILLERS and not re.search(r"\d", word)]
    return "-".join(telling[:NAME_WORDS])[:NAME_CHARACTERS].rstrip("-") or "note"


class Likeness:
    """Notes by their terms, so that one is compared only with those that share some."""

    def __init__(self, notes: Iterable[Note] = ()) -> None:
        self._having = defaultdict[str, list[Note]](list)
        self._sizes: dict[Note, int] = {}
        for note in notes:
            self.add(note)

    def add(self, note: Note) -> None:
        self._sizes[note] = len(own := _terms(note))
        for term in own:
            self._having[term].append(note)

    def twin_of(self, note: Note) -> Note | None:
        own = _terms(note)
        shared = Counter(chain.from_iterable(self._having[term] for term in own))
        likely = ((other, number) for other, number in shared.items() if number >= ALIKE * len(own))
        shares = {other: number / (len(own) + self._sizes[other] - number) for other, number in likely}
        return max((other for other in shares if shares[other] >= ALIKE), key=shares.__getitem__, default=None)


def _terms(note: Note) -> list[str]:
    """Text with no spaces counts by pairs of characters."""
    paired = UNSPACED.sub(_as_pairs, note.statement[:COMPARED_CHARACTERS])
    stems = (re.sub(r"(?<=\w{3})(ing|ed|es|s|e)$", "", word) for word in words_of(paired) if word not in FILLERS)
    return list(dict.fromkeys(stems))[:COMPARED_WORDS]


def _as_pairs(run: re.Match[str]) -> str:
    return f" {' '.join(first + second for first, second in pairwise(run[0]))} "
