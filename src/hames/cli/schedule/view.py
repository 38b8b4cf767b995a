"""Jobs, as a person reads them. A job's times are in its own zone."""

import sys
from datetime import datetime

from hames.cli.output import warn, write_line
from hames.core.dates import parse_zone
from hames.core.text import count, one_line
from hames.runner.wording import run_cost
from hames.upkeep.schedules.editing import Removal
from hames.upkeep.schedules.job import Firing
from hames.upkeep.schedules.overview import MOST_MISSED, JobStatus, Overview
from hames.upkeep.schedules.schedulers.entry import SchedulerStatus


def show_overview(found: Overview) -> None:
    for job in found.jobs:
        show_job(job)
        write_line(sys.stdout)
    if not found.scheduler:
        write_line(sys.stdout, "No job is scheduled. See: hames schedule --help")
        return
    write_line(sys.stdout, scheduler_line(found.scheduler))
    if found.scheduler.problem:
        write_line(sys.stdout, found.scheduler.problem, fg="yellow")


def show_job(job: JobStatus) -> None:
    if job.problem:
        write_line(sys.stdout, job.name, bold=True)
        _row("broken", job.problem, "red")
        return
    summary = (job.summary or "").removeprefix(f"{job.name}: ")  # the standard upkeep is named for what it is
    write_line(sys.stdout, one_line(f"{job.name}: {summary}", 300), bold=True)
    limits = f"{job.max_seconds:,.10g} s"
    if job.max_usd is not None:
        limits = f"{run_cost(job.max_usd)} and {limits}"
    _row("when", f"{job.cron} in {job.zone}, for at most {limits}")
    _row("where", str(job.folder))
    for warning in job.warnings:
        _row("fault", warning, "red")
    if running := job.running:
        process = f", as process {running.pid}" if running.pid else ""
        _row("running", f"since {_time(running.started, job)}{process}")
        _row("report", running.report)
    if last := job.last:
        cost = run_cost(last.cost_usd)
        if last.unpriced_requests:
            cost += f" and {last.unpriced_requests} unpriced"
        ending = f"{last.state}, {_time(last.started, job)}, {cost}: {one_line(last.reason, 400)}"
        _row("last", ending, None if last.went_well else "red")
        _row("report", last.report)
    for folder in job.worktrees:
        _row("left", f"the worktree {folder}, for you to merge and remove", "yellow")
    if job.missed_since:
        times = count(job.missed, "time") + (" or more" if job.missed == MOST_MISSED else "")
        _row("missed", f"{times} since {_time(job.missed_since, job)}; it will fire once for all", "yellow")
    if job.next:
        _row("next", _time(job.next, job))


def show_removal(removal: Removal, running: Firing | None) -> None:
    write_line(sys.stdout, f"Removed {removal.removed}.")
    for folder in removal.worktrees:
        write_line(sys.stdout, f"Its worktree {folder} stays, for you to merge and remove.")
    warn(removal.warnings)
    if removal.still_running:
        stop = f" To stop it: kill {running.pid}" if running and running.pid else ""
        write_line(sys.stdout, f"It is running now, and will finish.{stop}")


def scheduler_line(status: SchedulerStatus) -> str:
    entry = f"The entry is installed in {status.name}." if status.installed else "No entry is installed."
    called = status.last_called
    return entry + (f" run-due was last called {called.astimezone():%Y-%m-%d %H:%M %Z}." if called else "")


def _row(label: str, text: str, colour: str | None = None) -> None:
    write_line(sys.stdout, f"  {label:<8}{' '.join(text.splitlines())}", fg=colour)


def _time(moment: datetime, job: JobStatus) -> str:
    return f"{moment.astimezone(parse_zone(job.zone or 'UTC')):%a %Y-%m-%d %H:%M %Z}"
