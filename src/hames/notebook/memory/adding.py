"""Writes a note and its line in the index."""

import re
from datetime import UTC, datetime
from itertools import count

from msgspec import Struct

from hames.core.errors import HamesError, UsageError
from hames.core.project import MEMORY
from hames.core.secrets import Secrets
from hames.core.text import clean, folded, printable
from hames.notebook.memory.folder import MAX_FILES, TOO_MANY_FILES, Contents, Folder
from hames.notebook.memory.index import LOADED_CHARACTERS, edited, line_for, loaded, our_lines
from hames.notebook.memory.links import Targets
from hames.notebook.memory.note import Note, composed, why_paragraph
from hames.notebook.memory.words import MARKS, Likeness, name_for
from hames.notebook.redaction import redacted

MAX_CHARACTERS = 10_000
NAME = re.compile(rf"\w[\w{MARKS}.-]{{0,59}}")
RESERVED = ("memory", "readme", "agents", "agents.override", "claude", "claude.local")  # agents load these by name


class Added(Struct, frozen=True):
    name: str
    file: str
    created: bool  # false if a note said that already
    warnings: list[str]

    def __str__(self) -> str:
        return f"{'Recorded in' if self.created else 'That is already in'} {self.file}"


def add(folder: Folder, secrets: Secrets, text: str, why: str = "", name: str = "", is_rule: bool = False) -> Added:
    if len(text) + len(why) > MAX_CHARACTERS:
        raise UsageError("too_large", f"A note and its why can hold {MAX_CHARACTERS:,} characters. Shorten them.")
    warnings = []
    if any(redacted(one, secrets) != clean(one) for one in (text, why)):
        warnings.append("A secret was left out.")
    text, why = (printable(redacted(one, secrets)).strip() for one in (text, why))
    if not text:
        raise UsageError("bad_usage", "The note is empty. Say what is to be remembered.")
    name = _checked(name, secrets)
    draft = Note("", composed(text, why, is_rule, datetime.now(UTC).astimezone().date()))
    with folder.locked():
        index, contents = folder.index(), folder.contents()
        same = next((note for note in contents.notes if _says(note, text) and _is_named(note, name)), None)
        note = _with_why(same, why) if same else Note(_free_name(contents, text, name), draft.text)
        if note is not same:
            folder.write(note)
        targets = Targets(contents)
        if not same or note.name not in (targets.of(link, index) for link in index.links):
            index = edited(index, _leftovers(index, note), [line_for(note)])
            folder.write(index)
    if not same and (alike := Likeness(contents.notes).twin_of(note)):
        warnings.append(f"{alike.file} says nearly the same: {alike.hook} If this replaces it, delete that file.")
    if note.is_rule and not note.has_why:
        warnings.append("This rule has no why, so nobody will know when it stops applying.")
    if loaded(index).left_out:
        warnings.append(f"The index is over {LOADED_CHARACTERS:,} characters, so its end is not loaded. Shorten it.")
    return Added(clean(note.stem), note.file, not same, warnings)


def _checked(name: str, secrets: Secrets) -> str:
    if redacted(name, secrets) != clean(name):
        raise UsageError("bad_usage", "The name holds a secret, which would go into git. Choose another.")
    name = "-".join(re.sub(r"(?i)\.md$", "", name.strip()).split())
    if name and not NAME.fullmatch(name):
        raise UsageError("bad_usage", "A name is up to 60 letters, digits, dashes, dots and underscores.")
    if folded(name) in RESERVED:
        raise UsageError("bad_usage", f"The name '{name}' means something else to agents. Choose another.")
    return name


def _says(note: Note, text: str) -> bool:
    """Letter case counts, as it does in a flag or a path."""
    return text.rstrip(".").split() in (one.rstrip(".").split() for one in (note.statement, _before_why(note)))


def _before_why(note: Note) -> str:
    return note.body.partition("\n\n**Why:** ")[0]


def _is_named(note: Note, name: str) -> bool:
    return not name or folded(note.stem) == folded(name)


def _with_why(note: Note, why: str) -> Note:
    return note if why in note.body else edited(note, {}, why_paragraph(why).splitlines())


def _free_name(contents: Contents, text: str, name: str) -> str:
    """In no folder or letter case, since a wikilink and some file systems tell neither apart."""
    if len(contents.files) >= MAX_FILES:
        raise HamesError("too_large", TOO_MANY_FILES)
    taken = {folded(one).rpartition("/")[2].removesuffix(".md") for one in contents.files}.union(RESERVED)
    if folded(name) in taken:
        raise HamesError("note_exists", f"There is a note '{name}' already. Edit it in {MEMORY}, or use another name.")
    stem = name or name_for(text)
    numbered = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(f"{one}.md" for one in numbered if folded(one) not in taken)


def _leftovers(index: Note, note: Note) -> dict[int, None]:
    """The lines of a deleted note of the same name."""
    return {line.number: None for line in our_lines(index) if line.name == note.name}
