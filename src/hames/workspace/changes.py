"""What a run has changed so far."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from hames.core.background import WHILE_THE_MODEL_THINKS, Background
from hames.core.events import Event, Notice, TreeSaved
from hames.core.text import listed
from hames.workspace.history import Journal
from hames.workspace.manifest import State, changed_outside
from hames.workspace.snapshots import Snapshots
from hames.workspace.tree import is_rebuilt

PATIENCE_SECONDS = 2


class Earlier(NamedTuple):
    """The trees of the work that a run takes up. One that was killed has no `end`."""

    start: str
    end: str | None


class Changes:
    """Snapshots around the checks tell the worker's changes from whatever the checks themselves leave behind.

    A child works beside others, so it sees only the paths that are `its_own`.
    """

    def __init__(
        self,
        snapshots: Snapshots,
        record: Callable[[Event], None],
        earlier: Earlier | None,
        journal: Journal,
        its_own: Callable[[str], bool] = lambda path: True,
    ) -> None:
        self._its_own = its_own
        self.snapshots = snapshots
        self.journal = journal
        self.tree = ""  # as last seen
        self.paths: list[str] = []
        self.made_by_checks: set[str] = set()
        self._record = record
        self._start = ""
        self._found = ""  # the tree as this run found it, which holds the work that it takes up
        self._edited_since: list[str] = []  # since that work ended
        self._touched: set[str] = set()
        self._written: set[Path] = set()
        self._starting = Background(lambda: self._take_first(earlier), WHILE_THE_MODEL_THINKS)

    def begin(self) -> None:
        self._starting.start()

    def starting_tree(self) -> str:
        """Waits for the first snapshot. Nothing may touch the project before this has returned."""
        if not self._start:
            if not self._starting.wait(PATIENCE_SECONDS):
                self._record(Notice("Taking a snapshot of the project. Only the first one is slow."))
            self._start = self.tree = self._starting.result()
            self._record(TreeSaved("start", self._start))
            if unreadable := sorted(self.snapshots.unreadable):
                self._record(Notice(f"Unreadable, so left out of the tree: {listed(unreadable)}"))
        return self._start

    def users_files(self) -> dict[str, tuple[str, str]]:
        """The mode and hash of each, as the user last had it."""
        files = self.snapshots.entries(self.starting_tree())
        found = self.snapshots.entries(self._found) if self._edited_since else {}
        return files | {path: found[path] for path in self._edited_since if path in found}

    def note_write(self, path: Path) -> None:
        self._written.add(path)

    @property
    def ignored_writes(self) -> list[str]:
        """Files of the project that a file tool changed, and that no snapshot holds."""
        return self.snapshots.outside_the_tree(self._written)

    def ignored_changes(self, now: State) -> list[str]:
        """Whatever made them. A tool's output counts only if it is gone, since every build rewrites it."""
        assert self.journal.entry
        changed = filter(self._its_own, changed_outside(self.journal.entry.before, now))
        seen = (path for path in changed if not self.snapshots.holds(path))
        return sorted({*self.ignored_writes, *(one for one in seen if not is_rebuilt(one) or one not in now.outside)})

    def update(self, moment: Literal["checkpoint", "claim", "checked", "end"]) -> None:
        start, before = self.starting_tree(), self.tree
        self.tree = self.snapshots.take()
        self._record(TreeSaved(moment, self.tree))
        if self.tree != before:
            since_start = self._between(start, self.tree)
            self._touched.update(since_start if before == start else self._between(before, self.tree))
            self.paths = [path for path in since_start if path in self._touched]

    def absorb_checks(self) -> bool:
        """Whether a file that the checks ran on is no longer what it was."""
        before, self.tree = self.tree, self.snapshots.take()
        if self.tree == before:
            return False
        if not (moved := self._between(before, self.tree)):
            return False
        self.paths = [path for path in self._between(self._start, self.tree) if path in self._touched]
        self._record(TreeSaved("checked", self.tree))
        self._record(Notice(f"Changed while the checks ran: {listed(moved)}"))
        new = set(moved).difference(self.snapshots.files(before))
        self.made_by_checks |= new
        return len(new) < len(moved)

    def since_start(self) -> list[str]:
        """Whatever changed them, the checks included."""
        return self._between(self._start, self.tree)

    def can_rebuild_start(self) -> bool:
        return not self.ignored_writes and self.snapshots.not_stored(self._start).isdisjoint(self.since_start())

    def patch(self) -> str:
        return self.snapshots.patch(self._start, self.tree, self.paths)

    def _between(self, before: str, after: str) -> list[str]:
        return list(filter(self._its_own, self.snapshots.changed(before, after)))

    def _take_first(self, earlier: Earlier | None) -> str:
        """What was edited between two runs is the user's, so it joins the starting tree."""
        snapshots = self.snapshots
        if earlier and not snapshots.has(earlier.start):
            earlier = None
        if earlier:
            snapshots.follow(earlier.start)
        start = self._found = snapshots.take()
        if earlier:
            end = earlier.end if earlier.end and snapshots.has(earlier.end) else None
            self._edited_since = snapshots.changed(end or earlier.start, self._found)
            start = earlier.start
            if end and self._edited_since:
                start = snapshots.mixed(self._found, earlier.start, snapshots.changed(earlier.start, end))
        self.journal.open(snapshots.latest_state(), start, earlier.start if earlier else None)
        return start
