"""Which tasks' checks the user has agreed to run: those that they wrote here, and those shown by `hames trust`."""

from collections.abc import Iterable
from pathlib import Path

from hames.config.standing import Standing
from hames.core.project import Project
from hames.guard.git_layout import worktrees
from hames.notebook.tasks.task import Task


class TrustedChecks:
    """All worktrees of a repository share them. A clone has its own."""

    def __init__(self, state: Path, project: Project) -> None:
        main = [*worktrees(project.root), project.root][0]
        self._record = Standing(state, Project(main, main), "checks")

    def lacking(self, tasks: Iterable[Task]) -> dict[str, list[str]]:
        """By task."""
        trusted = set(self._record.flags())
        checks = ((task.id, terms.checks) for task in tasks if (terms := task.terms))
        return {id: found for id, commands in checks if (found := [one for one in commands if one not in trusted])}

    def add(self, commands: Iterable[str]) -> None:
        self._record.keep(*commands)

    def revoke(self) -> None:
        self._record.revoke()
