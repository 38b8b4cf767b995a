import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from hames import HamesError
from hames.ledger import store
from hames.ledger.query import Query
from hames.ledger.report import report
from hames.ledger.store import Account, Ledger

# Waits for a folder's name, so that all the processes start on it together.
WRITER = """
import pathlib, sys
from hames.ledger.store import Account, Charge, Ledger, Metered
for line in sys.stdin:
    ledger = Ledger(pathlib.Path(line.strip()))
    ledger.settle(ledger.open_row(Account(*"abcdefg"), 0), "ok", 0, Metered(), Charge(None, None))
    ledger.close()
    print("written", flush=True)
"""


def query(state, statement):
    with closing(sqlite3.connect(state / "ledger.sqlite")) as database:
        return database.execute(statement).fetchall()


def test_many_processes_can_create_one_ledger_at_once(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER], **pipes) for _ in range(6)]
    try:
        for state in (tmp_path / str(number) for number in range(15)):
            for writer in writers:
                print(state, file=writer.stdin, flush=True)

            assert [writer.stdout.readline() for writer in writers] == ["written\n"] * 6
            assert query(state, "SELECT count(*) FROM requests WHERE status = 'ok'") == [(6,)]
            assert query(state, "PRAGMA journal_mode") == [("wal",)]
    finally:
        for writer in writers:
            writer.communicate()


def test_the_ledger_is_for_the_user_alone(tmp_path):
    with closing(Ledger(tmp_path / "state")) as ledger:
        ledger.open_row(Account(*"abcdefg"), 0)
        paths = [tmp_path / "state", *(tmp_path / "state").glob("ledger.sqlite*")]

        assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o600, 0o600, 0o600]


def test_a_newer_ledger_is_refused_by_name(tmp_path):
    query(tmp_path, "PRAGMA user_version = 99")

    with pytest.raises(HamesError, match=r"ledger\.sqlite has format version 99.*Upgrade hames"):
        Ledger(tmp_path)


def test_a_damaged_ledger_is_named_and_left_alone(tmp_path):
    (tmp_path / "ledger.sqlite").write_text("not a database" * 50)

    with pytest.raises(HamesError, match=r"Can't open the ledger .*ledger\.sqlite: file is not a database"):
        Ledger(tmp_path)
    assert (tmp_path / "ledger.sqlite").read_text() == "not a database" * 50


def test_a_ledger_of_version_1_is_upgraded_whole(tmp_path):
    schema = (Path(store.__file__).parent / "schema/1.sql").read_text()
    row = (
        "INSERT INTO requests (time, agent, session, model, status, cost_usd) VALUES (1, 'hames', 's', 'm', 'ok', 0.5)"
    )
    with closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as database:
        database.executescript(f"{schema} {row}; PRAGMA user_version = 1;")

    with closing(Ledger(tmp_path)) as ledger:
        ledger.open_row(Account(*"abcdefg", role="plan"), 2)

    assert query(tmp_path, "SELECT cost_usd, role FROM requests") == [(0.5, None), (None, "plan")]
    with closing(Ledger(tmp_path)) as ledger:
        total = report(ledger, Query()).total
    assert (total["requests"], total["cost_usd"]) == (2, 0.5)


def test_a_ledger_that_is_only_out_of_reach_is_not_called_damaged(tmp_path):
    (tmp_path / "ledger.sqlite").mkdir()

    with pytest.raises(HamesError, match="Check that its folder can be written"):
        Ledger(tmp_path)


def files_in(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


def test_reading_a_ledger_makes_and_changes_no_file(tmp_path):
    state = tmp_path / "what? #1"
    assert Ledger(state, read_only=True).execute("SELECT count(*) FROM requests") == [(0,)]
    assert not state.exists()

    writer = Ledger(state)
    writer.add_signals("hames", "s", {"turns": 2})
    assert Ledger(state, read_only=True).execute("SELECT count FROM signals") == [(2,)]
    writer.close()
    before = files_in(state)
    reader = Ledger(state, read_only=True)
    assert reader.execute("SELECT count FROM signals") == [(2,)]
    with pytest.raises(sqlite3.OperationalError, match="readonly"):
        reader.execute("DELETE FROM signals")
    reader.close()
    assert files_in(state) == before


def test_an_older_ledger_is_read_without_being_upgraded(tmp_path):
    schema = (Path(store.__file__).with_name("schema") / "1.sql").read_text()
    with closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as database:
        database.executescript(f"{schema} PRAGMA user_version = 1;")
    before = files_in(tmp_path)
    assert Ledger(tmp_path, read_only=True).execute("SELECT count(*) FROM stints") == [(0,)]
    assert files_in(tmp_path) == before
