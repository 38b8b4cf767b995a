"""Failed runs and their labels, in the ledger."""

import time
from datetime import UTC, datetime
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import astuple

from hames.core.outcome import Fault, Outcome, State
from hames.core.project import Project
from hames.core.text import clean
from hames.guard.git_layout import worktrees
from hames.ledger.store import Ledger

COLUMNS = (
    "session, number, time, project, agent, seat, state, cause,"
    " labelled, code_edge, code_side, code_note, edge, side, note"
)
WITHIN = "(:project IS NULL OR project = :project) AND time >= :since"


class Failure(Struct, frozen=True):
    session: str
    number: int  # among its session's failures, from 1
    time: datetime
    project: str
    agent: str
    seat: str | None
    state: State
    cause: str
    fault: Fault | None  # the label that stands
    labelled_by: Literal["code", "person"] | None  # a person, with no fault, has cleared it
    code_fault: Fault | None


def enter(ledger: Ledger, outcome: Outcome, run: str, project: Project) -> None:
    whose = [outcome.session, run, time.time(), name_of(project), outcome.agent, outcome.seat]
    ledger.execute(
        "INSERT INTO failures"
        " (session, run, time, project, agent, seat, state, cause, code_edge, code_side, code_note, number)"
        " SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, coalesce(max(number), 0) + 1 FROM failures WHERE session = ?1",
        [*whose, outcome.state, outcome.cause, *_columns(outcome.fault)],
    )


def within(project: Project | None, since: float) -> dict[str, object]:
    """The values for `WITHIN`. No project means all of them."""
    return {"project": name_of(project) if project else None, "since": since}


def name_of(project: Project) -> str:
    """All of a repository's worktrees are one project, since a run's own is soon removed."""
    checkouts = worktrees(project.root)
    has_main = bool(checkouts) and (checkouts[0] / ".git").is_dir()
    return clean(str(checkouts[0] if has_main else project.root))


def latest(ledger: Ledger, project: Project | None, since: float, limit: int) -> list[Failure]:
    select = f"SELECT {COLUMNS} FROM failures WHERE {WITHIN} ORDER BY time DESC LIMIT :limit"
    return [*map(_failure, ledger.execute(select, within(project, since) | {"limit": limit}))]


def of_sessions(ledger: Ledger, start: str) -> list[Failure]:
    """Those of every session whose id starts so, each session's in order."""
    select = f"SELECT {COLUMNS} FROM failures WHERE substr(session, 1, length(?1)) = ?1 ORDER BY session, number"
    return [*map(_failure, ledger.execute(select, [start]))]


def run_of(ledger: Ledger, failure: Failure) -> str:
    select = "SELECT run FROM failures WHERE session = ? AND number = ?"
    return str(ledger.execute(select, [failure.session, failure.number])[0][0])


def relabel(ledger: Ledger, failure: Failure, fault: Fault | None) -> Failure:
    """For a person. What code said is kept."""
    ledger.execute(
        "UPDATE failures SET labelled = ?, edge = ?, side = ?, note = ? WHERE session = ? AND number = ?",
        [time.time(), *_columns(fault), failure.session, failure.number],
    )
    return next(one for one in of_sessions(ledger, failure.session) if one.number == failure.number)


def _columns(fault: Fault | None) -> tuple[object, ...]:
    return astuple(fault) if fault else (None, None, None)


def _failure(row: tuple[Any, ...]) -> Failure:
    session, number, at, project, agent, seat, state, cause, labelled = row[:9]
    codes, persons = (Fault(*columns) if columns[0] else None for columns in (row[9:12], row[12:]))
    when = datetime.fromtimestamp(int(at), UTC)
    if labelled:
        return Failure(session, number, when, project, agent, seat, state, cause, persons, "person", codes)
    return Failure(session, number, when, project, agent, seat, state, cause, codes, "code" if codes else None, codes)
