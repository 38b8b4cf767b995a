"""Finds the jobs that are due, claims each, and leaves it to a process of its own."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hames.core.errors import HamesError, system_error
from hames.core.files import private_opener
from hames.upkeep.schedules import lock
from hames.upkeep.schedules.environment import homes
from hames.upkeep.schedules.job import Firing, Job
from hames.upkeep.schedules.store import Store

WORKER = [sys.executable, "-P", "-m", "hames.upkeep.schedules.worker"]


class Round(Struct):
    started: list[str]
    still_running: list[str]
    problems: dict[str, str]


def run_due(store: Store, now: datetime) -> Round:
    """Returns at once: a scheduler doesn't call again while its last call lasts."""
    done = Round([], [], {})
    if names := store.names():
        store.heartbeat.touch(0o600)
        os.utime(store.heartbeat, (now.timestamp(), now.timestamp()))
    for name in names:
        try:
            with store.changing():
                _fire_if_due(store, name, now, done)
        except FileNotFoundError as error:
            if name in store.names():  # else it was removed meanwhile
                done.problems[name] = system_error(error).message
        except OSError as error:
            done.problems[name] = system_error(error).message
        except HamesError as error:
            done.problems[name] = error.message
    return done


def start_now(store: Store, name: str, now: datetime) -> tuple["subprocess.Popen[bytes]", Path]:
    """The worker and its report. The timetable goes on as before."""
    with store.changing(), _claim(store, name) as held:
        if held is None:
            raise HamesError("job_running", f"Job '{name}' is running already. See: hames schedule list")
        return _start(store, store.job(name), None, now, held)


def as_killed(firing: Firing) -> Firing:
    reason = "Its process was killed, or the machine went down, before it could say how it ended."
    return replace(firing, state="killed", cause="killed", reason=reason, pid=None)


def _fire_if_due(store: Store, name: str, now: datetime, done: Round) -> None:
    job = store.job(name)
    progress = store.progress(job)
    due = job.timetable.next_after(progress.owed_after(now))
    if due > now and not progress.is_ahead_of(now):
        return
    with _claim(store, name) as held:
        if held is None:
            done.still_running.append(name)
        elif due > now:
            store.save(name, replace(progress, served_until=now))
        else:
            _start(store, job, due, now, held)
            done.started.append(name)


@contextmanager
def _claim(store: Store, name: str) -> Iterator[int | None]:
    held = lock.take(store.lock_file(name))
    try:
        yield held
    finally:
        if held is not None:
            os.close(held)


def _start(
    store: Store, job: Job, due: datetime | None, now: datetime, held: int
) -> tuple["subprocess.Popen[bytes]", Path]:
    """It is recorded first, so that no crash can make one time fire twice."""
    progress, report = store.progress(job), store.new_report(job.name)
    if progress.running:
        killed = as_killed(progress.running)
        progress = replace(progress, last=killed)
        with suppress(OSError), open(killed.report, "r+") as old:
            old.seek(0, os.SEEK_END)
            old.write(f"\nkilled: {killed.reason}\n")
    firing = Firing(due=due, started=now, report=str(report))
    store.save(job.name, replace(progress, running=firing, served_until=now if due else progress.served_until))
    with open(report, "ab", opener=private_opener) as output:
        worker = subprocess.Popen(
            [*WORKER, store.state, job.name, str(held)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd="/",
            env=os.environ | homes(),
            pass_fds=[held],
            start_new_session=True,
        )
    return worker, report
