import json
import os
from datetime import UTC, datetime

import pytest

from hames.ledger.importers import grok
from tests.ledger.importers.recordings import recorded_files, served, sums

START = 1788343200
UNIFIED = ".grok/logs/unified.jsonl"
MAIN, CHILD, FORK = (f"0000000{n}-0000-7000-8000-000000000000" for n in (1, 2, 3))


def stamp(second):
    return datetime.fromtimestamp(START + second, UTC).isoformat()


def logged(second, msg, sid=MAIN, **ctx):
    return {"ts": stamp(second), "pid": 41, "sid": sid, "msg": msg, "ctx": ctx}


def request(second, tokens, sid=MAIN):
    return logged(second, "shell.turn.inference_done", sid, loop_index=1, prompt_tokens=tokens, completion_tokens=0)


def update(second, kind, **fields):
    params = {"update": {"sessionUpdate": kind} | fields, "_meta": {"agentTimestampMs": (START + second) * 1000}}
    return {"timestamp": START + 999, "params": params}


def prompt(second, index=0, **marks):
    return update(second, "user_message_chunk", _meta={"modelId": "grok-4.3", "promptIndex": index} | marks)


def spend(tokens, calls=1, **more):
    return {"inputTokens": tokens, "outputTokens": 0, "modelCalls": calls} | more


def completed(second, tokens, calls=1, **more):
    usage = spend(tokens, calls, numTurns=calls) | more
    return update(second, "turn_completed", prompt_id=f"p{second}", usage=usage)


def session(imports, id, *rows, **summary):
    about = {"info": {"cwd": "/src/app"}, "created_at": stamp(0)} | summary
    imports.write(f".grok/sessions/%2Fsrc%2Fapp/{id}/summary.json", about)
    return imports.write(f".grok/sessions/%2Fsrc%2Fapp/{id}/updates.jsonl", *rows)


def delegation(second):
    return [update(second, kind, child_session_id=CHILD) for kind in ("subagent_spawned", "subagent_finished")]


def expected():
    """Without its side calls. On this wire Grok Build takes cache writes for input."""
    kept = [one for one in served("grok") if one.get("purpose") in (None, "subagent")]
    for usage in filter(None, (one["usage"] for one in kept)):
        usage |= {"input": usage["input"] + usage["cache_write"], "cache_write": 0}
    return kept


def install(imports, keep=lambda name, row: True):
    for name, lines in recorded_files("grok").items():
        if kept := [line for line in lines if name.suffix == ".json" or keep(name, json.loads(line))]:
            imports.write(f".grok/{name}", *kept)


def time_of(row):
    return (
        datetime.fromisoformat(row["ts"]).timestamp()
        if "ts" in row
        else row["params"]["_meta"]["agentTimestampMs"] / 1000
    )


@pytest.mark.parametrize("in_pieces", [False, True])
def test_a_real_log_gives_what_was_served(imports, in_pieces):
    files = recorded_files("grok")
    for now in [time_of(json.loads(line)) for name in files if name.stem == "unified" for line in files[name]]:
        if in_pieces:
            install(imports, lambda name, row, now=now: time_of(row) <= now)
            imports.run()
    install(imports)

    rows = imports.run()

    assert [(row["role"], sums([row])) for row in rows] == [(one.get("purpose"), sums([one])) for one in expected()]
    assert [row["input"] is None for row in rows] == [one["usage"] is None for one in expected()]
    assert all(row["cost_usd"] for row in rows if row["input"])
    assert {(row["project"], row["summed"]) for row in rows} == {("/src/app", None)}
    assert imports.signals() == {"turn": 6, "tool_failure": 2, "mcp_failure": 1, "compaction": 1}
    assert imports.warnings() == []
    install(imports)
    assert imports.run() == rows


@pytest.mark.parametrize("lost", range(1, 10))
def test_real_requests_that_were_trimmed_away_still_count_within_their_turns(imports, lost):
    [lines] = [lines for name, lines in recorded_files("grok").items() if name.stem == "unified"]
    last_lost = [json.loads(line) for line in lines if "inference_done" in line][lost - 1]
    install(imports, lambda name, row: "ts" not in row or row["ts"] > last_lost["ts"])

    rows = imports.run()

    assert sums(rows) == sums(expected())
    assert sum(row["summed"] or 1 for row in rows) == len(expected())


def test_real_requests_count_without_their_sessions(imports):
    imports.write(UNIFIED, *next(lines for name, lines in recorded_files("grok").items() if name.stem == "unified"))

    rows = imports.run()

    assert [row["output"] for row in rows] == [one["usage"] and one["usage"]["output"] for one in expected()]
    assert [row["model"] for row in rows if row["role"]] == ["grok-4.3"]


def test_a_log_that_is_trimmed_in_place_to_the_same_size_loses_and_repeats_nothing(imports):
    imports.write(UNIFIED, request(1, 100), request(2, 200))
    imports.run()
    imports.write(UNIFIED, request(2, 200), request(3, 300))

    assert imports.tokens() == [100, 200, 300]


def test_a_request_that_was_imported_and_then_trimmed_is_not_counted_again_in_its_turn(imports):
    imports.write(UNIFIED, request(1, 100))
    imports.run()
    imports.write(UNIFIED, request(3, 4))
    session(imports, MAIN, prompt(0), completed(4, 124, calls=3))

    assert imports.tokens() == [100, 4, 20]


def test_requests_that_turn_up_after_their_turns_total_are_not_added(imports):
    session(imports, MAIN, prompt(0), completed(3, 300, calls=2))
    imports.run()
    imports.write(UNIFIED, request(1, 100), request(2, 200), request(5, 7))

    assert imports.tokens() == [300, 7]


def test_a_killed_turns_requests_are_not_taken_from_the_next_turns_total(imports):
    imports.write(UNIFIED, request(1, 100))
    session(imports, MAIN, prompt(0), prompt(5, index=1), completed(7, 300))

    assert imports.tokens() == [100, 300]


def test_each_turns_total_stands_alone_at_the_agents_own_time(imports):
    counters = {"outputTokens": 100, "cachedReadTokens": 800, "cacheCreationTokens": 50, "reasoningTokens": 60}
    session(imports, MAIN, prompt(0), completed(1, 1000, **counters), prompt(2, index=1), completed(3, 2000))

    first, second = imports.run()

    buckets = ("input", "cache_read", "cache_write", "output", "reasoning")
    assert [first[name] for name in buckets] == [150, 800, 50, 100, 60]
    assert (first["time"], second["input"]) == (START + 1, 2000)


def test_a_fork_without_event_ids_is_told_by_its_date(imports):
    imports.write(UNIFIED, request(1, 100))
    history = [prompt(0), completed(2, 100)]
    session(imports, MAIN, *history)
    lineage = {"created_at": stamp(5), "forked_at": stamp(5), "parent_session_id": MAIN}
    session(imports, FORK, *history, prompt(6, index=1), completed(7, 5), **lineage)

    assert [(row["session"], row["input"]) for row in imports.run()] == [(MAIN, 100), (FORK, 5)]


def test_a_real_fork_keeps_the_history_of_an_original_that_is_gone(imports):
    [fork] = [name.parent for name, lines in recorded_files("grok").items() if "forked_at" in lines[0]]
    install(imports, lambda name, row: name.parent == fork)

    assert sums(imports.run()) == sums(expected()[:9])


@pytest.mark.parametrize("held_by", ["its own total", "its request", "its parent's total"])
def test_a_subagent_counts_once_under_its_own_model_wherever_it_is_held(imports, held_by):
    models = {"grok-4.3": spend(100), "grok-4.5": spend(20)}
    session(imports, MAIN, prompt(0), *delegation(1), completed(5, 120, calls=2, numTurns=1, modelUsage=models))
    if held_by == "its own total":
        total = completed(3, 20, modelUsage={"grok-4.5": spend(20)})
        session(imports, CHILD, prompt(1), total, session_kind="subagent")
    elif held_by == "its request":
        imports.write(UNIFIED, logged(1, "model changed", CHILD, model="grok-4.5"), request(2, 20, CHILD))

    assert sorted((row["model"], row["input"]) for row in imports.run()) == [("grok-4.3", 100), ("grok-4.5", 20)]


def test_a_subagent_that_outlives_its_turn_is_taken_from_no_total(imports):
    spawned, finished = delegation(1)
    session(imports, MAIN, prompt(0), spawned, completed(2, 100), prompt(3, index=1), finished, completed(6, 200))
    session(imports, CHILD, prompt(1), completed(4, 20), session_kind="subagent")

    assert imports.tokens() == [100, 20, 200]


def test_a_turn_that_ends_during_the_import_counts_once(imports, monkeypatch):
    imports.write(UNIFIED, request(1, 100))
    session(imports, MAIN, prompt(0))
    imports.run()
    session(imports, MAIN, prompt(0), *delegation(2))
    read = grok.read

    def read_late(log):
        imports.append(UNIFIED, request(3, 20, CHILD), request(5, 4))
        session(imports, CHILD, prompt(2), completed(4, 20), session_kind="subagent")
        session(imports, MAIN, prompt(0), *delegation(2), completed(6, 124, calls=3, numTurns=2))
        return read(log)

    with monkeypatch.context() as patch:
        patch.setattr(grok, "read", read_late)
        imports.run()

    assert imports.tokens() == [100, 20, 4]


def test_a_turns_bill_is_shared_among_its_requests_less_its_subagents(imports):
    imports.write(UNIFIED, request(1, 100), request(3, 50, CHILD), request(5, 300))
    session(imports, MAIN, prompt(0))
    imports.run()
    session(imports, CHILD, prompt(2), completed(4, 50, costUsdTicks=10**10), session_kind="subagent")
    total = completed(6, 450, calls=3, numTurns=2, costUsdTicks=3 * 10**10)
    session(imports, MAIN, prompt(0), *delegation(2), total)

    assert [row["cost_usd"] for row in imports.run()] == [0.5, 1, 1.5]


@pytest.mark.parametrize("flag", ["usageIsIncomplete", "costIsPartial"])
def test_a_doubtful_bill_is_not_used(imports, flag):
    session(imports, MAIN, prompt(0), completed(1, 100, costUsdTicks=10**10, **{flag: True}))

    assert [(row["input"], row["billed_usd"]) for row in imports.run()] == [(100, None)]


def test_a_model_follows_its_session_and_not_its_process(imports):
    imports.write(UNIFIED, logged(0, "model changed", model="grok-4.5"))
    imports.write(f".grok/sessions/app/{FORK}/summary.json", {"current_model_id": "grok-4.3"})
    imports.run()
    imports.append(UNIFIED, request(1, 1), request(2, 2, CHILD), request(3, 3, FORK))

    assert [row["model"] for row in imports.run()] == ["grok-4.5", "", "grok-4.3"]


def test_a_message_in_pieces_is_one_turn_and_a_wake_up_is_none(imports):
    session(imports, MAIN, prompt(0), prompt(1), completed(2, 1), prompt(3, index=1, hideFromScrollback=True))
    imports.run()

    assert imports.signals() == {"turn": 1}


def test_bad_counters_are_reported_and_grok_home_moves_the_logs(imports, monkeypatch):
    monkeypatch.setenv("GROK_HOME", str(imports.home / "elsewhere"))
    imports.write("elsewhere/logs/unified.jsonl", request(1, "many"), request(2, 100))

    assert imports.tokens() == [100]
    assert "a record can't be read" in imports.warnings()[0]


def test_a_summary_past_the_limit_is_reported_until_it_is_mended(imports):
    updates = session(imports, MAIN, prompt(0), completed(2, 7))
    os.truncate(updates.with_name("summary.json"), 64 * 2**20 + 1)

    assert imports.tokens() == []
    assert ["summary.json is over 64 MiB" in warning for warning in imports.warnings()] == [True]

    updates.with_name("summary.json").write_text("{}")
    assert (imports.tokens(), imports.warnings()) == ([7], [])
