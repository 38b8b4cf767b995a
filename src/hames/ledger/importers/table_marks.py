"""How far a SQLite table has been read, by rowid, which needs no index and trusts no clock."""

import sqlite3

from msgspec import Struct, field

MARKS_KEPT = 20


class Marks(Struct):
    """SQLite reuses the rowids of deleted rows, and renumbers on VACUUM, so each mark also says which row it was."""

    last_rows: list[tuple[int, str]] = field(default_factory=list)

    def advance(self, database: sqlite3.Connection, table: str, identity: str) -> int:
        """Returns the rowid after which rows are new. `identity` is an SQL expression that tells rows apart."""
        select, marks = f"SELECT rowid, {identity} FROM {table}", self.last_rows
        while marks:
            row = database.execute(f"{select} WHERE rowid = ?", [marks[-1][0]]).fetchone()
            if row and tuple(row) == marks[-1]:
                break
            marks.pop()
        after = marks[-1][0] if marks else 0
        marks += map(tuple, database.execute(f"{select} WHERE rowid > ? ORDER BY rowid DESC LIMIT 1", [after]))
        del marks[:-MARKS_KEPT]
        return after


def tables_of(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
