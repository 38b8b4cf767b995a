"""What code can tell is wrong with memory."""

from collections.abc import Iterator
from datetime import UTC, datetime

from hames.core.text import clean, count, one_line
from hames.notebook.memory.folder import Finding, Folder, misread
from hames.notebook.memory.index import LOADED_CHARACTERS, edited, loaded, our_lines
from hames.notebook.memory.markdown import without_links
from hames.notebook.memory.note import Note
from hames.notebook.memory.retrievals import Use
from hames.notebook.memory.stale_dates import stale_dates
from hames.notebook.memory.structure import Structure
from hames.notebook.memory.words import Likeness


def lint(folder: Folder, uses: dict[str, Use]) -> tuple[int, list[Finding]]:
    """How many notes were read, and what is wrong."""
    structure = Structure(folder)
    index, notes = structure.index, structure.contents.notes
    found = [*structure.contents.unreadable, *structure.findings, *_facts(structure), *_near_duplicates(notes)]
    found += misread([index, *notes])
    for note in notes:
        if note.is_rule and not note.has_why:
            found.append(
                Finding(note.file, note.first_line, "no_why", "This rule gives no reason. Add a **Why:** line.")
            )
    if (sent := loaded(index)).left_out:
        problem = (
            f"Only {LOADED_CHARACTERS:,} characters are loaded, so not the {count(sent.left_out, 'line')} from here."
        )
        found.append(Finding(index.file, sent.lines + 1, "oversized_index", f"{problem} Merge or delete notes."))
    return len(notes), sorted({*found, *_never_retrieved(notes, uses, sent.text)})


def _facts(structure: Structure) -> Iterator[Finding]:
    """A line of the index that leads to a note only repeats it, and may be cut in mid-word."""
    gone, now, index = list(structure.gone), datetime.now(UTC), structure.index
    own = edited(index, dict.fromkeys((line.number for line in our_lines(index)), ""))
    for note in (own, *structure.contents.notes):
        gone += [(note, line, path) for line, path in structure.paths.missing_in(note)]
        yield from (Finding(note.file, line, "stale_date", problem) for line, problem in stale_dates(note, now))
    ignored = structure.paths.ignored(path for _, _, path in gone) if gone else set()
    for note, line, path in gone:
        if path not in ignored:
            yield Finding(note.file, line, "missing_path", f"There is no {one_line(path, 200)} in the project.")


def _near_duplicates(notes: list[Note]) -> Iterator[Finding]:
    earlier = Likeness()
    for note in sorted(notes, key=lambda note: note.stem):
        if alike := earlier.twin_of(note):
            problem = f"{clean(alike.name)} says nearly the same. Merge them, or keep the one that is right."
            yield Finding(note.file, note.first_line, "near_duplicate", problem)
        earlier.add(note)


def _never_retrieved(notes: list[Note], uses: dict[str, Use], sent: str) -> Iterator[Finding]:
    """A note that the index gives in full reaches every session unopened."""
    for note in notes:
        if (use := uses.get(clean(note.name))) and use.is_neglected and without_links(note.statement) not in sent:
            since = f"{use.chances:,} sessions and searches since {datetime.fromtimestamp(use.since, UTC):%Y-%m-%d}"
            problem = f"Not retrieved in {since}. Give it a better line in the index, or delete it."
            yield Finding(note.file, 1, "never_retrieved", problem)
