"""Chooses the scheduler. Its entry runs a small script of ours, which knows where hames and its state are."""

import os
import shlex
import sys
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from hames.core.errors import HamesError, UsageError, system_error
from hames.core.files import write_atomically
from hames.core.text import clean, decode, last_lines
from hames.upkeep.schedules.environment import HAMES, HOMES, homes
from hames.upkeep.schedules.schedulers.base import Scheduler
from hames.upkeep.schedules.schedulers.cron import Cron
from hames.upkeep.schedules.schedulers.launchd import Launchd
from hames.upkeep.schedules.schedulers.systemd import Systemd
from hames.upkeep.schedules.store import Store

SILENCE = timedelta(minutes=3)
MEND = "Mend that with: hames schedule install"


class SchedulerStatus(Struct, frozen=True):
    name: str | None  # systemd, cron or launchd, if our entry is installed there
    installed: bool
    last_called: datetime | None
    problem: str | None  # why jobs won't fire, and the fix
    caveat: str | None = None


class Entry:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._launcher, self._errors = store.folder / "run-due.sh", store.folder / "run-due.log"
        kinds: list[type[Scheduler]] = [Launchd] if sys.platform == "darwin" else [Systemd, Cron]
        self._schedulers = [kind(self._launcher) for kind in kinds]

    def require_plain_path(self) -> None:
        if not str(self._launcher).isprintable():
            fix = "Set HAMES_HOME to a folder with a plainer name."
            raise UsageError("bad_config", f"No scheduler can be given the path {str(self._store.state)!r}. {fix}")

    def status(self, now: datetime) -> SchedulerStatus:
        """Only reads. While calls arrive all is well, whoever makes them."""
        called, scheduler = self._store.last_call(), None
        try:
            scheduler = self._installed()
            problem = None if called and abs(now - called) < SILENCE else self._problem(scheduler, called, now)
        except HamesError as error:
            problem = error.message
        return SchedulerStatus(scheduler.name if scheduler else None, scheduler is not None, called, problem)

    def install(self, now: datetime) -> SchedulerStatus:
        self._write_launcher()
        failures = []
        for scheduler in self._candidates():
            try:
                if scheduler.is_usable():
                    scheduler.install()
                    return replace(self.status(now), caveat=scheduler.caveat())
            except (HamesError, OSError) as error:
                failures.append(str(system_error(error) if isinstance(error, OSError) else error))
        status = self.status(now)
        return replace(status, problem=" ".join([*failures, self._by_hand()])) if failures else status

    def remove(self) -> None:
        if scheduler := self._installed():
            scheduler.remove()
        for path in (self._launcher, self._errors, self._store.heartbeat):
            path.unlink(missing_ok=True)

    def _installed(self) -> Scheduler | None:
        return next((one for one in self._schedulers if one.is_installed()), None)

    def _candidates(self) -> list[Scheduler]:
        """An entry stays where it is, so that there are never two."""
        with suppress(HamesError):  # installing will report it, if it comes to that scheduler
            if installed := self._installed():
                return [installed]
        return self._schedulers

    def _write_launcher(self) -> None:
        self._errors.unlink(missing_ok=True)
        lines = [
            "# hames:launcher v1. The system's scheduler runs this each minute, and hames rewrites it.",
            "umask 077",
            f"exec >{shlex.quote(str(self._errors))} 2>&1",
            f"umask {_umask():03o}",
            f"unset {' '.join(HOMES[1:])}",
            *(f"export {name}={shlex.quote(value)}" for name, value in homes().items()),
            f"exec {shlex.join([*HAMES, 'schedule', 'run-due'])}",
        ]
        write_atomically(self._launcher, os.fsencode("\n".join(lines) + "\n"), mode=0o600)

    def _problem(self, scheduler: Scheduler | None, called: datetime | None, now: datetime) -> str | None:
        if not scheduler:
            if any(one.is_usable() for one in self._schedulers):
                return f"The system's scheduler has no entry for hames, so no job will fire. {MEND}"
            return f"This machine has no systemd user session, cron or launchd, so no job will fire. {self._by_hand()}"
        if obstacle := scheduler.obstacle():
            return f"No job will fire. {obstacle}"
        if not self._launcher.exists():
            return f"{self._launcher} is gone, so no job will fire. {MEND}"
        if now.timestamp() - self._launcher.stat().st_mtime < SILENCE.total_seconds():
            return None
        with suppress(OSError):
            if said := last_lines(decode(self._errors.read_bytes()), 300):
                return f"{scheduler.name} can't start hames: {said.rstrip('.')}. {MEND}"
        since = f"since {called:%Y-%m-%d %H:%M} UTC" if called else "yet"
        return f"{scheduler.name} has the entry, but has not called hames {since}. See its log."

    def _by_hand(self) -> str:
        command = f"/bin/sh {shlex.quote(clean(str(self._launcher)))}"
        return f"Mend that and run `hames schedule install`, or have something run this each minute: {command}"


def _umask() -> int:
    """It can be read only by setting it."""
    mask = os.umask(0o077)
    os.umask(mask)
    return mask
