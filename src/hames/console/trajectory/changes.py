"""What a run changed on disk, from the snapshots."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from hames.console.trajectory.reading import Trajectory
from hames.core import events
from hames.core.errors import UsageError
from hames.core.outcome import Ending
from hames.core.project import Project
from hames.notebook.redaction import known_secrets
from hames.upkeep.looking import policy_at
from hames.workspace.snapshots import Snapshots


class RunChanges(Struct, frozen=True):
    snapshots: Snapshots
    state: Path
    before: str
    after: str

    def paths(self) -> list[str]:
        return self.snapshots.changed(self.before, self.after)

    def patch(self) -> str:
        root = self.snapshots.root
        secrets = known_secrets(root, policy_at(root, self.state).layers.config)
        return secrets.redact(self.snapshots.patch(self.before, self.after, self.paths()))

    def kept(self) -> list[str]:
        """The changed files that were there at the end."""
        return sorted({*self.paths()}.intersection(self.snapshots.files(self.after)))

    def read(self, path: str) -> bytes:
        _, digest = self.snapshots.entries(self.after)[path]
        if (data := self.snapshots.contents([digest]).get(digest)) is None:
            raise UsageError("no_file", f"{path} was too large to keep.")
        return data


@contextlib.contextmanager
def changes_of(trajectory: Trajectory, number: int, state: Path) -> Iterator[RunChanges]:
    """Of the run that ends at this record."""
    earlier = (row.event for row in reversed(trajectory.rows[:number]))
    trees = []
    for event in (event for event in earlier if isinstance(event, events.TreeSaved)):
        trees.append(event.tree)
        if event.moment == "start":
            break
    root = Path(trajectory.start.project if trajectory.start else "")
    gone = UsageError("no_file", "Its changes can't be shown: the snapshots were pruned, or the project is gone.")
    if not trees or not root.is_absolute() or not root.is_dir():
        raise gone
    try:
        yield RunChanges(Snapshots(Project(root, root), state), state, trees[-1], trees[0])
    except Ending:
        raise gone from None
