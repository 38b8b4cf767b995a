"""Runs one check and records the evidence."""

import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from hames.core.brief import Check, Deadline
from hames.core.events import CheckFinished, CheckStarted, Event, Listener, Notice
from hames.core.outcome import CheckResult
from hames.workspace.changes import Changes
from hames.workspace.shell import Shell

SHELL_WORDS = set(
    "case cd command declare echo eval exec exit export false for function if pushd read set shopt source test time "  # noqa: SIM905
    "trap true type ulimit umask unset until while".split()
)


class CheckRunner:
    def __init__(
        self,
        root: Path,
        shell: Shell,
        record: Callable[[Event], None],
        show: Listener,
        deadline: Deadline,
        timeout: float,
        output_limit: int,
    ) -> None:
        self.timeout = timeout
        self._root = root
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
            self._record(Notice(f"The check `{program}` is not on PATH. If that is a slip, press Ctrl-C."))

    def run(self, check: Check, tree: str) -> CheckFinished:
        self._record(CheckStarted(check.command))
        return self._run(check, tree, self._root, {})

    def run_on_starting_tree(self, check: Check, changes: Changes) -> CheckFinished:
        from hames.workspace.scratch import copy_at, python_path

        self._record(CheckStarted(check.command, on_starting_tree=True))
        start = changes.starting_tree()
        with copy_at(self._root, changes.snapshots, start, changes.tree) as copy:
            path = python_path(self._root, copy, self._shell.environment.get("PYTHONPATH", ""))
            return self._run(check, start, copy, {"PYTHONPATH": path, "GIT_OPTIONAL_LOCKS": "0"})

    def _run(self, check: Check, tree: str, root: Path, variables: dict[str, str]) -> CheckFinished:
        started = time.monotonic()
        allowed = self._deadline.cap(self.timeout)
        with self._shell.start(check.command, root / check.folder, self._output_limit, variables) as job:
            job.wait(allowed, self._show)
            output = job.capture.text()
        if job.exit_code is None:
            self._deadline.enforce()
        seconds = round(time.monotonic() - started, 3)
        finished = CheckFinished(CheckResult(check.command, job.exit_code, tree), output, seconds)
        self._record(finished)
        return finished
