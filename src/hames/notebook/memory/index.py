"""MEMORY.md. A line that hames wrote ends in a checksum, and follows its note until a person rewords it."""

import contextlib
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from urllib.parse import unquote

from msgspec import Struct

from hames.core.errors import HamesError
from hames.core.text import clean, one_line, printable
from hames.notebook.memory.folder import Folder, is_note
from hames.notebook.memory.links import as_target
from hames.notebook.memory.markdown import BOM
from hames.notebook.memory.note import Note

LOADED_CHARACTERS = 8000
OURS = re.compile(r"(\s*[-*] \[[^][]*\]\(([^()\s]+)\) — )(.*) <!-- ([0-9a-f]{4}) -->\s*")
CONFLICT = re.compile(r"(<{7}|\|{7}|>{7})( .*)?\s*|={7}\s*")


class OurLine(Struct, frozen=True):
    number: int
    opening: str
    name: str
    hook: str
    is_reworded: bool

    def following(self, note: Note) -> str:
        return self.opening + _signed(note.hook)


class Loaded(Struct, frozen=True):
    text: str
    lines: int  # how many of the index's lines fitted
    left_out: int


def line_for(note: Note) -> str:
    title = one_line(re.sub(r"[][`\\<%]", "", printable(note.stem)), 100)
    return f"- [{title}]({as_target(note.name)}) — {_signed(note.hook)}"


def our_lines(index: Note) -> Iterator[OurLine]:
    for number, line in enumerate(index.lines, 1):
        if found := OURS.fullmatch(line):
            name = unquote(found[2], errors="surrogateescape")
            yield OurLine(number, found[1], name, found[3], _checksum(found[3]) != found[4])


def conflict_lines(index: Note) -> list[int]:
    """git's markers. A row of = alone underlines a heading."""
    numbers, is_inside = [], False
    for number, line in enumerate(index.lines, 1):
        if CONFLICT.fullmatch(line) and (is_inside or line[0] == "<"):
            numbers.append(number)
            is_inside = line[0] != ">"
    return numbers


def loaded(index: Note, limit: int = LOADED_CHARACTERS) -> Loaded:
    """Whole lines only, since half a rule may say the opposite."""
    lines = [found[1] + found[3] if (found := OURS.fullmatch(line)) else line.rstrip() for line in index.lines]
    fitting = sum(end <= limit for end in accumulate(len(line) + 1 for line in lines))
    return Loaded(printable("\n".join(lines[:fitting])).strip(), fitting, sum(map(bool, lines[fitting:])))


def refreshed(index: Note, folder: Folder) -> Note:
    """As `lint --fix` would leave our lines, so that an edited or deleted note counts at once."""
    files, changes, last = set(folder.files()), dict[int, str | None](), loaded(index).lines
    for line in our_lines(index):
        if line.number > last or line.is_reworded or not is_note(line.name):
            continue
        if line.name in files:
            with contextlib.suppress(HamesError):  # the linter names it
                changes[line.number] = line.following(folder.note(line.name))
        elif not any(name.rpartition("/")[2].lower() == line.name.lower() for name in files):  # nor only moved
            changes[line.number] = None
    return edited(index, changes | dict.fromkeys(conflict_lines(index)))


def edited(note: Note, changes: Mapping[int, str | None], added: Sequence[str] = ()) -> Note:
    """Lines are replaced, removed (None) or added. All else stays byte for byte, as do the BOM and the line ends."""
    lines = list(note.saved_lines)
    end = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
    for number, text in changes.items():
        old = lines[number - 1]
        lines[number - 1] = "" if text is None else text + old[len(old.rstrip("\r\n")) :]
    kept = "".join(lines)
    if added and kept and not kept.endswith(("\n", "\r")):
        kept += end
    bom = BOM if note.text.startswith(BOM) else ""
    return Note(note.name, bom + kept + "".join(line + end for line in added))


def _signed(hook: str) -> str:
    return f"{hook} <!-- {_checksum(hook)} -->"


def _checksum(hook: str) -> str:
    return f"{zlib.crc32(clean(hook).encode()) % 2**16:04x}"
