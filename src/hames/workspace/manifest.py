"""What a git tree leaves out of a project: exact modes, folders, and the files that it doesn't hold."""

import os
import stat
from collections import deque
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct, field

from hames.core.walk import NOT_ENTERED
from hames.workspace.survey import Survey
from hames.workspace.tree import CACHE_FILES, NOTEBOOK

MAX_OUTSIDE_ENTRIES = 5000

Stamp = tuple[int, int, int]  # inode, size and time, which a move keeps


class State(Struct, frozen=True, omit_defaults=True):
    """The project at one moment."""

    tree: str
    modes: dict[str, int] = field(default_factory=dict)  # only those that git can't tell
    folders: dict[str, int] = field(default_factory=dict)
    outside: dict[str, Stamp] = field(default_factory=dict)
    unseen: list[str] = field(default_factory=list)  # folders that may hold more than is listed


def stamp_of(info: os.stat_result) -> Stamp:
    return info.st_ino, info.st_size, info.st_mtime_ns


def is_under(path: str, folders: list[str]) -> bool:
    return any(not folder or f"{path}/".startswith(f"{folder}/") for folder in folders)


def changed_outside(before: State, after: State) -> list[str]:
    """Ignored files that came, went or changed, where both states looked."""
    paths = {path for path, _ in before.outside.items() ^ after.outside.items()}
    unseen = before.unseen + after.unseen
    return sorted(path for path in paths if not is_under(path, unseen))


def describe(root: Path, tree: str, survey: Survey, skip: Path) -> State:
    """The folders that hold the tree's files are always looked into."""
    state, files = State(tree, survey.modes), survey.files
    parents = (folder.split("/") for folder in survey.folders)
    holders = {"/".join(parts[:end]) for parts in parents for end in range(len(parts) + 1)}
    skipped = {os.path.relpath(skip, root), *(folder.rstrip("/") for folder in NOTEBOOK)}
    waiting, room = deque([""]), MAX_OUTSIDE_ENTRIES
    while waiting:
        folder = waiting.popleft()
        names = _names(f"{root}/{folder}") if room > 0 or folder in holders or not folder else None
        above = f"{folder}/" if folder else ""
        others = sorted(path for name in names or () if (path := above + name) not in files)
        others = [path for path in others if not _is_litter(path)]
        if names is None or len(others) > MAX_OUTSIDE_ENTRIES:
            state.unseen.append(folder)
            others = [path for path in others if path in holders]
        for path in others:
            try:
                info = os.lstat(f"{root}/{path}")
            except OSError:
                continue
            if path not in holders:
                room -= 1
            if not stat.S_ISDIR(info.st_mode):
                state.outside[path] = stamp_of(info)
            elif path in holders or not (path in skipped or os.path.basename(path) in NOT_ENTERED):
                state.folders[path] = stat.S_IMODE(info.st_mode)
                waiting.append(path)
            else:
                state.unseen.append(path)
    state.unseen.sort()
    return state


def _is_litter(path: str) -> bool:
    return any(fnmatchcase(os.path.basename(path), pattern) for pattern in CACHE_FILES)


def _names(folder: str) -> list[str] | None:
    try:
        return os.listdir(folder)
    except OSError:
        return None
