"""One agent's damaged log must not cost the report, nor put nonsense in the ledger."""

import json
import math
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from hames.ledger.report import Query, report
from hames.ledger.store import Ledger
from tests.fuzz.damage import damaged_bytes, damaged_lines, damaged_records, fuzz
from tests.ledger.importers.recordings import COUNTERS, RECORDED
from tests.ledger.importers.support import Imports

FILES = {
    "claude/headless": ".claude/projects/-src-app",
    "codex/paginated": ".codex/sessions/2026/12/26",
    "dsh": ".dsh",
    "grok": ".grok",
    "pi": ".pi/agent/sessions/--src-app--",
}
DATABASES = {
    ".hermes/state.db": ["hermes/schema.sql", "hermes/turn1.sql", "hermes/turn2.sql"],
    ".local/share/opencode/opencode.db": ["opencode/database.sql"],
    ".openclaw/agents/main/agent/openclaw-agent.sqlite": ["openclaw/database.sql"],
}
ODD_CELLS = [None, -1, 2**63 - 1, 1e308, math.inf, "", "x", "{}", "[]", "null", b"\xff"]


def start_afresh(home):
    for path in [*home.glob(".*"), *home.glob("hames/ledger.*")]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def assert_a_sound_import(home):
    imports = Imports(home)
    rows = imports.run()
    assert rows or imports.warnings()
    assert all(0 <= (row[name] or 0) < 10**13 for row in rows for name in (*COUNTERS, "cost_usd"))
    assert imports.run() == rows
    with closing(Ledger(imports.state)) as ledger:
        found = report(ledger, Query(by=("day", "session")))
    assert json.dumps([found.rows, found.total, found.warnings], allow_nan=False, ensure_ascii=False).encode()


@pytest.mark.parametrize("recording", FILES)
@fuzz(25)
@given(data=st.data())
def test_a_damaged_file(scratch_home, recording, data):
    start_afresh(scratch_home)
    top = shutil.copytree(RECORDED / recording, scratch_home / FILES[recording])
    log = data.draw(st.sampled_from(sorted(top.rglob("*.jsonl"))))
    log.write_bytes(damaged_lines(data, log.read_bytes().splitlines()))

    assert_a_sound_import(scratch_home)


@pytest.mark.parametrize("place", DATABASES)
@fuzz(25)
@given(data=st.data())
def test_a_damaged_database(scratch_home, place, data):
    start_afresh(scratch_home)
    (path := scratch_home / place).parent.mkdir(parents=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.create_function("zstd", 1, lambda text: zstandard.compress(text.encode()))
        database.create_function("octet_length", 1, len, deterministic=True)
        database.executescript("PRAGMA synchronous = OFF; PRAGMA ignore_check_constraints = 1")
        for script in DATABASES[place]:
            database.executescript((RECORDED / script).read_text())
        table, column, value = data.draw(st.sampled_from(list(cells_of(database))))
        with suppress(sqlite3.IntegrityError):  # its own schema forbids that
            update = f'UPDATE "{table}" SET "{column}" = ? WHERE "{column}" IS ?'
            database.execute(update, [damaged_cell(data, value), value])

    assert_a_sound_import(scratch_home)


def cells_of(database):
    for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        rows = database.execute(f'SELECT * FROM "{table}"')
        columns = [column[0] for column in rows.description]
        for row in rows:
            yield from ((table, *cell) for cell in zip(columns, row, strict=True) if cell[1] is not None)


def damaged_cell(data, value):
    if isinstance(value, str) and value.startswith("{"):
        return b"".join(damaged_records(data, [json.loads(value)])).decode()
    return damaged_bytes(data, value) if isinstance(value, bytes) else data.draw(st.sampled_from(ODD_CELLS))
