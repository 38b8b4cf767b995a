"""Those commands of `hames schedule` that deal with jobs which exist."""

import signal
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from subprocess import Popen
from typing import TextIO

import click

from hames.cli import signals
from hames.cli.output import json_option, print_json, print_result, write, write_line
from hames.config.paths import state_folder
from hames.core.errors import HamesError
from hames.core.text import printable
from hames.upkeep.schedules import firing
from hames.upkeep.schedules.store import Store

FOLLOW_SECONDS = 0.1


@click.command("list")
@json_option
def list_jobs(as_json: bool) -> int:
    """Show each job: how it last ended, its report, and when it is next due.

    \b
      hames schedule list
    """
    sys.dont_write_bytecode = True  # a plugin may be installed in a job's project
    from hames.cli.schedule.view import show_overview
    from hames.upkeep.schedules.overview import overview

    found = overview(state_folder(), now())
    if as_json:
        print_json(found)
    else:
        show_overview(found)
    return 0


@click.command()
@click.argument("name")
@json_option
def remove(name: str, as_json: bool) -> int:
    """Remove a job and its reports. The scheduler's entry goes with the last one.

    \b
      hames schedule remove nightly
    """
    from hames.cli.schedule.view import show_removal
    from hames.upkeep.schedules import editing
    from hames.upkeep.schedules.overview import job_status

    store, name = _found(name)
    job = job_status(store, name, now())
    removal = editing.remove(store, name, job.worktrees)
    if as_json:
        print_json(removal)
    else:
        show_removal(removal, job.running)
    return 0


@click.command()
@click.argument("name")
@json_option
def run(name: str, as_json: bool) -> int:
    """Try a job now, with the variables that it gets when it is due. It exits 1 unless the job ends well.

    \b
      hames schedule run nightly
    """
    from hames.upkeep.schedules.overview import job_status

    store, name = _found(name)
    worker, report = firing.start_now(store, name, now())
    signals.catch(worker.terminate, signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    _follow(report, worker, sys.stderr if as_json else sys.stdout)
    last = job_status(store, name, now()).last
    if not last or last.report != str(report):
        raise HamesError("job_lost", f"Job '{name}' was removed or killed while it ran. See: hames schedule list")
    if as_json:
        print_json(last)
    else:
        write_line(sys.stdout, f"report {report}", dim=True)
    return int(not last.went_well)


@click.command()
@json_option
def install(as_json: bool) -> int:
    """Put the scheduler's entry back, as after moving hames or losing your crontab. Adding a job does so too.

    \b
      hames schedule install
    """
    from hames.cli.schedule.view import scheduler_line
    from hames.upkeep.schedules.schedulers.entry import Entry

    store = Store(state_folder())
    if not store.names():
        raise HamesError("no_job", "There is no job, so no entry is needed. See: hames schedule add --help")
    with store.changing():
        status = Entry(store).install(now())
    if status.problem:
        raise HamesError("scheduler_failed", status.problem)
    print_result({"scheduler": status}, scheduler_line(status), as_json)
    return 0


@click.command("run-due")
@json_option
def run_due(as_json: bool) -> int:
    """Start the jobs that are due, and return. The system's scheduler calls this each minute.

    \b
      hames schedule run-due --json
    """
    done = firing.run_due(Store(state_folder()), now())
    if as_json:
        print_json(done)
    else:
        for name, problem in done.problems.items():
            write_line(sys.stderr, f"hames: Job '{name}' can't fire: {problem}")
    return int(bool(done.problems))


def _found(typed: str) -> tuple[Store, str]:
    store = Store(state_folder())
    return store, store.find(typed)


def _follow(report: Path, worker: Popen[bytes], stream: TextIO) -> None:
    with open(report, encoding="utf-8", errors="replace") as lines:
        while True:
            has_ended = worker.poll() is not None
            write(stream, printable(lines.read()))
            if has_ended:
                break
            time.sleep(FOLLOW_SECONDS)


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
