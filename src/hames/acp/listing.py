"""The sessions that an editor can offer to load."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from acp import schema

from hames.config.paths import state_folder
from hames.core.errors import HamesError, UsageError
from hames.core.project import Project
from hames.core.text import printable
from hames.sessions.catalogue import newest_first, overview
from hames.sessions.session import folder_of

PAGE = 50


def page_of_sessions(folder: Path | None, cursor: str | None) -> schema.ListSessionsResponse:
    """Of that folder's project, or of all. A session with no run is left out."""
    if cursor and not (cursor.isdecimal() and len(cursor) < 10):
        raise UsageError("bad_usage", "That cursor is not one that hames gave. Leave it out to start again.")
    state, start = state_folder(), int(cursor or 0)
    logs = newest_first([folder_of(state, Project.around(folder))] if folder else state.glob("sessions/*"))
    found: list[schema.SessionInfo] = []
    for position, log in enumerate(islice(logs, start, None), start):
        if len(found) == PAGE:
            return schema.ListSessionsResponse(sessions=found, next_cursor=str(position))
        with suppress(HamesError, OSError):  # a log that can't be read can't be loaded either
            if (one := overview(log)).task and one.project:
                cwd, title, updated = str(folder or one.project), printable(one.task), one.updated.isoformat()
                found.append(schema.SessionInfo(session_id=one.session, cwd=cwd, title=title, updated_at=updated))
    return schema.ListSessionsResponse(sessions=found)
