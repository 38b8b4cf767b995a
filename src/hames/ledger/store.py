"""The ledger: one SQLite row per attempt at a model call. NULL is unknown, never zero."""

import sqlite3
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from hames.core.errors import HamesError, refuse_newer
from hames.core.files import locked, private_folder
from hames.core.usage import Usage

LEDGER_VERSION = 1

SCHEMA = f"""
BEGIN;
CREATE TABLE requests (
    id INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    seconds REAL,
    agent TEXT NOT NULL,
    session TEXT NOT NULL,
    run TEXT,
    project TEXT,
    seat TEXT,
    provider TEXT,
    model TEXT NOT NULL,
    status TEXT NOT NULL,
    input INTEGER,
    cache_read INTEGER,
    cache_write INTEGER,
    output INTEGER,
    reasoning INTEGER,
    cost_usd REAL,
    price_source TEXT
);
CREATE INDEX requests_by_time ON requests (time);
PRAGMA user_version = {LEDGER_VERSION};
COMMIT;
"""

# A row is "open" until its call ends, and stays so if the process is killed first.
Status = Literal["ok", "refused", "broken"]


class Account(Struct, frozen=True):
    """Whose spend a row is."""

    agent: str
    session: str
    run: str
    project: str
    seat: str
    provider: str | None
    model: str


class Ledger:
    def __init__(self, state: Path) -> None:
        path = private_folder(state) / "ledger.sqlite"
        # SQLite gives its side files the mode of the database. Opening an existing one here would drop its locks.
        if not path.exists():
            path.touch(0o600)
        try:
            self._db = sqlite3.connect(path, timeout=30, isolation_level=None)
            self._db.execute("PRAGMA synchronous = NORMAL")
            if self._version() == 0:
                self._create(path)
            refuse_newer(f"The ledger {path}", self._version(), LEDGER_VERSION)
        except sqlite3.Error as error:
            raise HamesError("ledger_unreadable", f"Can't open the ledger {path}: {error}. Move it aside.") from None

    def _version(self) -> int:
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    def _create(self, path: Path) -> None:
        with locked(path.with_suffix(".lock")):  # the switch to WAL does not wait for other writers
            if self._version() == 0:
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.executescript(SCHEMA)

    def open_row(self, account: Account, time: float) -> int:
        cursor = self._db.execute(
            "INSERT INTO requests (time, status, agent, session, run, project, seat, provider, model)"
            " VALUES (:time, 'open', :agent, :session, :run, :project, :seat, :provider, :model)",
            asdict(account) | {"time": time},
        )
        assert cursor.lastrowid
        return cursor.lastrowid

    def settle(
        self, row: int, status: Status, seconds: float, usage: Usage | None, cost: float | None, source: str | None
    ) -> None:
        buckets = asdict(usage) if usage else dict.fromkeys(Usage.__struct_fields__)
        self._db.execute(
            "UPDATE requests SET status = :status, seconds = :seconds, input = :input, cache_read = :cache_read,"
            " cache_write = :cache_write, output = :output, reasoning = :reasoning, cost_usd = :cost,"
            " price_source = :source WHERE id = :row",
            buckets | {"row": row, "status": status, "seconds": seconds, "cost": cost, "source": source},
        )

    def close(self) -> None:
        self._db.close()
