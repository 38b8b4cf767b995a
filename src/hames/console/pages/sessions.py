import base64
from contextlib import closing
from pathlib import Path
from typing import Any

from starlette.responses import Response

from hames.console.files import read_file, untrusted
from hames.console.projects import key_of
from hames.console.site import Asked, Routes, Site
from hames.console.trajectory.changes import changes_of
from hames.console.trajectory.inspector import files_at, images_of, inspect
from hames.console.trajectory.reading import Trajectory, trajectory_of
from hames.console.undoing import mark_of
from hames.core import events
from hames.core.errors import UsageError
from hames.ledger.meter import totals_of
from hames.ledger.store import Ledger
from hames.sessions import inbox
from hames.sessions.catalogue import find_anywhere, is_open, logs_in, overview
from hames.workspace.history import entries_of

A_PAGE = 50


def listing(site: Site, asked: Asked) -> Response:
    project = site.projects.named(asked["project"]) if asked["project"] else None
    logs = logs_in(site.state.glob(f"sessions/{project.key if project else '*'}"))
    start = asked.number("from")
    found = [overview(Path(log)) for _, log in logs[start : start + A_PAGE]]
    return site.render("sessions", sessions=found, project=project, total=len(logs), start=start, size=A_PAGE)


def page(site: Site, asked: Asked) -> Response:
    """It opens on the last verdict, with its diff."""
    found, standing = _standing(site, asked)
    shown = (row.number for row in reversed(found.rows) if row.look.tone != "minor")
    ends = (row.number for row in reversed(found.rows) if found.outcome and row.event is found.outcome)
    number = asked.number("record", next(ends, next(shown, 0)))
    inspection = inspect(site, found, number) if found.rows else None
    return site.render("trajectory", rows=found.rows, inspection=inspection, **standing)


def news(site: Site, asked: Asked) -> Response:
    found, standing = _standing(site, asked)
    return site.render("trajectory_news", rows=found.rows[asked.number("from") :], **standing)


def record(site: Site, asked: Asked) -> Response:
    return site.render("inspector", inspection=inspect(site, _trajectory(site, asked), asked.number("number")))


def file(site: Site, asked: Asked) -> Response:
    found, number, place = _trajectory(site, asked), asked.number("number"), asked.number("place")
    files = files_at(site, found, number) if number < len(found.rows) else []
    if place >= len(files):
        raise UsageError("no_file", "That record has no such file.")
    name, event = files[place].name, found.rows[number].event
    if isinstance(event, events.Artifact):
        return untrusted(name, read_file(found.log.with_suffix("") / "artifacts" / Path(event.copy).name))
    if isinstance(event, events.UserMessage | events.ToolResult):
        return untrusted(name, base64.b64decode(images_of(event)[place].base64))
    with changes_of(found, number, site.state) as changes:
        return untrusted(name, changes.read(name))


def _trajectory(site: Site, asked: Asked) -> Trajectory:
    return trajectory_of(find_anywhere(site.state, asked["session"], with_children=True))


def _standing(site: Site, asked: Asked) -> tuple[Trajectory, dict[str, Any]]:
    """A subagent's calls are on its parent's bill, and its questions on its parent's page."""
    log = find_anywhere(site.state, asked["session"], with_children=True)
    # In this order, since a page that is not live is seldom read again, and so has to be final.
    is_ours, is_live, found = site.runs.has(log.stem), is_open(log), trajectory_of(log)
    start = found.start
    with closing(Ledger(site.state)) as ledger:
        ended = "session = :id AND run IS NOT NULL" + (" AND status != 'open'" if is_live else "")
        totals = totals_of(ledger, ended, {"id": found.id}).final()
    children = [trajectory_of(child) for id in found.children if is_live and (child := site.projects.log_of(id))]
    return found, {
        "session": found,
        "is_live": is_live,
        "is_ours": is_ours,
        "can_stop": is_ours and is_live and not found.outcome,  # its thread tidies up after the verdict
        "undone": mark_of(entries_of(site.state, found.log.parent.name, [found.id])[found.id]),
        "takes_messages": found.log.parent.parent.name == "sessions",
        "totals": found.outcome.outcome if start and start.parent and found.outcome else totals,
        "project": key_of(start.project) if start else None,
        "questions": [one.question for one in (found, *children) if is_live and one.question],
        "unread": len(inbox.waiting(found.log)) + site.runs.unread(found.id),
        "is_spent": bool(found.outcome and found.outcome.outcome.cause == "cost_limit"),
    }


ROUTES: Routes = [
    ("/sessions", listing),
    ("/sessions/{session}", page),
    ("/sessions/{session}/news", news),
    ("/sessions/{session}/records/{number}", record),
    ("/sessions/{session}/records/{number}/files/{place}", file),
]
