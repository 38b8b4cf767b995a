import json
import os
import sqlite3
import time
from contextlib import closing

import pytest

from tests.ledger.importers.pi_rows import RECORDED, START_MS, counted, served

HOME = ".local/share/opencode"
VERSION_1 = (RECORDED / "opencode/database.sql").read_text().splitlines()
VERSION_2 = (RECORDED / "opencode2/upgrade.sql").read_text().splitlines()
MARCH_MS = 1772400000000


@pytest.fixture
def database(imports):
    """Empty, of version 1, and held open as by a running opencode."""
    (imports.home / HOME).mkdir(parents=True)
    with closing(sqlite3.connect(imports.home / HOME / "opencode.db", isolation_level=None)) as opened:
        opened.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
        opened.executescript("".join(line for line in VERSION_1 if line.startswith("CREATE")))
        yield opened


def tokens(input=100, output=0, reasoning=0, **more):
    return {"input": input, "output": output, "reasoning": reasoning, "cache": {"read": 0, "write": 0}} | more


def reply(counters, at=START_MS, **fields):
    names = {"role": "assistant", "providerID": "openai", "modelID": "gpt-5.4"}
    return names | {"time": {"created": at, "completed": at + 1}, "tokens": counters} | fields


def put(database, id, data, *parts, session="s"):
    database.execute(
        "INSERT INTO message VALUES (?, ?, 0, 0, ?) ON CONFLICT DO UPDATE SET data = excluded.data",
        [id, session, json.dumps(data)],
    )
    for number, part in enumerate(parts):
        database.execute(
            "REPLACE INTO part VALUES (?, ?, ?, 0, 0, ?)", [f"{id}{number}", id, session, json.dumps(part)]
        )


def served_by_version_1():
    expected = served("opencode", without=["title"])
    compaction = expected[7]  # on the chat wire it takes cache writes for plain input
    compaction |= {"input": compaction["input"] + compaction["cache_write"], "cache_write": 0}
    return expected


@pytest.mark.parametrize("in_pieces", [False, True])
def test_a_recorded_session_and_its_fork_come_to_what_was_served_less_the_title(imports, database, in_pieces):
    messages = [line for line in VERSION_1 if line.startswith("INSERT INTO message")]
    database.executescript("".join(line for line in VERSION_1 if line.startswith("INSERT") and line not in messages))
    for statement in messages:
        database.execute(statement)
        if in_pieces:
            imports.run()

    rows = imports.run()

    assert counted(rows) == served_by_version_1()
    assert [row["role"] for row in rows] == [None] * 4 + ["subagent", None, None, "compaction"] + [None] * 3
    assert [row["session"] == rows[-1]["session"] for row in rows] == [False] * 9 + [True] * 2
    assert {row["project"] for row in rows} == {"/src/app"}
    assert rows[0]["cost_usd"] == 0.0021945  # as opencode itself has it
    assert imports.signals() == {"turn": 5, "compaction": 1, "tool_failure": 3}
    assert (imports.run(), imports.warnings()) == (rows, [])


@pytest.mark.parametrize("in_pieces", [False, True])
def test_a_recorded_upgrade_to_version_2_adds_only_what_was_served_after_it(imports, database, in_pieces):
    database.executescript("".join(line for line in VERSION_1 if line.startswith("INSERT")))
    for number, statement in enumerate(VERSION_2):
        if in_pieces and number % 10 == 0:
            imports.run()
        database.execute(statement)

    rows = imports.run()

    assert counted(rows) == served_by_version_1() + served("opencode2", without=["title"])
    assert [row["role"] for row in rows[11:]] == [None] * 4 + ["subagent", None, None, "compaction", None, None]
    assert [row["session"] == rows[-1]["session"] for row in rows] == [False] * 20 + [True]
    assert imports.signals() == {"turn": 9, "compaction": 2, "tool_failure": 6}
    assert imports.warnings() == []

    database.executescript("DROP TABLE message; DROP TABLE part; DELETE FROM session_message WHERE rowid % 10 = 8")
    assert imports.run() == rows


@pytest.mark.parametrize(
    ("version", "at", "counters", "output"),
    [
        ("1.3.15", START_MS, tokens(100, 30, 20), 30),
        ("1.3.16", START_MS, tokens(100, 30, 20), 50),
        ("0.0.0-beta-1", START_MS, tokens(100, 30, 20), 50),
        ("1.3.15", START_MS, tokens(100, 30, 20, total=150), 50),  # resumed by a later version
        ("1.19.5", START_MS, tokens(100, 30, 20, total=130), 30),  # forked by one
        ("1.19.5", MARCH_MS, tokens(100, 30, 20), 30),
        ("1.0.0", MARCH_MS, tokens(100, 30, 40), 70),  # a provider that never included it
    ],
)
def test_reasoning_is_in_the_output_once(imports, database, version, at, counters, output):
    database.execute(
        "INSERT INTO session (id, project_id, slug, directory, title, version, time_created, time_updated)"
        " VALUES ('s', '', '', '', '', ?, 0, 0)",
        [version],
    )
    put(database, "a", reply(counters, at))

    assert [row["output"] for row in imports.run()] == [output]


def test_rows_that_were_read_half_written_are_read_again(imports, database):
    now = int(time.time() * 1000)
    user = {"role": "user", "time": {"created": now}, "model": {"providerID": "openai"}}
    put(database, "a", user)
    put(database, "b", reply(tokens(100, 0, 5), time={"created": now}), {"type": "step-start"})
    put(database, "c", reply(tokens(7), now + 1), session="other")
    assert imports.tokens() == [7]

    put(database, "a", user, {"type": "text"})
    put(database, "b", reply(tokens(100, 30, 20), now))

    assert (imports.tokens(), imports.signals()) == ([150, 7], {"turn": 1})


def test_finished_rows_are_not_read_again_and_an_undo_hides_nothing(imports, database):
    for number in (1, 2, 3):
        put(database, f"m{number}", reply(tokens(number), START_MS + number))
        imports.run()
    put(database, "m1", reply(tokens(9)))
    database.execute("DELETE FROM message WHERE id = 'm3'")
    put(database, "m4", reply(tokens(4), START_MS + 4))

    assert imports.tokens() == [1, 2, 3, 4]


def test_each_step_is_a_request_and_a_command_of_the_users_is_none(imports, database):
    put(database, "a", reply(tokens(2)), *({"type": "step-finish", "tokens": tokens(size)} for size in (1, 2)))
    put(database, "b", reply(tokens(3), providerID="github-copilot"), session="begun in the same millisecond")
    put(database, "c", reply(tokens(0), START_MS + 1), {"type": "tool", "state": {"status": "completed"}})

    assert [(row["input"], row["subscription"]) for row in imports.run()] == [(1, 0), (2, 0), (3, 1)]


def test_a_session_that_version_1_wrote_to_both_tables_counts_once(imports, database):
    put(database, "a", reply(tokens(1)))
    for session, size in (("s", 1), ("other", 2)):
        data = json.dumps(reply(tokens(size), START_MS + 5))
        database.execute("INSERT INTO session_message VALUES (?1, ?1, 'assistant', 1, 0, 0, ?2)", [session, data])

    assert imports.tokens() == [1, 2]


def test_older_files_add_only_what_the_database_lacks(imports, database):
    put(database, "a", reply(tokens(1)))
    imports.write(f"{HOME}/storage/session/project/s.json", {"id": "s", "directory": "/src/app", "version": "1.0.0"})
    imports.write(f"{HOME}/storage/message/s/a.json", reply(tokens(1)))
    imports.write(f"{HOME}/storage/message/s/b.json", json.dumps(reply(tokens(100, 30, 20), START_MS + 1), indent=2))
    imports.write(f"{HOME}/storage/part/b/1.json", {"type": "tool", "callID": "1", "state": {"status": "error"}})

    assert imports.tokens() == [1, 130]
    assert (imports.run()[1]["project"], imports.signals()) == ("/src/app", {"tool_failure": 1})


def test_other_channels_and_moved_databases_are_found(imports, database, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(imports.home / "data"))
    monkeypatch.setenv("OPENCODE_DB", "chosen.sqlite")
    (imports.home / "data/opencode").mkdir(parents=True)
    for size, name in enumerate(
        [f"{HOME}/opencode-beta.db", "data/opencode/opencode.db", "data/opencode/chosen.sqlite"], 1
    ):
        put(database, "a", reply(tokens(size), START_MS + size))
        database.execute("VACUUM INTO ?", [str(imports.home / name)])
    database.execute("DELETE FROM message")

    assert imports.tokens() == [1, 2, 3]


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE message SET session_id = x'ff'",
        "UPDATE message SET data = replace(data, 'input', 'prompt')",
        "DROP TABLE message; DROP TABLE session_message",
    ],
)
def test_a_database_that_is_not_understood_is_reported(imports, database, change):
    put(database, "a", reply(tokens()))
    database.executescript(change)

    assert (imports.run(), len(imports.warnings())) == ([], 1)


@pytest.mark.parametrize("name", ["message/s/b.json", "part/b/1.json", "session/project/s.json"])
def test_a_file_past_the_limit_is_reported_and_costs_no_other_session(imports, name):
    imports.write(f"{HOME}/storage/message/other/a.json", reply(tokens(1)))
    imports.write(f"{HOME}/storage/message/s/b.json", reply(tokens(2), START_MS + 1))
    os.truncate(imports.write(f"{HOME}/storage/{name}", {}), 64 * 2**20 + 1)

    assert imports.tokens() == [1]
    assert [".json is over 64 MiB" in warning for warning in imports.warnings()] == [True]
