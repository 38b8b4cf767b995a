"""The runs that can be undone: one record each, with the project's state before and after."""

import contextlib
import fcntl
import json
import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from hames.core.errors import HamesError, refuse_newer
from hames.core.files import private_folder, private_opener, try_lock, write_atomically
from hames.core.project import Project
from hames.core.text import one_line
from hames.workspace.manifest import State

UNDO_VERSION = 1


class Undone(Struct):
    time: float
    found: State  # which is what redo brings back
    paths: list[str]
    told: bool = False  # whether the model has heard of it


class Entry(Struct, omit_defaults=True):
    version: int
    session: str
    run: str
    task: str
    time: float
    before: State
    after: State | None = None  # None while the run goes on, and if it was killed
    undone: Undone | None = None
    start: str | None = None  # the run's starting tree, if it was taken up from one that is not `before`

    @property
    def states(self) -> list[State]:
        return [state for state in (self.before, self.after, self.undone.found if self.undone else None) if state]


class History:
    def __init__(self, project: Project, state: Path) -> None:
        self.folder = private_folder(state / "undo" / project.key)

    def entries(self, session: str = "") -> list[Entry]:
        """Oldest first. The start of a session's id is enough."""
        paths = sorted(self.folder.glob("*.json"))
        return [_load(path) for path in paths if path.stem.partition("-")[2].startswith(session)]

    def save(self, entry: Entry) -> None:
        # Python's json, because a file's name may not be UTF-8.
        write_atomically(self._path(entry), json.dumps(msgspec.to_builtins(entry)).encode(), mode=0o600)

    def forget(self, entry: Entry) -> None:
        self._path(entry).unlink(missing_ok=True)

    @contextlib.contextmanager
    def sharing(self, lock: str) -> Iterator[bool]:
        """Holds "in-use" or "writing" beside other processes, and tells whether there was none."""
        with open(self.folder / lock, "ab", opener=private_opener) as file:
            alone = try_lock(file.fileno())
            fcntl.flock(file, fcntl.LOCK_SH)
            yield alone

    def _path(self, entry: Entry) -> Path:
        return self.folder / f"{entry.time * 1e6:017.0f}-{entry.session}.json"


class Journal:
    """Keeps one run's entry. It is saved before the run can touch anything, so that a killed run can be undone.

    A child has no `history`, since it is undone with its parent's run.
    """

    def __init__(self, history: History | None, session: str, run: str, task: str) -> None:
        self.entry: Entry | None = None
        self._history = history
        self._session, self._run, self._task = session, run, task

    def open(self, now: State, start: str, earlier_start: str | None) -> None:
        """A run that is taken up stays one entry, unless something else has changed the project meanwhile."""
        own_start = None if start == now.tree else start
        self.entry = Entry(
            UNDO_VERSION, self._session, self._run, one_line(self._task, 200), time.time(), now, start=own_start
        )
        if not self._history:
            return
        last = next(reversed(self._history.entries(self._session)), None) if earlier_start else None
        if last and (last.start or last.before.tree) == earlier_start:
            last.start = None if start == last.before.tree else start
            if last.after and not last.undone and _same_tree(last.after, now):
                self.entry, last.after = last, None
            else:
                self._history.save(last)  # which keeps `start` in the store, should the new entry change nothing
        self._history.save(self.entry)

    def close(self, now: State) -> None:
        assert self.entry
        self.entry.after = now
        if not self._history:
            return
        if _same_tree(self.entry.before, now) and self.entry.before.folders == now.folders:
            self._history.forget(self.entry)
        else:
            self._history.save(self.entry)


def entries_of(state: Path, project: str, sessions: Collection[str]) -> defaultdict[str, list[Entry]]:
    """By session, from one listing and with nothing written. `project` is its key. Damaged records are left out."""
    folder, found = state / "undo" / project, defaultdict[str, list[Entry]](list)
    for name in os.listdir(folder) if folder.is_dir() else ():
        if (session := name.partition("-")[2].removesuffix(".json")) in sessions:
            with contextlib.suppress(OSError, HamesError):
                found[session].append(_load(folder / name))
    return found


def _same_tree(one: State, other: State) -> bool:
    return (one.tree, one.modes) == (other.tree, other.modes)


def _load(path: Path) -> Entry:
    try:
        document = json.loads(path.read_bytes())
        refuse_newer(str(path), document["version"], UNDO_VERSION)
        return msgspec.convert(document, Entry)
    except (ValueError, KeyError, TypeError, msgspec.ValidationError):
        raise HamesError("bad_undo", f"The undo record {path} is damaged. Delete it.") from None
