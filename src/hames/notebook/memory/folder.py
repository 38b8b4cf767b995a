"""The memory folder on disk. It may come from a stranger, so no link is followed and no pipe is waited at."""

import contextlib
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from hames.core.errors import HamesError
from hames.core.files import real_folder, real_opener, try_lock, write_atomically
from hames.core.project import MEMORY
from hames.core.text import clean
from hames.core.walk import walk
from hames.notebook.memory.note import Note

INDEX = "MEMORY.md"
MAX_NOTE_BYTES = 64_000
MAX_INDEX_BYTES = 1_000_000
MAX_FILES = 2000
LOCK_SECONDS = 30
TOO_MANY_FILES = f"{MEMORY} can hold {MAX_FILES:,} files at most. Delete or move some."


class Finding(Struct, frozen=True, order=True):
    file: str
    line: int
    kind: str
    message: str
    fixable: bool = False

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.kind}: {self.message}"


class Contents(Struct, frozen=True):
    files: list[str]  # attachments and unreadable notes too
    notes: list[Note]
    unreadable: list[Finding]


class Folder:
    def __init__(self, root: Path, may_read: Callable[[Path], bool] = lambda path: True) -> None:
        self.root, self.path, self._may_read = root, root / MEMORY, may_read

    def files(self) -> list[str]:
        """Less what is hidden, such as Obsidian's settings and bin."""
        if not self._exists():
            return []
        entries = (entry for entry in walk(self.path) if not entry.is_dir(follow_symlinks=False))
        names = (entry.path.removeprefix(f"{self.path}/") for entry in entries)
        shown = sorted(name for name in names if "/." not in f"/{name}")
        if len(shown) > MAX_FILES:
            raise HamesError("too_large", TOO_MANY_FILES)
        return shown

    def contents(self) -> Contents:
        contents = Contents(self.files(), [], [])
        for name in filter(is_note, contents.files):
            try:
                contents.notes.append(self.note(name))
            except HamesError as error:
                contents.unreadable.append(Finding(clean(f"{MEMORY}/{name}"), 1, "unreadable", error.message))
        return contents

    def note(self, name: str) -> Note:
        note = self._read(name, MAX_NOTE_BYTES)
        note.require_known_version()
        return note

    def index(self) -> Note:
        """Empty if there is none yet."""
        present = os.listdir(self.path) if self._exists() else []
        names = sorted(name for name in present if name.lower() == INDEX.lower())
        try:
            return self._read(names[0], MAX_INDEX_BYTES) if names else Note(INDEX, "")
        except HamesError as error:
            raise HamesError(error.code, f"{MEMORY}/{names[0]}: {error}") from None

    def write(self, note: Note) -> None:
        write_atomically(self.path / note.name, note.text.encode("utf-8", "surrogateescape"))

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Makes the folder, and locks the folder itself, so that the project gets no lock file."""
        self._exists()  # which refuses a link or a file in its place
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(real_folder(self.path, create=True))
                descriptor = real_opener(self.path, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                give_up = time.monotonic() + LOCK_SECONDS
                while not try_lock(descriptor):
                    if time.monotonic() > give_up:
                        raise HamesError("busy", f"Another process has held {MEMORY} for {LOCK_SECONDS} s. Try again.")
                    time.sleep(0.01)
                yield
            except OSError as error:
                raise HamesError("system_error", f"Can't write in {MEMORY}: {error.strerror}.") from None

    def _exists(self) -> bool:
        try:
            os.close(real_opener(self.path, os.O_RDONLY | os.O_DIRECTORY))
        except FileNotFoundError:
            return False
        except OSError as error:
            problem = error.strerror if isinstance(error, PermissionError) else "it must be a folder, and no link"
            raise HamesError("bad_notebook", f"Can't read {MEMORY}: {problem}.") from None
        return True

    def _read(self, name: str, limit: int) -> Note:
        try:
            if not stat.S_ISREG(os.lstat(self.path / name).st_mode):
                raise HamesError("bad_notebook", "It must be a regular file, and no link.")
            if not self._may_read(self.path / name):
                raise HamesError("bad_notebook", "It is on the deny list of secrets. See --allow-read.")
            with open(self.path / name, "rb", opener=real_opener) as file:
                data = file.read(limit + 1) or b""
        except OSError as error:
            raise HamesError("bad_notebook", f"It can't be read: {error.strerror}.") from None
        if len(data) > limit:
            raise HamesError("too_large", f"It is over {limit:,} bytes. Shorten it.")
        if b"\0" in data:
            raise HamesError("bad_notebook", "It is not UTF-8 text. Save it as UTF-8.")
        return Note(name, data.decode("utf-8", "surrogateescape"))


def misread(notes: Iterable[Note]) -> list[Finding]:
    return [Finding(note.file, line, "unreadable", cause) for note in notes for line, cause in note.misreadings()]


def is_note(name: str) -> bool:
    return name.lower().endswith((".md", ".markdown")) and name.lower() not in (INDEX.lower(), "readme.md")
