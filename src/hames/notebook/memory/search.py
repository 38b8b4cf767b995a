"""Finds notes by their words."""

from collections.abc import Sequence

from hames.core.ranking import COMMON, MAX_WORDS, ranked
from hames.core.text import clean, folded
from hames.notebook.memory.note import Note


def matching(notes: Sequence[Note], query: str) -> list[Note]:
    """Best first. Any word counts, in any of its forms. Failing that, a part of a word does."""
    query = clean(query)
    texts = ["\n".join([*_about(note), note.body]) for note in notes]
    names = (clean(f"{note.stem} {note.fields.get('name', '')}") for note in notes)
    things = list(zip(names, texts, strict=True))
    order = {hit.index: place for place, hit in enumerate(ranked(query, things))}
    words = folded(query).split()[:MAX_WORDS]
    words = [word for word in words if word not in COMMON] or words
    parts = [word for word in words if not order or not word.isascii()]
    plain = (folded(" ".join(thing)) for thing in things)
    held = [sum(part in text for part in parts) for text in plain]
    found = (index for index, number in enumerate(held) if number or index in order)
    return [notes[index] for index in sorted(found, key=lambda index: (-held[index], order.get(index, len(notes))))]


def own_lines(index: Note) -> Note:
    """What the index says by itself, outside the lines that lead to notes."""
    linking = {link.line for link in index.links}
    lines = (line for number, line in enumerate(index.lines, 1) if number not in linking and not line.startswith("#"))
    return Note(index.name, "".join(lines))


def _about(note: Note) -> list[str]:
    return [note.fields.get(key, "") for key in ("description", "title", "aliases", "tags", "why")]
