"""Undo and redo: which run, and whether it is safe."""

import time

from hames.core.errors import HamesError, UsageError
from hames.core.files import alone_with
from hames.core.text import listed
from hames.workspace.history import Entry, History, Undone
from hames.workspace.restore import Restoration
from hames.workspace.snapshots import Snapshots


class Reversal:
    """Of the last run that has not been undone, or with `redo`, of the last undo."""

    def __init__(self, history: History, snapshots: Snapshots, session: str, redo: bool) -> None:
        self.entry = entry = _choose(history, session, redo)
        self._history = history
        before = [one for one in history.entries(entry.session) if one.time < entry.time]
        self.follows_a_kill = bool(before) and not before[-1].after and not redo
        starts = [one.start or one.before.tree for one in before[-1:] if not one.undone]
        self.follows_unfinished_work = entry.start in starts and not redo
        self._redo = redo
        for state in entry.states:
            if not snapshots.has(state.tree):
                raise HamesError("snapshot_missing", f"The run's snapshots are gone from {snapshots.store}.")
            snapshots.follow(state.tree)
        snapshots.take()
        self._now = snapshots.latest_state()
        if entry.undone:
            self.plan = Restoration(snapshots, entry.before, entry.undone.found, self._now, only=entry.undone.paths)
        else:
            self.plan = Restoration(snapshots, entry.after or self._now, entry.before, self._now)

    def carry_out(self, force: bool) -> None:
        entry = self.entry
        if self.plan.conflicts and not force:
            if self._redo:
                since, fix = "the undo", "Move your version aside."
            else:
                since, fix = "the run", "--force undoes it anyway, and --redo then brings it back."
            problem = f"{listed(self.plan.conflicts)} changed after {since}, so nothing was touched."
            raise HamesError("undo_conflict", f"{problem} {fix}")
        if not entry.after and not force:
            problem = "The run was killed before its last snapshot, so its changes can't be told from later ones."
            raise HamesError("undo_conflict", f"{problem} See --dry-run, then use --force.")
        entry.after = entry.after or self._now
        self.plan.apply()
        entry.undone = None if self._redo else Undone(time.time(), self._now, list(self.plan.steps))
        self._history.save(entry)


def reverse(
    history: History, snapshots: Snapshots, session: str, redo: bool, force: bool, preview: bool
) -> tuple[Reversal, str | None]:
    """With the patch, for a preview."""
    with history.sharing("in-use"), alone_with(history.folder / "writing") as alone:
        if not alone:
            raise HamesError("project_busy", "A run is writing in this project. Undo when it has ended.")
        reversal = Reversal(history, snapshots, session, redo)
        if not preview:
            reversal.carry_out(force)
        return reversal, reversal.plan.patch() if preview else None


def _choose(history: History, session: str, redo: bool) -> Entry:
    entries = history.entries(session.strip().lower())
    whose = f"of session '{session}'" if session else "in this project"
    if not entries:
        fix = "See hames undo --list. A --worktree run is undone in its own folder."
        raise HamesError("nothing_to_undo", f"No run {whose} has changed anything. {fix}")
    if session and len({entry.session for entry in entries}) > 1:
        raise UsageError("ambiguous_session", f"'{session}' starts several session ids. Give more of it.")
    if redo:
        undone = [entry for entry in entries if entry.undone]
        if not undone:
            raise HamesError("nothing_to_undo", "No run is undone, so there is nothing to redo.")
        return max(undone, key=lambda entry: entry.undone.time if entry.undone else 0)
    standing = [entry for entry in entries if not entry.undone]
    if not standing:
        raise HamesError("nothing_to_undo", f"Every run {whose} is undone already. --redo takes that back.")
    return standing[-1]
