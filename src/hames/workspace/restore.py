"""Takes the project from one state back to another, touching only what differs between the two."""

import contextlib
import os
import stat
from pathlib import Path
from typing import Literal

from msgspec import Struct

from hames.core.files import real_folder, write_atomically
from hames.workspace.manifest import Stamp, State, is_under, stamp_of
from hames.workspace.snapshots import Snapshots

BLOBS_AT_ONCE = 50


class Item(Struct, frozen=True):
    kind: Literal["file", "link", "folder", "outside"]
    content: str | Stamp = ""
    mode: int = 0


class Restoration:
    """A plan: nothing is changed until `apply`."""

    def __init__(
        self, snapshots: Snapshots, source: State, target: State, now: State, only: list[str] | None = None
    ) -> None:
        self.steps: dict[str, Item | None] = {}
        self.conflicts: list[str] = []  # changed again since `source`
        self.left: dict[str, str] = {}  # out of reach, and why
        self._snapshots = snapshots
        self._root = snapshots.root
        self._source, self._target, self._now = source, target, now
        self._had, self._wanted, self._present = (_items(snapshots, state) for state in (source, target, now))
        self._missing = snapshots.not_stored(target.tree)
        self._too_large = snapshots.not_stored(now.tree)
        self._outside_stamps = set(target.outside.values())
        self._paths_by_stamp: dict[str | Stamp, str] = {stamp: path for path, stamp in now.outside.items()}
        for path in sorted({*self._had, *self._wanted} if only is None else only):
            wanted = self._wanted.get(path)
            if wanted != self._had.get(path) and wanted != self._present.get(path):
                self._plan(path)
        for path in list(self.steps):
            self._look_for_obstacles(path)
        self._keep_occupied_folders()
        self.conflicts = sorted(set(self.conflicts))

    def action(self, path: str) -> str:
        if self.steps[path] is None:
            return "remove"
        return "restore" if path in self._present else "recreate"

    def is_folder(self, path: str) -> bool:
        item = self.steps[path] or self._present.get(path)
        return bool(item and item.kind == "folder")

    def patch(self) -> str:
        changed = self._snapshots.changed(self._now.tree, self._target.tree)
        return self._snapshots.patch(self._now.tree, self._target.tree, [one for one in changed if one in self.steps])

    def apply(self) -> None:
        """Each file is replaced atomically, so after an interruption the same command can finish the job."""
        paths = sorted(self.steps, key=lambda path: path.split("/"))
        modes = self._open_folders()
        for path in reversed(paths):
            self._clear(path)
        for start in range(0, len(paths), BLOBS_AT_ONCE):
            items = {path: item for path in paths[start : start + BLOBS_AT_ONCE] if (item := self.steps[path])}
            contents = self._snapshots.contents(str(item.content) for item in items.values() if item.content)
            for path, item in items.items():
                self._put(self._root / path, item, contents)
        modes |= {path: item.mode for path, item in self.steps.items() if item and item.kind == "folder"}
        for path in sorted(modes, reverse=True):
            if (self._root / path).resolve() == self._root / path and (self._root / path).is_dir():
                (self._root / path).chmod(modes[path])

    def _plan(self, path: str) -> None:
        had, wanted, present = self._had.get(path), self._wanted.get(path), self._present.get(path)
        if (wanted or had or Item("outside")).kind == "outside":
            self.left[path] = "is ignored by git" + ("" if present else self._whereabouts(wanted))
        elif path in self._missing or path in self._too_large:
            self.left[path] = "was too large to store"
        elif wanted is None and self._was_outside(path):
            self.left[path] = "may have been an ignored file, of which there is no other copy"
        elif not (had is None and wanted and wanted.kind == "folder" and is_under(path, self._source.unseen)):
            self.steps[path] = wanted
            both_folders = had and present and had.kind == present.kind == "folder"
            if present != had and not (both_folders and wanted is None):
                self.conflicts.append(path)

    def _whereabouts(self, lost: Item | None) -> str:
        moved = self._paths_by_stamp.get(lost.content) if lost else None
        return f", and is now at {moved}" if moved else ", and is gone"

    def _keep_occupied_folders(self) -> None:
        removed = {path for path, item in self.steps.items() if item is None}
        staying = {path.rpartition("/")[0] for path in (*self._present, *self._now.unseen) if path not in self.steps}
        for folder in removed & {str(above) for path in staying for above in (Path(path), *Path(path).parents)}:
            self.left[folder] = "still holds files that are not undone"
            del self.steps[folder]

    def _was_outside(self, path: str) -> bool:
        if is_under(path, self._target.unseen):
            return True
        return stamp_of(os.lstat(self._root / path)) in self._outside_stamps

    def _look_for_obstacles(self, path: str) -> None:
        """Something that the plan doesn't cover, and that is where a restored file or its folder belongs."""
        if not (wanted := self.steps[path]):
            return
        above = (str(folder) for folder in Path(path).parents)
        obstacles = [one for one in above if one not in self.steps and self._present.get(one, _FOLDER).kind != "folder"]
        if wanted.kind != "folder" and self._present.get(path, wanted).kind == "folder":
            inside = (one for one in (*self._present, *self._now.unseen) if one.startswith(f"{path}/"))
            obstacles += [one for one in inside if one not in self.steps]
        if obstacles:
            self.conflicts += [one for one in obstacles if one not in self.left]
            self.left[path] = f"has {obstacles[0]} in its way"
            del self.steps[path]

    def _open_folders(self) -> dict[str, int]:
        """Makes read-only folders writable, and returns the modes to give back."""
        touched = {str(folder) for path in self.steps for folder in (Path(path), *Path(path).parents)}
        closed = {path: mode for path, mode in self._now.folders.items() if path in touched and mode & 0o700 != 0o700}
        for path in sorted(closed):
            (self._root / path).chmod(closed[path] | 0o700)
        return closed

    def _clear(self, path: str) -> None:
        wanted, file = self.steps[path], self._root / path
        with contextlib.suppress(FileNotFoundError, NotADirectoryError), real_folder(file.parent) as folder:
            mode = os.lstat(file.name, dir_fd=folder).st_mode
            if not stat.S_ISDIR(mode):
                if not (wanted and wanted.kind == "file" and stat.S_ISREG(mode)):
                    os.unlink(file.name, dir_fd=folder)
            elif not (wanted and wanted.kind == "folder") and not os.listdir(file):
                os.rmdir(file.name, dir_fd=folder)

    def _put(self, file: Path, item: Item, contents: dict[str, bytes]) -> None:
        with real_folder(file if item.kind == "folder" else file.parent, create=True) as folder:
            if item.kind == "link":
                os.symlink(os.fsdecode(contents[str(item.content)]), file.name, dir_fd=folder)
            elif item.kind == "file":
                write_atomically(file, contents[str(item.content)], item.mode)


_FOLDER = Item("folder")


def _items(snapshots: Snapshots, state: State) -> dict[str, Item]:
    items = {path: Item("folder", mode=mode) for path, mode in state.folders.items()}
    items |= {path: Item("outside", stamp) for path, stamp in state.outside.items()}
    for path, (mode, blob) in snapshots.entries(state.tree).items():
        exact = state.modes.get(path, int(mode[3:], 8))
        items[path] = Item("link", blob) if mode == "120000" else Item("file", blob, exact)
    return items
