"""The jobs on disk. Each has a folder: job.json, progress.json, its lock and its reports."""

import re
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from hames.core.errors import HamesError, UsageError
from hames.core.files import locked, private_folder, remove_folder, write_atomically
from hames.core.stored import decode_stored
from hames.core.text import suggestion
from hames.upkeep.schedules import lock
from hames.upkeep.schedules.job import NAME, VERSION, Job, Progress, job_name

KEPT_REPORTS = 50
DAMAGE = (msgspec.DecodeError, ValueError, RecursionError)
Stored = TypeVar("Stored", Job, Progress)


class Store:
    def __init__(self, state: Path) -> None:
        self.state = state
        self.folder = state / "schedules"
        self.cost_report = state / "cost-report.txt"
        self.heartbeat = self.folder / "last.call"

    def names(self) -> list[str]:
        return sorted(path.parent.name for path in self.folder.glob("*/job.json") if NAME.fullmatch(path.parent.name))

    def find(self, typed: str) -> str:
        if (name := job_name(typed)) not in (names := self.names()):
            hint = suggestion(name, names)
            raise HamesError("no_job", f"There is no job '{name}'.{hint} See: hames schedule list")
        return name

    def changing(self) -> AbstractContextManager[object]:
        """Held for a moment by whoever adds, removes or claims a job."""
        return locked(private_folder(self.folder) / "changes.lock")

    def lock_file(self, name: str) -> Path:
        return self.folder / name / "running.lock"

    def job(self, name: str) -> Job:
        path = self.folder / name / "job.json"
        try:
            job = replace(_read(path, Job), name=name)
            job.timetable.next_after(job.added)
        except (*DAMAGE, UsageError) as error:
            if isinstance(error, UsageError) and error.code == "newer_format":
                raise
            fix = f"Add the job again with --replace, or: hames schedule remove {name}"
            raise HamesError("damaged_job", f"{path} is damaged ({str(error).rstrip('.')}). {fix}") from None
        return job

    def progress(self, job: Job) -> Progress:
        """A damaged file still tells when it was written, and so what has been served."""
        path = self.folder / job.name / "progress.json"
        try:
            return _read(path, Progress)
        except FileNotFoundError:
            return Progress(served_until=job.added)
        except DAMAGE:
            return Progress(served_until=datetime.fromtimestamp(path.stat().st_mtime, UTC))

    def progress_damage(self, name: str) -> str | None:
        path = self.folder / name / "progress.json"
        try:
            with suppress(FileNotFoundError):
                _read(path, Progress)
        except DAMAGE:
            return f"{path} is damaged, so how it last ended is lost. Its next firing writes that file afresh."
        return None

    def save(self, name: str, record: Job | Progress) -> None:
        path = private_folder(self.folder / name) / ("job.json" if isinstance(record, Job) else "progress.json")
        write_atomically(path, msgspec.json.format(msgspec.json.encode(record)) + b"\n", mode=0o600)

    def remove(self, name: str) -> bool:
        """Whether it is still running. If so it keeps its folder, and so its lock, until it ends."""
        if is_running := lock.is_held(self.lock_file(name)):
            (self.folder / name / "job.json").unlink()
        else:
            remove_folder(self.folder / name)
        return is_running

    def new_report(self, name: str) -> Path:
        """Numbered, since a clock can go back. The oldest make room."""
        folder = self.folder / name
        numbers = sorted(
            int(found[1]) for path in folder.iterdir() if (found := re.fullmatch(r"report-(\d+)\.txt", path.name))
        )
        for number in numbers[: 1 - KEPT_REPORTS]:
            (folder / f"report-{number}.txt").unlink(missing_ok=True)
        return folder / f"report-{max(numbers, default=0) + 1}.txt"

    def last_call(self) -> datetime | None:
        with suppress(OSError):
            return datetime.fromtimestamp(self.heartbeat.stat().st_mtime, UTC)
        return None


def _read(path: Path, kind: type[Stored]) -> Stored:
    return decode_stored(path.read_bytes(), kind, path, VERSION)
