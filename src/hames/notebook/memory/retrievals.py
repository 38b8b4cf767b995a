"""Which notes get used. It is kept in the state folder, so that reading memory never changes the project."""

import contextlib
import re
import time
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from hames.core.errors import HamesError
from hames.core.files import locked, private_folder, write_atomically
from hames.core.project import Project
from hames.core.stored import decode_stored
from hames.core.text import clean
from hames.guard.git_layout import git_folders
from hames.notebook.memory.folder import Folder, is_note

USES_VERSION = 1
YOUNG_DAYS = 30
FAIR_CHANCES = 10


class Use(Struct):
    since: float  # when hames first saw the note on this machine
    chances: int = 0  # sessions and searches since then
    retrieved: float | None = None

    @property
    def is_neglected(self) -> bool:
        is_old = time.time() - self.since >= YOUNG_DAYS * 86400
        return self.retrieved is None and is_old and self.chances >= FAIR_CHANCES


class Uses(Struct):
    version: int
    notes: dict[str, Use] = {}


class Retrievals:
    """A repository's worktrees share one record."""

    def __init__(self, folder: Folder, state: Path) -> None:
        shared = [folder.root, *git_folders(folder.root)][-1]
        self._folder, self._path = folder, state / "memory" / f"{Project(shared, shared).key}.json"

    def uses(self) -> dict[str, Use]:
        """A lost record only starts the count again."""
        with contextlib.suppress(OSError, ValueError):
            return decode_stored(self._path.read_bytes(), Uses, self._path, USES_VERSION).notes
        return {}

    def record_named_in(self, command: str) -> None:
        """The notes that a path or a command line names."""
        with contextlib.suppress(HamesError):
            words = " " + re.sub(r"""[/'"]""", " ", command.replace("\\ ", " "))
            if named := [name for name in self._folder.files() if f" {name.rpartition('/')[2]}" in words]:
                self.record(named, is_chance=False)

    def record(self, retrieved: Iterable[str] = (), is_chance: bool = True) -> None:
        """Never fails what it counts: in another agent's sandbox, the state folder is out of reach."""
        with contextlib.suppress(OSError, HamesError):
            if not (names := {clean(name) for name in self._folder.files() if is_note(name)}):
                return
            with locked(private_folder(self._path.parent) / "lock"):
                uses, now = self.uses(), time.time()
                for name in names:
                    use = uses.setdefault(name, Use(now))
                    if is_chance:
                        use.chances += 1
                for name in names.intersection(map(clean, retrieved)):
                    uses[name].retrieved = now
                write_atomically(self._path, msgspec.json.encode(Uses(USES_VERSION, uses)), 0o600)
