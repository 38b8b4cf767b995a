"""The projects that hames knows of. An address names one by its key, so no address can name any other folder."""

from pathlib import Path

from hames.core.errors import UsageError
from hames.core.events import SessionStarted
from hames.core.project import Project
from hames.notebook.tasks.stats import known_projects
from hames.sessions.catalogue import ID_LENGTH, find_anywhere, readable_events
from hames.upkeep.looking import NO_PROJECT, project_at


class Projects:
    def __init__(self, folder: Path, state: Path) -> None:
        self._state = state
        self.here = None if (project := project_at(folder, state)) == NO_PROJECT else project
        self._roots: dict[Path, Path] = {}  # by folder of logs

    def all(self) -> list[Project]:
        """The console's own comes first."""
        for folder in (folder for folder in self._state.glob("sessions/*") if folder not in self._roots):
            starts = (next(readable_events(log), None) for log in folder.glob("*.jsonl"))
            if start := next((one for one in starts if isinstance(one, SessionStarted)), None):
                self._roots[folder] = Path(start.project)
        roots = {root for root in (*self._roots.values(), *known_projects(self._state)) if root.is_dir()}
        others = [Project(root, root) for root in sorted(roots) if not self.here or root != self.here.root]
        return [self.here, *others] if self.here else others

    def named(self, key: str) -> Project:
        if found := next((project for project in self.all() if project.key == key), None):
            return found
        raise UsageError("no_project", "There is no such project. Its folder may have been moved or deleted.")

    def log_of(self, session: str) -> Path | None:
        """None for another agent's session, and for one whose log was deleted."""
        try:
            return find_anywhere(self._state, session, with_children=True) if len(session) == ID_LENGTH else None
        except UsageError:
            return None


def key_of(root: str) -> str:
    return Project(Path(root), Path(root)).key
