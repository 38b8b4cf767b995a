"""A timer and a service for the user's systemd."""

import os
import pwd
import string
from contextlib import suppress
from pathlib import Path

from hames.core.errors import HamesError
from hames.upkeep.schedules.schedulers.base import Scheduler, ask, program, put, tell

SERVICE = """[Unit]
Description=Start the hames jobs that are due

[Service]
Type=oneshot
ExecStart=/bin/sh "{launcher}"
# Jobs outlive the call that starts them.
KillMode=process
LogLevelMax=notice
"""
TIMER = """[Unit]
Description=Look for hames jobs each minute

[Timer]
OnCalendar=*-*-* *:*:00 UTC
AccuracySec=5s

[Install]
WantedBy=timers.target
"""
PLAIN = (string.ascii_letters + string.digits + "/._- ").encode()


class Systemd(Scheduler):
    name = "systemd"

    def unit(self, kind: str) -> Path:
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        return config / "systemd" / "user" / f"{self.label}.{kind}"

    def is_usable(self) -> bool:
        return bool(program("systemctl")) and ask("systemctl", "--user", "show-environment").returncode == 0

    def is_installed(self) -> bool:
        return self.unit("timer").exists()

    def install(self) -> None:
        was_installed = self.is_installed()
        put(self.unit("service"), SERVICE.format(launcher="".join(map(_escaped, os.fsencode(self.launcher)))).encode())
        put(self.unit("timer"), TIMER.encode())
        try:
            tell("systemctl", "--user", "daemon-reload")
            tell("systemctl", "--user", "enable", "--now", self.unit("timer").name)
        except HamesError:
            if not was_installed:
                self.remove()
            raise

    def remove(self) -> None:
        """The files go even where the user's systemd can't be reached, as after su."""
        timer = self.unit("timer")
        with suppress(HamesError):
            tell("systemctl", "--user", "disable", "--now", timer.name)
        for path in (timer, self.unit("service"), timer.parent / "timers.target.wants" / timer.name):
            path.unlink(missing_ok=True)
        with suppress(HamesError):
            tell("systemctl", "--user", "daemon-reload")

    def obstacle(self) -> str | None:
        timer = self.unit("timer").name
        if ask("systemctl", "--user", "is-active", timer).returncode == 0:
            return None
        return f"The timer is not active. Start it with: systemctl --user enable --now {timer}"

    def caveat(self) -> str | None:
        with suppress(KeyError):
            if os.path.exists(f"/var/lib/systemd/linger/{pwd.getpwuid(os.getuid()).pw_name}"):
                return None
        return "systemd runs your timers only while you are logged in. To lift that: loginctl enable-linger"


def _escaped(byte: int) -> str:
    character = chr(byte)
    if character in "%$":
        return character * 2
    return character if byte in PLAIN else f"\\x{byte:02x}"
