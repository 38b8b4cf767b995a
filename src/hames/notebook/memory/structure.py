"""Whether the links and the index agree with the notes, and the mends that need no judgment."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from hames.core.project import MEMORY
from hames.core.text import clean, one_line
from hames.notebook.memory.folder import Finding, Folder
from hames.notebook.memory.index import conflict_lines, edited, line_for, our_lines
from hames.notebook.memory.links import Targets, as_target, from_top
from hames.notebook.memory.markdown import Link
from hames.notebook.memory.note import Note
from hames.notebook.memory.paths import Paths

MOST_ROUNDS = 3
ENTRY = re.compile(r"\s*([-*+]|\d+[.)])\s+[*_]*\[")


class Structure:
    """The links and the index. Each finding that can be mended leaves its mend here."""

    def __init__(self, folder: Folder) -> None:
        self.index, self.contents, self.paths = folder.index(), folder.contents(), Paths(folder.root)
        self.gone: list[tuple[Note, int, str]] = []  # the project's files that links lead to in vain
        self._folder, self._targets = folder, Targets(self.contents)
        self._changes = defaultdict[Note, dict[int, str | None]](dict)
        self._links_on = Counter(link.line for link in self.index.links)
        self._listed: set[str] = set()
        self._added: list[str] = []
        links = [finding for note in (self.index, *self.contents.notes) for finding in self._links(note)]
        self.findings = [*links, *self._our_lines(), *self._repeats(), *self._unlisted()]

    def mend(self) -> list[Finding]:
        for note in (*self.contents.notes, self.index):
            mended = edited(note, self._changes[note], self._added if note is self.index else ())
            if mended.text != note.text:
                self._folder.write(mended)
        return [finding for finding in self.findings if finding.fixable]

    def _links(self, note: Note) -> Iterator[Finding]:
        ours = {line.number for line in our_lines(note)}
        for link in reversed(note.links):  # so that a mend moves no link that is still to come
            shown, path = one_line(link.target, 100), from_top(link, note)
            if name := self._targets.of(link, note):
                if note is self.index:
                    self._listed.add(name)
                if self._targets.lacks_heading(link, note):
                    yield Finding(note.file, link.line, "dangling_link", f"{clean(name)} has no '{link.heading}'.")
            elif self._is_in_project(link):
                continue
            elif not link.is_wiki and not path.startswith(f"{MEMORY}/"):
                if self.paths.is_gone(path, anywhere=False):
                    self.gone.append((note, link.line, path))
            elif name := self._targets.meant_by(link):
                if note is self.index:
                    self._listed.add(name)
                self._retarget(note, link, name)
                yield Finding(note.file, link.line, "dangling_link", f"'{shown}' should be {name}.", True)
            elif note is self.index and (link.line in ours or self._is_entry(link)):
                self._changes[note][link.line] = None
                line = one_line(note.prose[link.line - 1], 300)
                yield Finding(note.file, link.line, "index_drift", f"'{shown}' is gone, but is listed: {line}", True)
            else:
                yield Finding(note.file, link.line, "dangling_link", f"There is no note '{shown}'.")

    def _is_in_project(self, link: Link) -> bool:
        """A vault may be the whole project, and agents write paths from its top."""
        path = posixpath.normpath(f"/{link.target}").lstrip("/")
        if link.is_wiki:
            return not all(self.paths.is_gone(one, anywhere=False) for one in (path, f"{path}.md"))
        return "/" in path and not self.paths.is_gone(path, anywhere=False)

    def _is_entry(self, link: Link) -> bool:
        """An item of a list that is about this one note."""
        return self._links_on[link.line] == 1 and bool(ENTRY.match(self.index.prose[link.line - 1]))

    def _retarget(self, note: Note, link: Link, name: str) -> None:
        beside = posixpath.relpath(f"/{name}", posixpath.dirname(f"/{note.name}"))
        target = name.removesuffix(".md") if link.is_wiki else as_target(beside)
        original = note.saved_lines[link.line - 1].rstrip("\r\n")
        if (line := self._changes[note].get(link.line, original)) is not None:
            self._changes[note][link.line] = line[: link.span[0]] + target + line[link.span[1] :]

    def _our_lines(self) -> Iterator[Finding]:
        notes = {note.name: note for note in self.contents.notes}
        for line in our_lines(self.index):
            if not (note := notes.get(line.name)) or line.hook == note.hook:
                continue
            if line.is_reworded:
                fix = "Make the note say the same, or take the comment off this line."
                yield self._drift(line.number, f"This line was edited, and {clean(note.name)} differs. {fix}", False)
            else:
                self._changes[self.index][line.number] = line.following(note)
                yield self._drift(line.number, f"{clean(note.name)} now says: {note.hook}")

    def _repeats(self) -> Iterator[Finding]:
        first: dict[str, int] = {}
        for number in self._links_on:
            line = self.index.lines[number - 1].strip()
            if ENTRY.match(line) and first.setdefault(line, number) != number:
                self._changes[self.index][number] = None
                yield self._drift(number, f"This repeats line {first[line]}.")
        if markers := conflict_lines(self.index):
            self._changes[self.index].update(dict.fromkeys(markers))
            yield self._drift(markers[0], "A merge left its conflict markers here. Both sides can stay.")

    def _unlisted(self) -> Iterator[Finding]:
        for note in self.contents.notes:
            if note.name not in self._listed:
                self._added.append(line_for(note))
                yield Finding(note.file, 1, "index_drift", f"{self.index.name} doesn't list this note.", True)

    def _drift(self, line: int, message: str, fixable: bool = True) -> Finding:
        return Finding(self.index.file, line, "index_drift", message, fixable)


def fix(folder: Folder) -> list[Finding]:
    """A mended link can show that its line is out of date too, so it goes round again."""
    fixed: list[Finding] = []
    if folder.files():
        with folder.locked():
            for _ in range(MOST_ROUNDS):
                mended = Structure(folder).mend()
                fixed += mended
                if not mended:
                    break
    return sorted(fixed)
