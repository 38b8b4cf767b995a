"""opencode. A message was once a file, then a row with parts, and in version 2 is one row. Each move left copies."""

import functools
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, field

from hames.core.text import clean
from hames.ledger.importers.entries import Entry
from hames.ledger.importers.log import Log, read_whole, side_file
from hames.ledger.importers.opencode_messages import Message, Part, Session, entries_of
from hames.ledger.importers.places import files_under, folder
from hames.ledger.importers.table_marks import Marks, tables_of

SIGNALS = ("turn", "compaction", "tool_failure")  # nothing in the log tells an MCP server's tool from a plugin's
SECONDS_TO_FINISH = 7 * 86400  # a reply can wait that long for the user's approval


class Table(Struct):
    marks: Marks = field(default_factory=Marks)
    unfinished: list[int] = field(default_factory=list)  # rowids


class Progress(Struct):
    version_1: Table = field(default_factory=Table)
    version_2: Table = field(default_factory=Table)


def logs() -> Iterator[Path]:
    homes = [folder("XDG_DATA_HOME", ".local/share") / "opencode", Path.home() / ".local/share/opencode"]
    if chosen := os.environ.get("OPENCODE_DB"):
        yield homes[0] / chosen
    for home in dict.fromkeys(homes):
        yield from {home / "opencode.db", *home.glob("opencode*.db")}
        yield from files_under(home / "storage/message", "*.json")


def read(log: Log) -> Iterator[Entry]:
    if log.path.suffix == ".json":
        yield from _in_file(log)
        return
    progress = log.state(Progress)
    with log.database() as database:
        tables = tables_of(database)
        # An unknown layout fails here, and is reported by the table that it lacks.
        if "message" in tables or (tables and "session_message" not in tables):
            yield from _in_table(log, database, progress.version_1, "message", "session", "TRUE")
        if "session_message" in tables:
            # Version 2 keeps the ids of what it takes over. Before it, a whole session could be written to both tables.
            sessions, same = ("session_v2", "id") if "session_v2" in tables else ("session", "session_id")
            is_own = f"NOT EXISTS (SELECT 1 FROM message WHERE {same} = m.{same})" if "message" in tables else "TRUE"
            yield from _in_table(log, database, progress.version_2, "session_message", sessions, is_own)


def _in_table(
    log: Log, database: sqlite3.Connection, table: Table, name: str, sessions: str, condition: str
) -> Iterator[Entry]:
    after, is_version_1 = table.marks.advance(database, name, "id"), name == "message"
    again, table.unfinished = [rowid for rowid in table.unfinished if rowid <= after], []
    select = (
        f"SELECT m.rowid, m.*, s.directory, s.parent_id, s.version FROM {name} m"
        f" LEFT JOIN {sessions} s ON s.id = m.session_id WHERE {condition} AND m.rowid"
    )
    queries = [*((f"{select} = ?", rowid) for rowid in again), (f"{select} > ? ORDER BY m.rowid", after)]
    for row in (row for query, rowid in queries for row in database.execute(query, [rowid])):
        if not (is_version_1 or row["type"] in ("user", "assistant", "compaction")):
            continue
        if not (message := log.decode(row["data"], Message)):
            continue
        if is_version_1:
            cells = database.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", [row["id"]])
            message.content = [part for (cell,) in cells if (part := log.decode(cell, Part))]
        else:
            message.role = row["type"]
        if message.may_grow and message.time.created / 1000 > time.time() - SECONDS_TO_FINISH:
            table.unfinished.append(row["rowid"])
        session = Session(row["session_id"], row["directory"], row["parent_id"], row["version"])
        yield from entries_of(message, session, is_version_1)


def _in_file(log: Log) -> Iterator[Entry]:
    """storage/message/SESSION/MESSAGE.json, whose parts are in storage/part/MESSAGE."""
    if message := log.decode(read_whole(log.path), Message):
        storage = log.path.parents[2]
        files = sorted(files_under(storage / "part" / log.path.stem, "*.json"))
        message.content = [part for file in files if (part := log.decode(read_whole(file), Part))]
        yield from entries_of(message, _stored_session(storage, log.path.parent.name), is_version_1=True)


@functools.lru_cache(256)
def _stored_session(storage: Path, name: str) -> Session:
    path = next(storage.glob(f"session/*/{name}.json"), None)
    session = side_file(path, Session) if path else None
    return session or Session(clean(name))
