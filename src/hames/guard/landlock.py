"""The fallback on Linux. Landlock can only allow a folder whole, so nothing inside the project can be held back."""

import json
import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from hames.core.programs import bare_python
from hames.guard.backend import Backend

SCRIPT = Path(__file__).with_name("landlock_exec.py")
DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")


class Landlock(Backend):
    name = "landlock"
    caveat = (
        "The sandbox is Landlock, which is weaker: commands can read the project's secret files, change git's hooks "
        "and the policy files, and on most kernels use your Unix sockets. The full one is bubblewrap."
    )

    def wrap(self, command: list[str], ports: Collection[int]) -> list[str]:
        self._applied = self._rules()
        return [*bare_python(SCRIPT), json.dumps([self._applied, sorted(ports)]), *command]

    def update(self, namespace: Callable[[], int | None]) -> bool:
        return self._rules() == self._applied

    def _rules(self) -> list[tuple[str, str]]:
        zones = self._boundary.mounts()
        hidden = [path for path, access in zones.items() if access == "hidden"]
        rules = [("/proc", "read"), *((f"/dev/{name}", "write") for name in DEVICES)]
        for path, access in zones.items():
            if access == "write" or path == self._boundary.root:
                rules.append((str(path), access))
            elif access == "read":
                rules += _around(path, hidden)
        return rules


def _around(path: Path, hidden: list[Path]) -> Iterator[tuple[str, str]]:
    """A folder that holds something hidden is allowed entry by entry."""
    if not any(secret.is_relative_to(path) for secret in hidden):
        yield str(path), "read"
    elif path not in hidden and os.access(path, os.R_OK):
        yield str(path), "list"
        for entry in path.iterdir():
            if not entry.is_symlink():
                yield from _around(entry, hidden)
