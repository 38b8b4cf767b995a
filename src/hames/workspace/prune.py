"""Keeps the snapshot stores within the limits of [undo]."""

import contextlib
import os
import time
from pathlib import Path

from hames.config.schema import UndoConfig
from hames.core.files import alone_with, locked, remove_folder
from hames.workspace.history import Entry, History
from hames.workspace.snapshots import Snapshots

INTERVAL_SECONDS = 3600
DAY_SECONDS = 86400
PER_PROJECT = ("snapshots", "caches", "undo")


def is_due(history: History) -> bool:
    marker = history.folder / "pruned"
    if not marker.exists():
        marker.touch(0o600)
    return time.time() - marker.stat().st_mtime > INTERVAL_SECONDS


def prune(history: History, snapshots: Snapshots, limits: UndoConfig) -> int | None:
    """The bytes that the store now takes, or None if a run is using it. The latest run is always kept."""
    oldest = time.time() - limits.keep_days * DAY_SECONDS
    with alone_with(history.folder / "in-use") as alone, locked(snapshots.store / "lock"):
        if not alone:
            return None
        (history.folder / "pruned").touch(0o600)
        (snapshots.store / "index.lock").unlink(missing_ok=True)
        entries = history.entries()
        surplus = sum(entry.time < oldest for entry in entries[:-1])
        while True:
            for entry in entries[:surplus]:
                history.forget(entry)
            entries = entries[surplus:]
            size = _sweep(snapshots, entries)
            if size <= limits.max_mb * 2**20 or len(entries) <= 1:
                break
            surplus = max(1, len(entries) // 4)
    _forget_idle_projects(history.folder.parent.parent, oldest)
    return size


def _sweep(snapshots: Snapshots, entries: list[Entry]) -> int:
    """git's own prune refuses a tree whose large files were never stored."""
    trees = [state.tree for entry in entries for state in entry.states]
    needed = snapshots.objects_of([*trees, *(entry.start for entry in entries if entry.start)])
    objects = snapshots.store / "objects"
    for file in objects.glob("??/*"):
        if file.parent.name + file.name not in needed:
            file.unlink()
    snapshots.repack(needed)
    return sum(file.stat().st_blocks * 512 for file in objects.glob("*/*"))


def _forget_idle_projects(state: Path, oldest: float) -> None:
    for marker in (state / "undo").glob("*/pruned"):
        with contextlib.suppress(FileNotFoundError):
            if os.path.getmtime(marker) + INTERVAL_SECONDS < oldest:
                with alone_with(marker.with_name("in-use")) as alone:
                    if alone:
                        for kind in PER_PROJECT:
                            remove_folder(state / kind / marker.parent.name)
