import hashlib
import os
from pathlib import Path

from msgspec import Struct

from hames.core.text import clean

TASKS, MEMORY = ".agents/tasks", ".agents/memory"  # the notebook, which is no part of the tree


def is_repository(folder: Path) -> bool:
    return os.path.isfile(folder / ".git") or os.path.isfile(folder / ".git" / "HEAD")


class Project(Struct, frozen=True):
    root: Path  # the git top level, else the starting folder
    start: Path  # where the user is, and so where the shell starts

    @classmethod
    def around(cls, start: Path) -> "Project":
        start = start.resolve()
        return cls(next((folder for folder in (start, *start.parents) if is_repository(folder)), start), start)

    @property
    def folders(self) -> list[Path]:
        """From the top down to where the user is."""
        return [folder for folder in (*reversed(self.start.parents), self.start) if folder.is_relative_to(self.root)]

    @property
    def key(self) -> str:
        """Names this project's folders in the state folder."""
        return hashlib.sha256(os.fsencode(self.root)).hexdigest()[:16]


def name_in(root: Path, path: Path) -> str:
    """For a person or a model to read: from `root` if it is inside, and else whole."""
    return clean(str(path.relative_to(root) if path.is_relative_to(root) else path))
