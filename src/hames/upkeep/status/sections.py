"""The status in words, for the terminal and the console."""

import shlex
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from hames.core.text import count, listed, one_line
from hames.ledger.amounts import at_least, dollars
from hames.runner.wording import worked_by
from hames.upkeep.schedules.overview import MOST_MISSED, JobStatus
from hames.upkeep.status.observing import Drifted, Running, Status
from hames.upkeep.status.waiting import Waiting
from hames.upkeep.tuner.wording import describe_regression

LONGEST_TITLE = 50
PERIODS = {"day": "today", "month": "this month"}


class Item(NamedTuple):
    text: str
    detail: str = ""
    colour: str | None = None
    command: str = ""


class Section(NamedTuple):
    label: str
    items: list[Item] | None  # None if it could not be read
    if_empty: str | None  # None leaves it out


def sections(status: Status) -> Iterator[Section]:
    now, jobs = status.time, status.jobs
    yield Section("Running", _running(status), "nothing")
    yield Section("Waiting", [_waiting(one, now) for one in status.waiting], "nothing waits for you")
    if jobs:
        yield Section("Fired", _fired(jobs, status), "nothing yet")
        yield Section("Missed", list(_missed(status)), "nothing")
        yield Section("Next", _due(jobs, now), "nothing")
    else:
        yield Section("Jobs", None if jobs is None else [], "none is scheduled")
    yield Section("Budget", _budgets(status), "none is set for the day or the month")
    yield Section("Breakers", _breakers(status), "none is open")
    yield Section("Drift", None if status.drift is None else list(_drift(status.drift)), "none")
    tuned = [Item(describe_regression(one), colour="yellow") for one in status.regressions or ()]
    if status.tuned:
        tuned.append(Item(f"{count(len(status.tuned), 'change')} in force. See: hames tune --log"))
    yield Section("Tuner", tuned, None)
    yield Section("Unread", [Item(problem, colour="red") for problem in status.problems], None)


def _running(status: Status) -> list[Item] | None:
    if status.running is None:
        return None
    jobs = [(job.name, job.running.started) for job in status.jobs or () if job.running]
    items = [_open_session(one, status.time) for one in sorted(status.running, key=lambda one: one.kind != "run")]
    return items + [Item(f"job {name}, for {span(status.time - started)}") for name, started in jobs]


def _open_session(one: Running, now: datetime) -> Item:
    cost = _cost(one.cost_usd, one.unpriced_requests)
    what = {"run": _quoted(one.title), "idle": "idle", "gateway": "gateway"}[one.kind]
    who = f", {worked_by(one.agent, one.seat)}" if one.agent and one.kind == "run" else ""
    return Item(f"{one.session} {what}{_place(one.project)}", f"for {span(now - one.since)}{who}, {cost} so far")


def _waiting(one: Waiting, now: datetime) -> Item:
    when = f", {span(now - one.since)} ago" if one.since else ""
    kind = f"{one.kind} " if one.kind in ("task", "worktree") else ""
    place = "" if one.kind == "worktree" else _place(one.project)
    title = f" {_quoted(one.title)}" if one.title else ""
    why = one.why if one.command else f"{one.why} Answer it there."
    return Item(f"{kind}{one.id}{title}{place}{when}", why, "yellow", one.command or "")


def _fired(jobs: list[JobStatus], status: Status) -> list[Item]:
    """Those that went badly come first. A reason that stands under Waiting is not given again."""
    items, waiting = [], {one.id for one in status.waiting}
    firings = [(status.time - (job.last.ended or job.last.started), job.name, job.last) for job in jobs if job.last]
    for age, name, last in sorted(firings, key=lambda one: (one[2].went_well, one[0])):
        text = f"{name}: {last.state}, {span(age)} ago, {_cost(last.cost_usd, last.unpriced_requests)}"
        reason = "" if last.session in waiting else last.reason
        items.append(Item(text) if last.went_well else Item(text, reason, "red", f"cat {shlex.quote(last.report)}"))
    return items


def _missed(status: Status) -> Iterator[Item]:
    if status.scheduler and status.scheduler.problem:
        yield Item(status.scheduler.problem, colour="red")
    for job in status.jobs or ():
        yield from (Item(f"{job.name}: {warning}", colour="red") for warning in job.warnings)
        if job.problem:
            yield Item(f"{job.name} can't fire: {job.problem}", colour="red")
        elif job.missed_since:
            times = count(job.missed, "time")
            if job.missed == MOST_MISSED:
                times += " or more"
            yield Item(f"{job.name}: {times} in the last {span(status.time - job.missed_since)}", colour="red")


def _due(jobs: list[JobStatus], now: datetime) -> list[Item]:
    coming = sorted((job.next, job.name) for job in jobs if job.next)
    return [Item(f"{name} in {span(time - now)}, at {time.astimezone():%a %H:%M %Z}") for time, name in coming]


def _budgets(status: Status) -> list[Item] | None:
    if not status.budgets:
        return None if status.budgets is None else []
    left = (f"{dollars(one.left_usd)} of {dollars(one.limit_usd)} left {PERIODS[one.period]}" for one in status.budgets)
    is_low = any(one.left_usd <= one.limit_usd / 10 for one in status.budgets)
    return [Item(", ".join(left), colour="yellow" if is_low else None)]


def _breakers(status: Status) -> list[Item] | None:
    if status.breakers is None:
        return None
    return [
        Item(
            f"seat {one.seat} is paused for {span((one.open_until or status.time) - status.time)} more",
            f"{one.last_error}. To try again now: hames breaker --reset",
            "red",
        )
        for one in status.breakers
    ]


def _drift(drift: list[Drifted]) -> Iterator[Item]:
    for scope, advice in (("project", "in this project. See: hames trust"), ("user", "of yours, since the last run.")):
        if files := [f"{one.path} ({one.change})" for one in drift if one.scope == scope]:
            yield Item(f"{listed(files)} {advice}", colour="yellow")


def _cost(usd: float | None, unpriced_requests: int) -> str:
    return "unknown cost" if usd is None else at_least(usd, unpriced_requests)


def _quoted(title: str) -> str:
    return f'"{one_line(title, LONGEST_TITLE)}"'


def _place(project: str | None) -> str:
    if not project:
        return ""
    path, home = Path(project), Path.home()
    return f" in {'~' / path.relative_to(home) if path.is_relative_to(home) else path}"


def span(length: timedelta) -> str:
    seconds = max(0, length.total_seconds())
    units = (("days", 86400), ("h", 3600), ("min", 60))
    return next((f"{seconds / size:.0f} {unit}" for unit, size in units if seconds >= 2 * size), f"{seconds:.0f} s")
