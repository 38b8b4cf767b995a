"""Decides, before a tool acts, whether it may."""

import os
import shlex
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from hames.core.globs import as_typed, matching
from hames.core.text import decode, listed, one_line
from hames.guard.commands import Command
from hames.guard.destructive import always_asks, loss_by
from hames.guard.parsing import UnparsedError, parse
from hames.guard.rules import Rules, rule_for
from hames.workspace.approvals import Approvals
from hames.workspace.grants import Grants
from hames.workspace.irreplaceable import Irreplaceable
from hames.workspace.shell import Shell

MAX_COMMAND_BYTES = 130_000  # Linux's limit for one argument
OUTSIDE_UNDO = "undo can't restore files that git ignores, or very large ones"


class RefusedError(Exception):
    """Goes back to the model as information."""


class Gate:
    """Without `irreplaceable`, nothing can be lost: the sandbox is read-only.

    `fence` says why a path of the project, though in scope, may not be changed.
    """

    def __init__(
        self,
        shell: Shell,
        rules: Rules,
        grants: Grants,
        scope: Sequence[str],
        irreplaceable: Irreplaceable | None,
        fence: Callable[[str], str | None] = lambda path: None,
    ) -> None:
        self._fence = fence
        self.grants = grants
        self.last_objection = ""  # to a file tool's change
        self._shell = shell
        self._sandbox = shell.sandbox
        self._rules = rules
        self._approvals: Approvals = grants.approvals
        self._scope = scope
        self._irreplaceable = irreplaceable

    def path(self, path: Path, name: str, write: bool) -> Path:
        """Where a file tool finds the resolved `path`, if it may."""
        self._shell.wait_until_ready()
        self.grants.refresh()
        path = Path(os.path.realpath(self._sandbox.backend.outside_path(path)))
        if (denial := self._sandbox.boundary.denial(path, write)) and not self.grants.path(path, write, denial):
            raise RefusedError(f"Refused: {name} {denial.reason}.{self._approvals.advice(denial.allow_with)}")
        if write and (objection := self._objection_to(path)):
            self.last_objection = f"{name} {objection}"
            raise RefusedError(f"Refused: {name} {objection}.")
        return path

    def allows(self, path: Path, write: bool) -> bool:
        """Asks nobody."""
        real = Path(os.path.realpath(path))
        return not self._sandbox.boundary.denial(real, write) and not (write and self._objection_to(real))

    def without_secrets(self, paths: list[str]) -> list[str]:
        """Of the project's paths."""
        self._shell.wait_until_ready()
        root, masked = self._sandbox.project.root, self._sandbox.boundary.masked
        hidden = tuple(f"{path.relative_to(root)}/" for path in masked if path.is_relative_to(root))
        return [path for path in paths if not f"{path}/".startswith(hidden)]

    def objection(self, name: str) -> str | None:
        """To changing this path, which is from the project's top."""
        if self._scope and not matching(self._scope, [name]):
            return f"is outside the scope of this run, which is {listed(as_typed(self._scope))}"
        return self._fence(name)

    def tool(self, name: str, detail: str, destructive: bool = False) -> None:
        """A tool that acts outside the sandbox is judged like a command of its name."""
        self.grants.refresh()
        command = Command([name], ".")
        if rule := self._rules.denying(command):
            raise RefusedError(f"Refused: {name} is forbidden by {rule}.")
        risk = ("is marked as destructive", name) if destructive and not self._rules.allows(command) else None
        if question := self._rules.asking(command) or risk:
            self._ask(f"Call {name}, which {question[0]}", question[1], detail)

    def confirm(self, name: str, subject: str, why: str) -> None:
        if not self._rules.approves(name):
            self._ask(f"Call {name} {subject}".strip() + f", which {why}", name)

    def replacing(self, path: Path, name: str) -> None:
        """Judged like `> FILE`."""
        if self._irreplaceable and self._irreplaceable.includes(path):
            command = Command([">", name], ".")
            if not self._rules.allows(command):
                self._ask(f"Replace {name}, though {OUTSIDE_UNDO}", rule_for(command))

    def command(self, line: str, folder: Path) -> None:
        if "\0" in line or len(os.fsencode(line)) > MAX_COMMAND_BYTES:
            raise RefusedError(f"Not run: the command holds a NUL, or is over {MAX_COMMAND_BYTES:,} bytes.")
        self.grants.refresh()
        try:
            commands = parse(line)
        except UnparsedError:
            return self._unparsed(line)
        for command in commands:
            if rule := self._rules.denying(command):
                raise RefusedError(f"Refused: `{_brief(command)}` is forbidden by {rule}. Nothing on this line ran.")
        for command in commands:
            if question := self._rules.asking(command) or self._discarding(command, folder):
                self._ask(f"Run `{_brief(command)}`, which {question[0]}", question[1], line)
        return None

    def _objection_to(self, path: Path) -> str | None:
        root = self._sandbox.project.root
        is_the_projects = path.is_relative_to(root) and not path.is_relative_to(self._sandbox.folder)
        return self.objection(str(path.relative_to(root))) if is_the_projects else None

    def _discarding(self, command: Command, folder: Path) -> tuple[str, str] | None:
        if not self._irreplaceable:
            return None
        loss = loss_by(command)
        if question := always_asks(command):
            self._irreplaceable.checkpoint()
            return None if self._rules.allows(command, loss.paths if loss else ()) else question
        if not loss:
            return None
        lost = self._irreplaceable.among(loss, os.path.join(folder, os.path.expanduser(command.folder)))
        if not lost or self._rules.allows(command, loss.paths):
            return None
        why = "your uncommitted changes to {}" if loss.back_to_git else "{}, and " + OUTSIDE_UNDO
        return f"may discard {why.format(listed(lost))}", rule_for(command, words=len(command.words))

    def _unparsed(self, line: str) -> None:
        complaint = subprocess.run([self._shell.program, "-n", "-c", line], env={}, input=b"", capture_output=True)
        if complaint.returncode:
            raise RefusedError(f"Not run: {one_line(decode(complaint.stderr), 400)}")
        if self._rules.config.deny or self._rules.config.default == "deny":
            raise RefusedError("Refused: hames can't parse this line, so its deny rules can't judge it. Simplify it.")
        if not self._rules.approves("*"):
            self._ask(f"Run `{one_line(line, 200)}`, which hames can't parse", "*", line)

    def _ask(self, what: str, rule: str, line: str = "") -> None:
        allow_with = f"--allow {shlex.quote(rule)}"
        if not self._approvals.ask(what, allow_with, line):
            advice = self._approvals.advice(allow_with)
            raise RefusedError(f"Refused, for want of approval: {what}. Nothing was done.{advice}")


def _brief(command: Command) -> str:
    return one_line(command.text, 200)
