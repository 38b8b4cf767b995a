"""How the schedules stand. This only reads: it creates no file and takes no lock."""

from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice, takewhile
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from hames.core.errors import HamesError, system_error
from hames.upkeep.schedules import lock
from hames.upkeep.schedules.firing import as_killed
from hames.upkeep.schedules.job import BriefWork, Firing, Job, Progress
from hames.upkeep.schedules.readiness import obstacle
from hames.upkeep.schedules.schedulers.entry import Entry, SchedulerStatus
from hames.upkeep.schedules.store import Store

GRACE = timedelta(minutes=2)  # run-due comes once a minute, and not on the dot
MOST_MISSED = 1000

CANNOT_START = "It can't start. "


class JobStatus(Struct, frozen=True):
    """With a `problem` the job can't fire, and only its name is known."""

    name: str
    problem: str | None = None
    summary: str | None = None
    cron: str | None = None
    zone: str | None = None
    folder: str | None = None
    max_usd: float | None = None  # None for upkeep, which calls no model
    max_seconds: float | None = None
    running: Firing | None = None
    last: Firing | None = None
    missed_since: datetime | None = None  # the first time at which it should have fired, and didn't
    missed: int = 0  # how many such times, up to MOST_MISSED
    next: datetime | None = None
    worktrees: list[str] = field(default_factory=list)  # that its firings left, and that are still there
    warnings: list[str] = field(default_factory=list)  # what a person must put right. Only the overview looks


class Overview(Struct, frozen=True):
    jobs: list[JobStatus]
    scheduler: SchedulerStatus | None  # None with no jobs, when none is needed


def overview(state: Path, now: datetime) -> Overview:
    store = Store(state)
    jobs = [_with_warnings(store, job_status(store, name, now)) for name in store.names()]
    return Overview(jobs, Entry(store).status(now) if jobs else None)


def job_status(store: Store, name: str, now: datetime) -> JobStatus:
    try:
        job = store.job(name)
        progress = _as_it_stands(store, job)
        missed = _missed(job, progress, now)
        upcoming = job.timetable.next_after(max(now, progress.owed_after(now)))
    except HamesError as error:
        return JobStatus(name, error.message)
    except OSError as error:
        return JobStatus(name, system_error(error).message)
    return JobStatus(
        name,
        summary=job.summary,
        cron=job.timetable.cron,
        zone=job.timetable.zone,
        folder=job.folder,
        max_usd=job.work.max_usd if isinstance(job.work, BriefWork) else None,
        max_seconds=job.max_seconds,
        running=progress.running,
        last=progress.last,
        missed_since=missed[0] if missed else None,
        missed=len(missed),
        next=upcoming,
        worktrees=progress.worktrees_left(),
    )


def _with_warnings(store: Store, status: JobStatus) -> JobStatus:
    with suppress(HamesError, OSError):  # which is its `problem`, unless it has just been removed
        reason, damage = obstacle(store.job(status.name)), store.progress_damage(status.name)
        warnings = [CANNOT_START + reason] if reason else []
        if damage:
            warnings.append(damage)
        return replace(status, warnings=warnings)
    return status


def _as_it_stands(store: Store, job: Job) -> Progress:
    """A firing that has let go of its lock without recording an end was killed."""
    before = store.progress(job)
    if not before.running or lock.is_held(store.lock_file(job.name)):
        return before
    if (after := store.progress(job)) != before:  # it has just ended
        return after
    return replace(before, running=None, last=as_killed(before.running))


def _missed(job: Job, progress: Progress, now: datetime) -> list[datetime]:
    """A time that comes while the job is running only waits its turn."""
    ended = progress.last.ended if progress.last else None
    if progress.running or (ended and timedelta(0) <= now - ended < GRACE):
        return []
    owed = takewhile(lambda time: time <= now - GRACE, job.timetable.times_after(progress.owed_after(now)))
    return list(islice(owed, MOST_MISSED))
