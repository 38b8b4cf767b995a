"""Which of the files that a command would destroy are work that undo could not bring back."""

import glob
import os
import re
import time
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from hames.core.project import is_repository
from hames.core.walk import walk
from hames.guard.commands import UNKNOWN
from hames.guard.destructive import Loss
from hames.workspace.changes import Changes
from hames.workspace.git import Git, GitError, tree_entries
from hames.workspace.sandbox import Sandbox
from hames.workspace.survey import MAX_STORED_BYTES
from hames.workspace.tree import REBUILT_FOLDERS, is_rebuilt

ENOUGH = 5
CLOCK_TICK_NS = 10_000_000  # file times lag the clock by up to this


class Irreplaceable:
    def __init__(self, sandbox: Sandbox, changes: Changes) -> None:
        self._sandbox = sandbox
        self._root = sandbox.project.root
        self._changes = changes
        self._started_ns = time.time_ns() - CLOCK_TICK_NS

    def checkpoint(self) -> None:
        self._changes.update("checkpoint")

    def among(self, loss: Loss, folder: str) -> list[str]:
        """The first few. A part of a path that only running the command would tell could be anything."""
        targets = [target for operand in loss.paths for target in self._expand(operand, folder)]
        if loss.back_to_git:
            return self._uncommitted(targets)
        if not loss.overwrites and any(target.is_relative_to(self._root) for target in targets):
            self.checkpoint()
        found: list[str] = []
        for path in (path for target in targets for path in _files(target, loss)):
            if self.includes(path):
                found.append(os.path.relpath(path, self._root) if path.is_relative_to(self._root) else str(path))
            if len(found) == ENOUGH:
                break
        return found

    def includes(self, path: Path) -> bool:
        inside = path.is_relative_to(self._root)
        name = path.relative_to(self._root) if inside else path
        if is_rebuilt(str(name)):
            return False
        try:
            info = os.lstat(path / "config" if path.name == ".git" and path.is_dir() else path)
        except OSError:
            return False
        is_held = inside and self._changes.snapshots.holds(str(name)) and info.st_size <= MAX_STORED_BYTES
        return not is_held and (info.st_mtime_ns < self._started_ns or name.parts[:1] == (".git",))

    def _expand(self, operand: str, folder: str) -> Iterator[Path]:
        base = glob.escape(folder).replace(UNKNOWN, "*")
        for variant in _without_braces(os.path.expanduser(operand)):
            literal = os.path.join(folder, variant)
            is_literal = UNKNOWN not in literal and os.path.lexists(literal)
            for name in [literal] if is_literal else glob.iglob(os.path.join(base, variant.replace(UNKNOWN, "*"))):
                parent, last = os.path.split(name)
                path = Path(os.path.realpath(name)) if last in ("", ".", "..") else Path(parent).resolve() / last
                if not self._sandbox.confines or self._sandbox.boundary.access(path) == "write":
                    yield path

    def _uncommitted(self, targets: list[Path]) -> list[str]:
        """What the user had changed before the run. The run's own edits are its own to take back."""
        inside = [target for target in targets if target.is_relative_to(self._root)]
        if not inside or not is_repository(self._root):
            return []
        self.checkpoint()
        try:
            committed = tree_entries(Git(self._root)(self._root, "ls-tree", "-r", "-z", "HEAD"))
        except GitError:  # no commit yet
            return []
        start = self._changes.users_files()
        edited = (path for path, (_, blob) in start.items() if committed.get(path, ("", blob))[1] != blob)
        return [path for path in edited if any(map((self._root / path).is_relative_to, inside))][:ENOUGH]


def _files(target: Path, loss: Loss) -> Iterator[Path]:
    if target.is_symlink() or not target.is_dir() or target.name == ".git":
        entries = [target]
    elif loss.overwrites or target.name in REBUILT_FOLDERS:
        entries = []
    else:
        entries = [Path(one) for one in walk(target) if one.name == ".git" or not one.is_dir(follow_symlinks=False)]
    return (path for path in entries if not loss.names or any(fnmatch(path.name, name) for name in loss.names))


def _without_braces(word: str) -> list[str]:
    found = re.search(r"\{([^{}]*,[^{}]*)\}", word)
    if not found:
        return [word]
    rest = re.sub(r"\{[^{}]*,[^{}]*\}", "*", word[found.end() :])
    return [word[: found.start()] + choice + rest for choice in found[1].split(",")]
