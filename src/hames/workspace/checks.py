"""Runs one check and records the evidence."""

import re
import shutil
import time
from collections.abc import Callable, Collection
from pathlib import Path

from hames.core.brief import Check
from hames.core.deadline import Deadline
from hames.core.events import CheckFinished, CheckStarted, Event, Listener, Notice
from hames.core.globs import FILES, changed_under, with_files
from hames.core.outcome import CheckResult
from hames.workspace.changes import Changes
from hames.workspace.grants import Grants
from hames.workspace.shell import Shell

MAX_RUNS_AFTER_GRANTS = 5
SLOW_SECONDS = 60
CANNOT_START = (126, 127)  # the shell's codes for "not executable" and "not found"
# `python -m` exits 1 for a missing module. Any module but such a tool may be the worker's to write.
MISSING_TOOL = r"\S*python[\d.]*: No module named (pytest|tox|nox|coverage|mypy|pyright|ruff|flake8|pylint|black)"
SHELL_WORDS = set(
    "case cd command declare echo eval exec exit export false for function if pushd read set shopt source test time "  # noqa: SIM905
    "trap true type ulimit umask unset until while".split()
)


def complaint_of(check: CheckFinished) -> str:
    return check.output.strip().rpartition("\n")[2]


def cannot_start(check: CheckFinished) -> bool:
    return check.result.exit_code in CANNOT_START or bool(re.fullmatch(MISSING_TOOL, complaint_of(check)))


class CheckRunner:
    def __init__(
        self,
        shell: Shell,
        grants: Grants,
        record: Callable[[Event], None],
        show: Listener,
        deadline: Deadline,
        timeout: float,
        output_limit: int,
        changed: Callable[[], list[str]],
    ) -> None:
        self._changed = changed
        self.timeout = timeout
        self._root = shell.sandbox.project.root
        self._grants = grants
        self._shell = shell
        self._record = record
        self._show = show
        self._deadline = deadline
        self._output_limit = output_limit

    def warn_if_missing(self, check: Check) -> None:
        """Only a warning, since installing the program may be part of the task."""
        program = check.command.split()[0]
        plain = re.fullmatch(r"\w[\w.-]*", program) and program not in SHELL_WORDS
        if plain and not shutil.which(program):
            self._record(Notice(f"The check `{program}` is not on PATH. If that is a slip, stop the run."))

    def applies(self, check: Check) -> bool:
        return not check.files or self._files_for(check, self._root) is not None

    def run(self, check: Check, tree: str) -> CheckFinished:
        self._grants.refresh()
        for _ in range(MAX_RUNS_AFTER_GRANTS):
            self._record(CheckStarted(check.command))
            result, output, seconds = self._run(check, tree, self._root, {})
            notes, granted = self._grants.after(check.command, output, not result.passed, self._root / check.folder)
            finished = self._finish(result, output + "".join(f"\n[{note}]" for note in notes), seconds)
            if result.passed or not granted:
                break
        if seconds > SLOW_SECONDS and not check.goal:
            self._record(Notice(f"The check `{check.command}` took {seconds:.0f} s. Scope it with files = [GLOB]."))
        return finished

    def run_on_starting_tree(self, check: Check, changes: Changes) -> CheckFinished:
        start, changed = changes.starting_tree(), changes.since_start()
        started = CheckStarted(check.command, on_starting_tree=True)
        return self.run_in_copy(
            check, started, start, changed, lambda copy: changes.snapshots.restore(start, changed, copy)
        )

    def run_on_a_copy(self, check: Check, tree: str) -> CheckFinished:
        return self.run_in_copy(check, CheckStarted(check.command, on_a_copy=True), tree, (), lambda copy: None)

    def run_in_copy(
        self, check: Check, started: CheckStarted, tree: str, paths: Collection[str], alter: Callable[[Path], None]
    ) -> CheckFinished:
        """`alter` changes `paths` in the copy."""
        from hames.workspace.scratch import python_path, scratch_copy

        self._record(started)
        with scratch_copy(self._shell.sandbox, paths, alter) as copy:
            inherited = self._shell.environment.get("PYTHONPATH", "")
            path = python_path(self._root, copy, inherited, (self._root / "src").is_dir())
            return self._finish(*self._run(check, tree, copy, {"PYTHONPATH": path, "GIT_OPTIONAL_LOCKS": "0"}))

    def _run(self, check: Check, tree: str, root: Path, variables: dict[str, str]) -> tuple[CheckResult, str, float]:
        started = time.monotonic()
        allowed = self._deadline.cap(self.timeout)
        command = re.sub(rf"{re.escape(str(self._root))}(?![\w.-])", lambda _: str(root), check.command)
        if check.files:
            if (files := self._files_for(check, self._shell.sandbox.backend.outside_path(root))) is None:
                return CheckResult(check.command, 0, tree), "None of its files is in this tree.", 0
            command = with_files(command, files)
        with self._shell.start(command, root / check.folder, self._output_limit, variables) as job:
            job.wait(allowed, self._show, self._deadline.stop)
            output = job.capture.text()
        if job.exit_code is None:
            self._deadline.enforce()
        return CheckResult(check.command, job.exit_code, tree), output, round(time.monotonic() - started, 3)

    def _files_for(self, check: Check, root: Path) -> list[str] | None:
        """None if it has nothing to check. A deleted file is a reason to run, but can't be handed to a command."""
        changed = changed_under(check.folder, check.files, self._changed())
        present = [name for name in changed if (root / check.folder / name).exists()]
        reasons_to_run = present if FILES in check.command else changed
        return present if reasons_to_run else None

    def _finish(self, result: CheckResult, output: str, seconds: float) -> CheckFinished:
        finished = CheckFinished(result, output, seconds)
        self._record(finished)
        return finished
