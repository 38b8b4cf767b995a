"""What `hames undo` has taken back. A session's log doesn't say, so this reads the undo records."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from os import listdir
from pathlib import Path

import msgspec

from hames.console.projects import key_of
from hames.sessions.catalogue import Overview
from hames.workspace.history import Entry


def entries_of(state: Path, project: str, sessions: Collection[str]) -> dict[str, list[Entry]]:
    """One listing serves a whole page, where `History.entries` would make one for each row."""
    folder, found = state / "undo" / project, defaultdict(list)
    with suppress(OSError):
        for name in listdir(folder):
            if (session := name.partition("-")[2].removesuffix(".json")) in sessions:
                with suppress(OSError, ValueError, msgspec.ValidationError):  # `hames undo` names a damaged one
                    found[session].append(msgspec.convert(json.loads((folder / name).read_bytes()), Entry))
    return found


def mark_of(entries: Iterable[Entry]) -> str:
    """Only a run that changed something has an entry."""
    undone = [bool(entry.undone) for entry in entries]
    return "" if not any(undone) else "undone" if all(undone) else "partly undone"


def marks_of(state: Path, sessions: list[Overview]) -> dict[str, str]:
    ids, projects = {one.session for one in sessions}, {one.project for one in sessions if one.project}
    found = (entries_of(state, key_of(project), ids) for project in projects)
    return {session: mark_of(entries) for some in found for session, entries in some.items()}
