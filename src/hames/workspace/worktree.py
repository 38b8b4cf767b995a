"""A git worktree of a run's own, so that it can't get in another's way."""

import contextlib
import os
from pathlib import Path

from hames.core.errors import UsageError
from hames.core.files import private_folder
from hames.core.project import Project, is_repository
from hames.workspace.git import Git, GitError
from hames.workspace.tree import EXCLUDES


class Worktree:
    def __init__(self, origin: Project, state: Path) -> None:
        if not is_repository(origin.root):
            raise UsageError("bad_usage", "--worktree needs a git repository. Run `git init`, and commit.")
        name = os.urandom(4).hex()
        self.branch = f"hames/{name}"
        self.origin = origin
        self._git = Git(origin.root)
        root = private_folder(state / "worktrees") / name
        try:
            self.leaves_work_behind = bool(
                self._git(origin.root, "--no-optional-locks", "status", "--porcelain", "--ignore-submodules")
            )
            self._git(origin.root, "worktree", "add", "--quiet", "-b", self.branch, root, "HEAD")
        except GitError as error:
            raise UsageError(
                "bad_usage", f"--worktree needs a commit to start from. git says: {error.problem}"
            ) from None
        start = root / origin.start.relative_to(origin.root)
        start.mkdir(parents=True, exist_ok=True)
        self.project = Project(root, start)

    def remove_if_unused(self) -> None:
        """git refuses both steps if there is work to lose, unless it is in ignored files."""
        with contextlib.suppress(GitError, FileNotFoundError):
            has_new_files = self._git(self.project.root, "ls-files", "--others", *EXCLUDES)
            if not has_new_files and not self._git(self.origin.root, "rev-list", "-1", f"HEAD..{self.branch}"):
                self._git(self.origin.root, "worktree", "remove", self.project.root)
                self._git(self.origin.root, "branch", "--quiet", "--delete", self.branch)
