import json

import pytest
import zstandard

from tests.ledger.importers.recordings import recorded_files, served

START = 1788343200000
FOLDER = ".dsh/sessions/--src-app--"
ROUTE = {"provider": "deepseek-official", "model": "deepseek-v4-flash"}


def header(id="s", version=4, **more):
    return {"type": "session", "version": version, "id": id, "createdAt": START, "cwd": "/src/app"} | more


def event(type, seq, **data):
    return {"type": type, "seq": seq, "time": START + seq, "data": data}


def usage(input, output=0):
    return {"inputTokens": input, "outputTokens": output}


def reply(seq, input=100, output=20, step=1):
    message = {"id": f"m{seq}", "source": ROUTE}
    return event("assistant/message", seq, turn=1, step=step, message=message, usage=usage(input, output))


def chunk(seq, **chunk):
    return event("assistant/chunk", seq, turn=1, step=1, chunk=chunk)


def frames(*rows):
    return b"".join(
        zstandard.compress((row if isinstance(row, str) else json.dumps(row) + "\n").encode()) for row in rows
    )


def write(imports, name, *rows):
    path = imports.write(f"{FOLDER}/{name}", *rows)
    if name.endswith(".zstd"):
        path.write_bytes(frames(*rows))
    return path


@pytest.mark.parametrize("shares", [[1, 1], [n / 12 for n in range(1, 13)]], ids=["twice", "in pieces"])
def test_a_real_log_gives_what_was_served(imports, shares):
    for share in shares:
        for name, lines in recorded_files("dsh").items():
            write(imports, f"{name.parent.name}/{name.name}.zstd", *lines[: int(len(lines) * share)])
        rows = imports.run()

    buckets = ("input", "cache_read", "cache_write", "output")
    expected = []
    for one in served("dsh"):
        has_no_counters = one.get("cut") or one.get("rejected") or one.get("purpose") == "title"
        counters = [None if has_no_counters else one["usage"][name] for name in buckets]
        expected.append((one["model"], one.get("purpose"), *counters))
    found = [(row["model"], row["role"], *(row[name] for name in buckets)) for row in rows]
    assert sorted(found, key=str) == sorted(expected, key=str)
    assert all(row["cost_usd"] for row in rows if row["input"])
    assert {row["project"] for row in rows} == {"/src/app"}
    assert imports.signals() == {"turn": 4, "tool_failure": 2, "mcp_failure": 1, "compaction": 1}
    assert imports.warnings() == []


def test_old_generations_count_once_and_an_unknown_format_is_reported(imports):
    write(imports, "a/session.jsonl.zstd", header(version=0), reply(1))
    write(imports, "a/session.v3.jsonl.zstd", header(version=3), reply(1))
    unknown = write(imports, "b/session.v99.jsonl", header("t", version=99), reply(1))

    assert imports.tokens() == [120]
    assert imports.warnings() == [f"dsh: a session is in an unsupported format, so it is not counted: {unknown}"]


def test_the_newest_readable_generation_still_counts_beside_an_unknown_one(imports):
    write(imports, "a/session.v4.jsonl", header(), reply(1))
    write(imports, "a/session.v10.jsonl", header(version=10), reply(1), reply(2, step=2))

    assert imports.tokens() == [120]
    assert len(imports.warnings()) == 1


@pytest.mark.parametrize("first", [header(version=5), event("turn/start", 0)])
def test_an_unknown_header_is_reported(imports, first):
    write(imports, "a/session.jsonl", first, reply(1))

    assert imports.tokens() == []
    assert "unsupported format" in imports.warnings()[0]


def test_a_session_that_is_converted_between_imports_counts_once(imports):
    failed = [{"type": "usage", "usage": usage(7)}, {"type": "finish", "reason": {"kind": "error"}}]
    old = [chunk(1, **failed[0]), chunk(2, **failed[1]), event("llm/retry-started", 3), reply(4)]
    write(imports, "a/session.jsonl", header(version=0), *old)
    assert imports.tokens() == [7, 120]

    attempt = event("assistant/attempt", 1, turn=1, step=1, stream=[{"chunk": one} for one in failed])
    write(imports, "a/session.v4.jsonl", header(), attempt, event("llm/retry-started", 2), reply(3), reply(9, step=2))

    assert imports.tokens() == [7, 120, 120]


def test_a_torn_frame_keeps_the_rest_and_counts_once_it_is_whole(imports):
    path = write(imports, "a/session.v4.jsonl.zstd", header(), reply(1), reply(2, input=200, step=2))
    whole = path.read_bytes()
    path.write_bytes(whole[:-9])
    assert imports.tokens() == [120]

    path.write_bytes(whole)

    assert imports.tokens() == [120, 220]
    assert imports.warnings() == []


def test_damage_is_reported_and_spares_what_is_well_before_it(imports):
    long_row = event("system/message", 2, text="x" * 2**19)
    path = write(imports, "a/session.v4.jsonl.zstd", header(), reply(1), long_row)
    path.write_bytes(path.read_bytes() + b"this is no frame")

    assert imports.tokens() == [120]
    assert "compression is damaged" in imports.warnings()[0]


def test_the_message_wins_over_its_usage_chunk(imports):
    write(imports, "a/session.jsonl", header(version=0), chunk(1, type="usage", usage=usage(999)), reply(2))

    assert imports.tokens() == [120]


def test_a_usage_chunk_counts_before_its_message_comes_and_not_again(imports):
    write(imports, "a/session.jsonl", header(version=0), chunk(1, type="usage", usage=usage(100)))
    assert imports.tokens() == [100]

    imports.append(f"{FOLDER}/a/session.jsonl", reply(2))

    [row] = imports.run()
    assert (row["input"], row["output"], row["model"]) == (100, 20, "deepseek-v4-flash")


def test_an_old_fork_skips_its_seed(imports):
    write(imports, "b/session.jsonl", header(version=1, seedLength=2), reply(1), reply(2, input=5, step=2))

    assert imports.tokens() == [25]


def test_a_fork_of_a_fork_skips_up_to_the_last_inherited_mark(imports):
    marks = [event("session/end-seed", seq, inherited=True) for seq in (2, 4)]
    copied = [reply(1), marks[0], reply(3, step=2), marks[1]]
    resumed = event("session/end-seed", 6)
    write(imports, "b/session.v4.jsonl", header(isSeeded=True), *copied, reply(5, 5, step=3), resumed)

    assert imports.tokens() == [25]


def test_a_pruned_copy_of_a_failed_result_is_no_new_failure(imports):
    result = {"source": {"callId": "c"}, "content": [{"type": "tool-result", "isError": True, "content": []}]}
    copy = event("tool/result", 2, message=result) | {"surfaceOp": {"op": "replace"}}
    nested = event("tool/ptc-dispatch", 3, name="mcp__shop__order", subCallId="d", isError=True)
    write(imports, "a/session.jsonl", header(version=0), event("tool/result", 1, message=result), copy, nested)
    imports.run()

    assert imports.signals() == {"tool_failure": 1, "mcp_failure": 1}


def test_a_search_is_a_request_without_counters_and_bad_counters_are_reported(imports):
    search = event("web/deepseek-search-llm-request", 1, body={"model": "deepseek-v4-flash"})
    write(imports, "a/session.v4.jsonl", header(), search, event("plugin/own", 2, usage="any"), reply(3, input=-1))

    assert [(row["role"], row["input"]) for row in imports.run()] == [("search", None)]
    [warning] = imports.warnings()
    assert "a record can't be read, so whatever it held is not counted: " in warning


def test_dsh_home_moves_the_logs(imports, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(imports.home / "elsewhere"))
    imports.write("elsewhere/sessions/app/a/session.v4.jsonl", header(), reply(1))

    assert imports.tokens() == [120]


@pytest.mark.parametrize("depth", [600, 100_000])
def test_a_result_that_is_nested_too_deep_is_named_and_costs_no_other_session(imports, depth):
    nested = '{"content":[' * depth + "]}" * depth
    result = json.dumps(event("tool/result", 1, message="NESTED")).replace('"NESTED"', nested)
    write(imports, "deep/session.v4.jsonl", header("deep"), result + "\n")
    write(imports, "s/session.v4.jsonl", header(), reply(1))

    assert imports.tokens() == [120]
    assert "not counted" in imports.warnings()[0]
