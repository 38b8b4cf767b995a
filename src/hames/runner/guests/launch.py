"""Starts a guest's program for one turn, and sees that nothing of it is left afterwards."""

import os
import shlex
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path

from hames.core.deadline import Deadline
from hames.core.files import private_folder, real_opener
from hames.core.outcome import Ending
from hames.core.text import decode, last_lines
from hames.guests.install import known_version, note_version, require_version
from hames.guests.output import Output
from hames.guests.recipe import OPTIONS, Recipe, filled
from hames.workspace.gate import MAX_COMMAND_BYTES
from hames.workspace.job import Job
from hames.workspace.sandbox import Sandbox
from hames.workspace.shell import Shell

POLL_SECONDS = 0.05
VERSION_SECONDS = 60
SECONDS_TO_STOP = 2  # for a guest that has been refused, to save its session
MAX_OUTPUT_BYTES = 2**30
READ_BYTES = 8 * 2**20  # from each end of its output
KEPT_ERROR_CHARACTERS = 100_000

Watch = Callable[[], bool]  # whether the guest has shown life since last time. It may end the run


class Launch:
    def __init__(self, name: str, recipe: Recipe, program: str, sandbox: Sandbox, deadline: Deadline) -> None:
        self.output = Output("", "")
        self.exit_code: int | None = None
        self._name, self._recipe, self._program = name, recipe, program
        self.sandbox = sandbox
        self._deadline = deadline
        self._folder = private_folder(sandbox.folder / "guest")
        self._stdout, self._task_file = self._folder / "stdout", self._folder / "task.md"
        sandbox.boundary.add([self._folder], "write")

    def run(
        self,
        task: str,
        continues: bool,
        options: list[str],
        env: Mapping[str, str],
        values: Mapping[str, str],
        watch: Watch,
    ) -> None:
        """`output` is there however it ends."""
        task = task.replace("\0", "\ufffd")  # a check may print one, and no argument can hold it
        self._task_file.write_text(task, encoding="utf-8")
        if task.startswith(("-", "/", "@")):  # or it would be taken for a flag, a command or a file to attach
            task = f" {task}"
        values = {**values, "task": task, "task_file": str(self._task_file)}
        command = self._command(continues, options, values)
        variables = {name: filled(value, values) for name, value in env.items()}
        start, errors = self.sandbox.project.start, ""
        try:
            with closing(Shell(self.sandbox, self.sandbox.folder / "outputs", lambda text: None)) as shell:
                self._check_version(shell, variables)
                with shell.start(command, start, KEPT_ERROR_CHARACTERS, variables) as job:
                    try:
                        self._attend(job, watch)
                    finally:
                        errors, self.exit_code = job.capture.text(), job.exit_code
        finally:
            self.output = Output(self.sandbox.secrets.redact(self._printed()), errors)

    def _command(self, continues: bool, options: list[str], values: Mapping[str, str]) -> str:
        recipe = self._recipe
        words = recipe.resume if continues and recipe.resume else recipe.start
        words = words if OPTIONS in words else [OPTIONS, *words]
        words = [filled(one, values) for word in words for one in (options if word == OPTIONS else [word])]
        command = f"exec {shlex.join([self._program, *words])} >{shlex.quote(str(self._stdout))}"
        if len(command.encode()) > MAX_COMMAND_BYTES:
            fix = "Put the text in a file, and name it in the task."
            raise Ending("guest_failed", f"{self._name} can't be given over {MAX_COMMAND_BYTES:,} bytes. {fix}")
        return f"{command} <{shlex.quote(str(self._task_file))}" if recipe.stdin else command

    def _attend(self, job: Job, watch: Watch) -> None:
        sizes, last_sign = (0, 0), time.monotonic()
        while job.exit_code is None:
            job.wait(self._deadline.cap(POLL_SECONDS))
            try:
                is_alive = watch()
            except Ending:
                if job.exit_code is None:
                    job.wait(SECONDS_TO_STOP)
                raise
            before, sizes = sizes, (job.capture.size, _size(self._stdout))
            if is_alive or sizes != before:
                last_sign = time.monotonic()
            if sum(sizes) > MAX_OUTPUT_BYTES:
                raise Ending(
                    "guest_failed", f"{self._name} printed over {MAX_OUTPUT_BYTES >> 30} GiB, and was stopped."
                )
            if time.monotonic() > last_sign + (idle := self._recipe.idle_timeout):
                problem = f"{self._name} printed nothing and called no model for {idle:g} s, and was stopped."
                raise Ending("guest_hung", f"{problem} To wait longer, set idle_timeout in guests/{self._name}.toml.")

    def _check_version(self, shell: Shell, variables: dict[str, str]) -> None:
        """Asking takes seconds, so a program that has passed is asked again only when it changes."""
        state = self.sandbox.state
        if not self._recipe.least_version or known_version(self._name, self._recipe, self._program, state) is not None:
            return
        command = shlex.join([self._program, *self._recipe.version_arguments])
        with shell.start(command, self.sandbox.project.start, 2000, variables) as job:
            job.wait(self._deadline.cap(min(VERSION_SECONDS, self._recipe.idle_timeout)), stop=self._deadline.stop)
        self._deadline.enforce()
        if job.exit_code != 0:
            cause, how = (
                ("guest_hung", "hung") if job.exit_code is None else ("guest_failed", f"exited {job.exit_code}")
            )
            words = last_lines(job.capture.text(), 400)
            raise Ending(cause, f"{self._name} can't start: `{command}` {how}. {words}")
        require_version(self._name, self._recipe, job.capture.text())
        note_version(self._name, self._recipe, self._program, state, job.capture.text())

    def _printed(self) -> str:
        try:
            with open(self._stdout, "rb", opener=real_opener) as file:
                head = file.read(READ_BYTES) or b""
                file.seek(max(len(head), _size(self._stdout) - READ_BYTES))
                return decode(head + (file.read(READ_BYTES) or b""))
        except OSError:
            return ""


def _size(path: Path) -> int:
    try:
        return os.lstat(path).st_size
    except OSError:
        return 0
