from pathlib import Path

from hames.core.errors import UsageError
from hames.core.programs import host_program
from hames.core.project import Project


def find_project(folder: Path, state: Path) -> Project:
    """Refuses what can't be snapshotted."""
    try:
        project = Project.around(folder)
    except FileNotFoundError:
        raise UsageError("not_a_project", "The current folder has been deleted. Change to one that exists.") from None
    if Path.home().resolve().is_relative_to(project.root):
        fix = "Run it inside a project's folder." if project.root == project.start else "Run `git init` here first."
        raise UsageError("not_a_project", f"The project would be all of {project.root}, too much to snapshot. {fix}")
    if not host_program("git", project.root):
        raise UsageError("git_missing", "hames snapshots the project with git, which is not on PATH. Install git.")
    if state == project.root:
        raise UsageError("bad_config", "HAMES_HOME is the project's own folder. Point it at a folder of its own.")
    return project
