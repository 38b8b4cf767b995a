"""Whether the checks pass only because the run changed the tests, or what runs them."""

import difflib
from pathlib import Path

from hames.core.brief import Brief, Check
from hames.core.events import CheckStarted
from hames.core.files import real_folder, remove_folder, write_atomically
from hames.core.text import clean, decode
from hames.workspace import test_files
from hames.workspace.changes import Changes
from hames.workspace.checks import CheckRunner


class ChangedTests:
    def __init__(self, brief: Brief, changes: Changes) -> None:
        self.originals: dict[str, bytes | None] = {}
        self.unknown: list[str] = []  # changed, and there is no copy of how they were
        self._changes = changes
        self._current: dict[str, bytes | None] = {}
        self._modes: dict[str, int] = {}
        self._added: list[str] = []
        commands = [check.command for check in brief.checks]
        self._compare([path for path in changes.since_start() if test_files.may_matter(path, commands)], commands)
        self._look_among_ignored_files()

    @property
    def paths(self) -> list[str]:
        return sorted([*self.originals, *self.unknown])

    def patch(self) -> str:
        lines: list[str] = []
        for path in self.paths:
            old, new = (decode(side.get(path) or b"").splitlines() for side in (self.originals, self._current))
            diff = difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm="")
            lines += list(diff) or [f"{path} changed, and can't be shown"]
        return clean("\n".join(lines) + "\n")

    def passes_without_them(self, check: Check, runner: CheckRunner) -> bool:
        """A new test may need the new helpers, so a failure is tried again with the new tests left out."""
        if self.unknown:
            return False
        without_new = self.originals | dict.fromkeys(self._added)
        attempts = [self.originals, without_new] if self._added else [self.originals]
        return any(self._passes(check, runner, files) for files in attempts)

    def _passes(self, check: Check, runner: CheckRunner, files: dict[str, bytes | None]) -> bool:
        def alter(copy: Path) -> None:
            for path, content in files.items():
                _put(copy, path, content, self._modes.get(path))

        started = CheckStarted(check.command, with_original_tests=True)
        return runner.run_in_copy(check, started, "", files, alter).result.passed

    def _compare(self, paths: list[str], commands: list[str]) -> None:
        if not paths:
            return
        snapshots = self._changes.snapshots
        before, after = (snapshots.entries(tree) for tree in (self._changes.starting_tree(), self._changes.tree))
        blobs = snapshots.contents(side[path][1] for side in (before, after) for path in paths if path in side)
        for path in paths:
            old, new = (blobs.get(side[path][1], b"") if path in side else None for side in (before, after))
            original = test_files.as_it_was(path, old, new, commands)
            if path in before and (before[path][1] not in blobs or before[path][0] == "120000"):
                self.unknown.append(path)
            elif original != new:
                self.originals[path], self._current[path] = original, new
                self._modes[path] = int(before[path][0][3:], 8) if path in before else 0o644
            elif old is None and test_files.is_new_test(path, commands):
                self._added.append(path)

    def _look_among_ignored_files(self) -> None:
        assert self._changes.journal.entry
        before, now = self._changes.journal.entry.before.outside, self._changes.snapshots.latest_state().outside
        for path, stamp in now.items():
            if before.get(path) != stamp and test_files.is_runner_config(path):
                if path in before:
                    self.unknown.append(path)
                else:
                    self.originals[path] = None


def _put(copy: Path, path: str, content: bytes | None, mode: int | None) -> None:
    """Whatever the run left in the way goes, and no link is followed."""
    file = copy / path
    for place in reversed([place for place in (file, *file.parents) if copy in place.parents]):
        if place.is_symlink() or place.is_file():
            place.unlink()
    if content is not None:
        remove_folder(file)
        with real_folder(file.parent, create=True):
            write_atomically(file, content, mode)
