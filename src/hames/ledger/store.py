"""The ledger: one SQLite row per attempt at a model call. NULL is unknown, never zero."""

import contextlib
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict

from hames.core.usage import Metered, Usage
from hames.ledger.database import open_database
from hames.ledger.rates import Charge

LONGEST_CALL_SECONDS = 3600

# A row is "open" until its call ends, and stays so if the process is killed first.
Status = Literal["ok", "refused", "broken"]


class Account(Struct, frozen=True):
    """Whose spend a row is."""

    agent: str
    session: str
    run: str
    project: str
    seat: str | None
    provider: str | None
    model: str
    role: str | None = None
    task: str | None = None
    escalated: bool | None = None
    port: int | None = None  # of `hames gateway`, whose agents log the same calls where importers look
    effort: str | None = None


class Ledger:
    """For one thread at a time."""

    def __init__(self, state: Path, read_only: bool = False) -> None:
        """With `read_only` it makes and changes no file."""
        self._db = open_database(state / "ledger.sqlite", read_only)

    def execute(self, statement: str, values: Sequence[object] | Mapping[str, object] = ()) -> list[Any]:
        return self._db.execute(statement, values).fetchall()

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        self._db.executemany(statement, rows)

    def expect_many_writes(self) -> None:
        self._db.executescript("PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 8000;")

    def define(self, name: str, function: Callable[..., Any]) -> None:
        """Lets statements call a function."""
        self._db.create_function(name, -1, function, deterministic=True)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """No other process writes until it ends."""
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def committed_by_run(self, run: str) -> float:
        return float(self.execute("SELECT total(committed_usd) FROM runs WHERE run = ?", [run])[0][0])

    def committed_by_task(self, task: str) -> float:
        select = "SELECT total(coalesce(cost_usd, reserved_usd)) FROM requests WHERE task = ?"
        return float(self.execute(select, [task])[0][0])

    def committed_in(self, period: str) -> float:
        """`period` is a UTC day or month: 2026-12-25 or 2026-12."""
        return float(self.execute("SELECT total(committed_usd) FROM days WHERE day GLOB ?", [f"{period}*"])[0][0])

    def has_live_reservations(self, run: str | None = None) -> bool:
        """A killed call's reservation is never given back, so it is not worth waiting for."""
        rows = self.execute(
            "SELECT pid FROM requests WHERE status = 'open' AND reserved_usd > 0 AND time > ?1"
            " AND (?2 IS NULL OR run = ?2)",
            [time.time() - LONGEST_CALL_SECONDS, run],
        )
        return any(is_alive(pid) for (pid,) in rows)

    def open_row(self, account: Account, at: float, reserved: float | None = None) -> int:
        cursor = self._db.execute(
            "INSERT INTO requests (time, status, agent, session, run, project, seat, provider, model, role, task,"
            " escalated, port, effort, reserved_usd, pid) VALUES (:time, 'open', :agent, :session, :run, :project,"
            " :seat, :provider, :model, :role, :task, :escalated, :port, :effort, :reserved, :pid)",
            asdict(account) | {"time": at, "reserved": reserved, "pid": os.getpid()},
        )
        assert cursor.lastrowid
        return cursor.lastrowid

    def add_unseen(self, account: Account) -> None:
        """For a guest's turn that nothing meters, so that reports show it as unknown and not as free."""
        self.execute("UPDATE requests SET status = 'ok' WHERE id = ?", [self.open_row(account, time.time())])

    def settle(self, row: int, status: Status, seconds: float, metered: Metered, charge: Charge) -> None:
        buckets = asdict(metered.usage) if metered.usage else dict.fromkeys(Usage.__struct_fields__)
        self._db.execute(
            "UPDATE requests SET status = :status, seconds = :seconds, input = :input, cache_read = :cache_read,"
            " cache_write = :cache_write, cache_write_1h = :long_writes, output = :output, reasoning = :reasoning,"
            " tier = :tier, billed_usd = :billed_usd, cost_usd = :usd, price_source = :source, energy_wh = :energy_wh"
            " WHERE id = :row",
            buckets | asdict(metered) | asdict(charge) | {"row": row, "status": status, "seconds": seconds},
        )

    def add_signals(self, agent: str, session: str, counts: Mapping[str, int]) -> None:
        rows = [(time.time(), agent, session, kind, count) for kind, count in counts.items() if count > 0]
        self.execute_many("INSERT INTO signals VALUES (random(), ?, ?, ?, ?, ?)", rows)

    def close(self) -> None:
        self._db.close()


def is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True
