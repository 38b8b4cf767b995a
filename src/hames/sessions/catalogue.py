"""Finds sessions, and tells what it can of them without opening them."""

import contextlib
import fcntl
import glob
import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from msgspec import Struct

from hames.core import events
from hames.core.errors import UsageError
from hames.core.project import Project
from hames.sessions import inbox
from hames.sessions.log import read_events
from hames.sessions.session import folder_of

ID_LENGTH = 12


class Overview(Struct):
    session: str
    updated: datetime
    open: bool
    waiting_messages: int
    project: str | None = None
    parent: str | None = None
    task: str | None = None  # the first
    agent: str | None = None  # of the last run
    seat: str | None = None
    state: str | None = None  # of the last run, if it ended
    verified: bool = False
    runs: int = 0
    cost_usd: float | None = None
    unpriced_requests: int = 0


def logs_in(folders: Iterable[Path]) -> list[tuple[float, str]]:
    """Each log's last change and path, the latest first. As text, since ten thousand `Path`s take a while."""
    found = []
    for folder in folders:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
            for entry in entries:
                try:
                    if entry.name.endswith(".jsonl"):
                        found.append((entry.stat().st_mtime, entry.path))
                except FileNotFoundError:  # it has just been deleted, or is a link to nothing
                    continue
    return sorted(found, reverse=True)


def newest_first(folders: Iterable[Path]) -> Iterator[Path]:
    return (Path(log) for _, log in logs_in(folders))


def latest_log(state: Path, project: Project) -> Path:
    logs = list(newest_first([folder_of(state, project)]))
    if not logs:
        raise UsageError("no_session", f"There is no session to continue in {project.root}. Run without --continue.")
    worked_in = (log for log in logs if any(isinstance(event, events.RunStarted) for event in read_events(log)))
    return next(worked_in, logs[0])  # a chat may have been only looked at


def find_log(state: Path, project: Project, session: str) -> Path:
    """In this project. A unique start of the id is enough."""
    start = session.strip().lower()
    logs = list(folder_of(state, project).glob(f"{start}*.jsonl")) if start.isalnum() else []
    if len(logs) > 1:
        ids = ", ".join(sorted(path.stem for path in logs)[:5])
        raise UsageError("ambiguous_session", f"'{session}' starts several session ids: {ids}. Give more of it.")
    if logs:
        return logs[0]
    elsewhere = next(state.glob(f"sessions/*/{start}*.jsonl"), None) if start.isalnum() else None
    if elsewhere and isinstance(first := next(read_events(elsewhere), None), events.SessionStarted):
        raise UsageError("no_session", f"Session {first.id} belongs to {first.project}. Resume it from there.")
    raise UsageError("no_session", f"There is no session '{session}'. Use --continue for this project's latest one.")


def find_anywhere(state: Path, session: str, with_children: bool) -> Path:
    """In any project. A unique start of the id is enough."""
    start = session.strip().lower()
    folders = ("*", "*/children", "*/reviews", "*/gateway", "*/calls") if with_children else ("*",)
    name = start if len(start) == ID_LENGTH else f"{start}*"  # a whole one needs no listing
    patterns = (f"{folder}/{name}.jsonl" for folder in folders if start.isalnum())
    found = (state / "sessions" / log for one in patterns for log in glob.iglob(one, root_dir=state / "sessions"))
    logs = list(islice(found, 1 if len(start) == ID_LENGTH else 2))
    if len(logs) > 1:
        raise UsageError("ambiguous_session", f"'{session}' starts several session ids. Give more of it.")
    if not logs:
        raise UsageError("no_session", f"There is no session '{session}'. See: hames sessions list --all")
    return logs[0]


def overview(log: Path) -> Overview:
    updated = datetime.fromtimestamp(int(log.stat().st_mtime), UTC)
    found = Overview(log.stem, updated, is_open(log), len(inbox.waiting(log)))
    unended: list[float | None] = []  # the replies' costs, which an outcome would sum
    for event in readable_events(log):
        match event:
            case events.Reply() if event.wire != "guest":
                unended.append(event.cost_usd)
            case events.SessionStarted():
                found.project, found.parent = event.project, event.parent
            case events.RunStarted():
                found.task, found.agent = found.task or event.brief.title, event.agent
                found.seat, found.state, found.verified, found.runs = event.seat, None, False, found.runs + 1
            case events.RunEnded(outcome=outcome):
                found.state, found.verified, unended = outcome.state, outcome.verified, []
                _add(found, outcome.cost_usd, outcome.unpriced_requests)
    for cost in unended:
        _add(found, cost, int(cost is None))
    return found


def _add(found: Overview, cost: float | None, unpriced: int) -> None:
    found.unpriced_requests += unpriced
    if cost is not None:
        found.cost_usd = round((found.cost_usd or 0) + cost, 12)


def readable_events(log: Path) -> Iterator[events.Event | None]:
    """For a list, which one log from a newer hames must not end. Opening that log names the cause."""
    with contextlib.suppress(UsageError):
        yield from read_events(log)


def is_open(log: Path | str) -> bool:
    descriptor = os.open(log, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def transcript(log: Path) -> Iterator[tuple[str, str]]:
    """Who spoke, and what they said. Compaction takes nothing from it."""
    for event in read_events(log):
        match event:
            case events.UserMessage():
                yield event.sender, event.words or event.text
            case events.Reply():
                if event.text.strip():
                    yield "model", event.text
                for call in event.calls:
                    yield "call", " ".join([call.name, *map(str, (call.arguments or {}).values())])
            case events.ToolResult():
                yield "result", event.text
            case events.FastPath():
                yield "local", f"{event.text}\n{event.answer}"
            case events.CheckFinished(result=result):
                yield "check", f"{result.command}: {'passed' if result.passed else 'failed'}"
            case events.ChildEnded(outcome=outcome):
                yield "child", f"{outcome.state}, in session {outcome.session}"
            case events.Artifact():
                yield "artifact", f"{event.path}, kept as {log.with_suffix('') / event.copy}"
            case events.Compacted():
                yield "notice", f"Compacted from about {event.tokens_before:,} to {event.tokens_after:,} tokens."
            case events.RunEnded(outcome=outcome):
                yield "outcome", f"{outcome.state}: {outcome.reason}"
