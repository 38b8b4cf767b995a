"""What `hames undo` has taken back. A session's log doesn't say, so this reads the undo records."""

from collections.abc import Iterable
from pathlib import Path

from hames.console.projects import key_of
from hames.sessions.catalogue import Overview
from hames.workspace.history import Entry, entries_of


def mark_of(entries: Iterable[Entry]) -> str:
    """Only a run that changed something has an entry."""
    undone = [bool(entry.undone) for entry in entries]
    return "" if not any(undone) else "undone" if all(undone) else "partly undone"


def marks_of(state: Path, sessions: list[Overview]) -> dict[str, str]:
    ids, projects = {one.session for one in sessions}, {one.project for one in sessions if one.project}
    found = (entries_of(state, key_of(project), ids) for project in projects)
    return {session: mark_of(entries) for some in found for session, entries in some.items()}
