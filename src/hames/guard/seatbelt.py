"""The sandbox on macOS. A later rule wins, so the boundary's zones go in as they are, parents first."""

from collections.abc import Collection
from pathlib import Path

from hames.guard.backend import Backend

BASE = Path(__file__).with_name("seatbelt.sb")
RULES = {
    "write": "(allow file-read* file-write* {0})\n(allow network* (local unix-socket {0}) (remote unix-socket {0}))",
    "read": "(allow file-read* {0})\n(deny file-write* {0})",
    "hidden": "(deny file-read-data file-write* {0})",
}


class Seatbelt(Backend):
    name = "seatbelt"
    caveat = None

    def wrap(self, command: list[str], ports: Collection[int]) -> list[str]:
        """Paths are passed as parameters, so that no name can be read as part of the profile."""
        profile, parameters = [BASE.read_text(encoding="utf-8")], []
        for number, (path, access) in enumerate(self._boundary.mounts().items()):
            parameters += ["-D", f"P{number}={path}"]
            profile.append(RULES[access].format(f'(subpath (param "P{number}"))'))
            profile.append(f'(deny file-write-unlink (literal (param "P{number}")))')  # which also stops a rename
        for port in sorted(ports):
            profile.append(f'(allow network-bind network-inbound (local ip "localhost:{port}"))')
            profile.append(f'(allow network-outbound (remote ip "localhost:{port}"))')
        return [self._program, "-p", "\n".join(profile), *parameters, *command]
