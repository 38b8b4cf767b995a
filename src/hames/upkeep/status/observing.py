"""Gathers the status. A part that can't be read is named, and hides no other."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Literal, TypeVar

from msgspec import Struct

from hames.core.errors import HamesError, system_error
from hames.core.text import clean
from hames.ledger import breaker
from hames.ledger.budget import shared_allowances
from hames.ledger.meter import totals_of
from hames.ledger.store import Ledger
from hames.notebook.tasks.stats import known_projects
from hames.runner.policy import Policy
from hames.upkeep.looking import NO_PROJECT, policy_at, project_at, unaccepted
from hames.upkeep.schedules.overview import JobStatus, overview
from hames.upkeep.schedules.schedulers.entry import SchedulerStatus
from hames.upkeep.status import waiting, worktrees
from hames.upkeep.status.runs import LastRun, last_run, logs_to_read
from hames.upkeep.tuner import standing

T = TypeVar("T")
Kind = Literal["run", "idle", "gateway"]  # an idle session is open, and between two runs


class Running(Struct, frozen=True):
    kind: Kind
    session: str
    project: str | None
    since: datetime
    title: str
    agent: str | None
    seat: str | None
    cost_usd: float | None  # of the calls that have ended
    unpriced_requests: int


class Budget(Struct, frozen=True):
    period: str
    limit_usd: float
    left_usd: float


class Drifted(Struct, frozen=True):
    scope: Literal["user", "project"]
    path: str
    change: str  # new, changed, removed or untrusted


class Status(Struct, frozen=True, kw_only=True):
    """A part that could not be read is None, and `problems` says why."""

    time: datetime
    running: list[Running] | None
    waiting: list[waiting.Waiting]
    jobs: list[JobStatus] | None
    scheduler: SchedulerStatus | None
    budgets: list[Budget] | None
    breakers: list[breaker.BreakerState] | None
    drift: list[Drifted] | None
    tuned: list[standing.InForce] | None
    regressions: list[standing.Regression] | None
    problems: list[str]


def observe(folder: Path, state: Path, now: datetime) -> Status:
    problems: list[str] = []

    def read(part: Callable[[], Iterable[T]]) -> list[T] | None:
        with _noting(problems):
            return list(part())
        return None

    policy, project = cache(partial(policy_at, folder, state)), project_at(folder, state)
    runs = list[LastRun]()
    for log in read(lambda: logs_to_read(state, now)) or ():
        with _noting(problems):
            runs.append(last_run(log))
    waits = [*waiting.questions(runs), *waiting.unfinished_runs(runs, state)]
    waits += read(lambda: worktrees.unmerged(state, runs)) or ()
    roots = [] if project == NO_PROJECT else [project.root]
    roots += read(lambda: known_projects(state)) or ()
    tasks = [one for root in dict.fromkeys(roots) for one in read(partial(waiting.tasks, root)) or ()]
    waits += {one.id: one for one in reversed(tasks)}.values()  # worktrees and clones share their tasks
    waits += read(lambda: waiting.picks(policy().layers.config, project, state)) or ()
    schedules = None
    with _noting(problems):
        schedules = overview(state, now)
    return Status(
        time=now,
        running=read(lambda: _running(runs, state)),
        waiting=sorted(waits, key=lambda one: (one.kind != "question", now - (one.since or now))),
        jobs=schedules.jobs if schedules else None,
        scheduler=schedules.scheduler if schedules else None,
        budgets=read(lambda: _budgets(policy(), state, now)),
        breakers=read(lambda: _open_breakers(state)),
        drift=read(lambda: _drift(policy(), state)),
        tuned=read(standing.changes_in_force),
        regressions=read(standing.regressions),
        problems=list(dict.fromkeys(problems)),
    )


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except HamesError as error:
        problems.append(clean(error.message))
    except OSError as error:
        problems.append(clean(system_error(error).message))
    except sqlite3.Error as error:
        problems.append(f"Can't read the ledger: {error}. See: hames doctor")


def _running(runs: list[LastRun], state: Path) -> Iterator[Running]:
    for one in sorted((one for one in runs if one.open and not one.parent), key=lambda one: one.started):
        is_working = one.run is not None and one.outcome is None
        with closing(Ledger(state, read_only=True)) as ledger:
            whose = "run = :id" if is_working else "session = :id AND run IS NOT NULL"
            id = one.run.id if one.run and is_working else one.session
            spent = totals_of(ledger, f"{whose} AND status != 'open'", {"id": id}).final()
            called = ledger.execute("SELECT seat FROM requests WHERE session = :id LIMIT 1", {"id": one.session})
        kind: Kind = "run" if is_working else "idle"
        yield Running(
            "gateway" if one.is_gateway else kind,
            one.session,
            one.project,
            one.updated if one.outcome else one.started,
            one.title,
            one.run.agent if one.run else None,
            called[0][0] if one.is_gateway and called else one.seat,  # a gateway's log doesn't name it
            spent.cost_usd,
            spent.unpriced_requests,
        )


def _budgets(policy: Policy, state: Path, now: datetime) -> list[Budget]:
    limits = policy.layers.config.budget
    with closing(Ledger(state, read_only=True)) as ledger:
        allowances = shared_allowances(limits.day_usd, limits.month_usd, ledger, now)
    return [Budget(period, one.limit, round(one.left, 9)) for period, one in allowances.items()]


def _open_breakers(state: Path) -> list[breaker.BreakerState]:
    with closing(Ledger(state, read_only=True)) as ledger:
        return [one for one in breaker.states(ledger) if one.open]


def _drift(policy: Policy, state: Path) -> list[Drifted]:
    found = unaccepted(policy, state)
    return [
        *(Drifted("user", one.path, one.change) for one in found.user),
        *(Drifted("project", one.path, one.change) for one in found.project),
        *(Drifted("project", path, "untrusted") for path in dict.fromkeys([*found.untrusted, *found.lapsed_guards])),
    ]
