"""Widens the sandbox in mid-session, by a person's answer or by a change to the config."""

import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path

from hames.config.hosts import REGISTRIES
from hames.config.schema import SandboxConfig
from hames.core.text import clean, listed
from hames.guard import denials
from hames.guard.boundary import Denial
from hames.workspace.approvals import Approvals
from hames.workspace.sandbox import Sandbox


class Grants:
    def __init__(
        self,
        sandbox: Sandbox,
        approvals: Approvals,
        notice: Callable[[str], None],
        refresh: Callable[[], None] = lambda: None,
    ) -> None:
        self.approvals = approvals
        self._sandbox = sandbox
        self._notice = notice
        self.refresh = refresh
        self._told: set[str] = set()

    def path(self, path: Path, write: bool, denial: Denial) -> bool:
        """Whether it has now been granted."""
        if not denial.place:
            self._tell(f"{path} {denial.reason}.", denial.allow_with)
            return False
        what = f"{'Write to' if write else 'Read'} {denial.place}, which {denial.reason}"
        if granted := self.approvals.ask(what, denial.allow_with, lasts=True):
            self._sandbox.boundary.grant(denial.place, "write" if write else "read")
        return granted

    def after(self, command: str, output: str, failed: bool, folder: Path) -> tuple[list[str], bool]:
        """What to say of the things that the sandbox kept from a command, and whether one has now been granted."""
        sandbox = self._sandbox
        if not sandbox.confines:
            return [], False
        answers: list[tuple[str, str, bool]] = []
        hosts: dict[str, list[str]] = {}
        ports = denials.refused_ports(command, output, sandbox.network.ports)
        for host, grant in sandbox.network.take_refused().items():
            if isinstance(grant, int):
                ports.append(grant)
            # Many tools phone home and don't mind failing.
            elif failed or host.partition(":")[0] in command or re.search(denials.PROXY_ERROR, output):
                hosts.setdefault(grant, []).append(host)
        for grant, names in hosts.items():
            what = f"the package registries ({listed(names)})" if grant == REGISTRIES else grant
            answers.append(self.host(grant, what))
        answers += map(self.port, dict.fromkeys(ports))
        locate = sandbox.backend.outside_path
        for path, write, denial in denials.refused_paths(command, output, failed, folder, sandbox.boundary, locate):
            name = os.path.relpath(path, folder) if path.is_relative_to(folder) else path
            answers.append((f"{name} {denial.reason}", denial.allow_with, self.path(path, write, denial)))
        advice = self.approvals.advice
        notes = [
            f"Sandbox: {what}." + (" It has now been granted: run the command again." if granted else advice(flag))
            for what, flag, granted in answers
        ]
        if failed and not notes and re.search(denials.NO_NETWORK, output):
            notes = ["Sandbox: the only way out is the proxy in $HTTPS_PROXY, to hosts that the user has granted."]
        return [clean(note) for note in notes], any(granted for _, _, granted in answers)

    def host(self, pattern: str, what: str = "") -> tuple[str, str, bool]:
        """What was refused, the flag for it, and whether it has now been granted."""
        return self._network(what or pattern, f"--allow-host {shlex.quote(pattern)}", SandboxConfig(hosts=[pattern]))

    def port(self, port: int) -> tuple[str, str, bool]:
        return self._network(f"port {port} on this machine", f"--allow-port {port}", SandboxConfig(ports=[port]))

    def _network(self, what: str, flag: str, grant: SandboxConfig) -> tuple[str, str, bool]:
        if granted := self.approvals.ask(f"Connect to {what}", flag, lasts=True):
            self._sandbox.grant(grant, self._sandbox.project.root)
        return f"a connection to {what} was refused", flag, granted

    def _tell(self, text: str, allow_with: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self._notice(f"Refused: {text} To allow it: {allow_with}" if allow_with else f"Refused: {text}")
