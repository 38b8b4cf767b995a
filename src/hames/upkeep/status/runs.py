"""The latest run of each session that is open or was lately written to."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hames.core import events
from hames.core.outcome import Outcome
from hames.sessions.catalogue import is_open, logs_in
from hames.sessions.log import read_lines

REMEMBERED = timedelta(days=7)
LOGS_KEPT = 20_000


class LastRun(Struct):
    """A chat that has had no message, and a gateway, have no `run`."""

    session: str
    open: bool
    is_gateway: bool
    started: datetime
    updated: datetime
    project: str | None = None
    parent: str | None = None
    run: events.RunStarted | None = None
    seat: str | None = None
    question: str | None = None
    outcome: Outcome | None = None
    title: str = ""  # of the work that its run takes up, which "go on" would not say
    tasks: tuple[str, ...] = ()  # of all its runs that took up no other
    run_ids: tuple[str, ...] = ()  # of its run, and of those that it takes up


def logs_to_read(state: Path, now: datetime) -> list[Path]:
    """A subagent or a gateway matters only while it is open."""
    sessions, since = state / "sessions", (now - REMEMBERED).timestamp()
    own = [log for changed, log in logs_in(sessions.glob("*")) if changed > since or is_open(log)]
    others = logs_in(folder / kind for folder in sessions.glob("*") for kind in ("children", "gateway"))
    return [Path(log) for log in own + [log for _, log in others if is_open(log)]]


def last_run(log: Path) -> LastRun:
    info = log.stat()
    return replace(_read(log, info.st_mtime, info.st_size), open=is_open(log))


@lru_cache(LOGS_KEPT)
def _read(log: Path, changed: float, size: int) -> LastRun:
    """The console asks again and again."""
    updated = _moment(changed)
    found = LastRun(log.stem, False, log.parent.name == "gateway", updated, updated)
    for line in filter(None, read_lines(log)):
        match event := line.event:
            case events.SessionStarted():
                found.project, found.parent, found.started = event.project, event.parent, _moment(line.time)
                if found.is_gateway:  # its log can be long, and says no more
                    break
            case events.RunStarted():
                found.run, found.seat, found.started = event, event.seat or None, _moment(line.time)
                found.question = found.outcome = None
                found.run_ids = (*found.run_ids, event.id) if event.continues else (event.id,)
                if not (event.continues and found.tasks):
                    found.title, found.tasks = event.brief.title, (*found.tasks, event.brief.task)
            case events.Moved():
                found.seat = event.move.to_seat
            case events.Asking():
                found.question = event.what
            case events.Asked():
                found.question = None
            case events.RunEnded():
                found.outcome, found.question = event.outcome, None
    return found


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
