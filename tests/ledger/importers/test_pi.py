import os

import pytest

from tests.ledger.importers.pi_rows import COUNTERS, RECORDED, counted, event, header, message, reply, served, usage

FOLDER = ".pi/agent/sessions/--src-app--"
LOG = f"{FOLDER}/s.jsonl"


@pytest.mark.parametrize("in_pieces", [False, True])
def test_a_recorded_session_and_its_fork_come_to_what_was_served(imports, in_pieces):
    for name in ("first.jsonl", "fork.jsonl"):
        text = (RECORDED / "pi" / name).read_text()
        for start in range(0, len(text), 1500):
            imports.append(f"{FOLDER}/{name}", text[start : start + 1500])
            if in_pieces:
                imports.run()
    expected = served("pi")
    history, split_turn = expected[5:7]  # one compaction, which pi logs as a sum
    expected[5:7] = [history | {name: history[name] + split_turn[name] for name in COUNTERS}]

    rows = imports.run()

    assert counted(rows) == expected
    assert [row["role"] for row in rows] == [None] * 5 + ["compaction"] + [None] * 3
    assert {row["project"] for row in rows} == {"/src/app"}
    assert rows[0]["cost_usd"] == 0.00214725  # as pi itself has it
    assert imports.signals() == {"turn": 5, "compaction": 1, "tool_failure": 1, "mcp_failure": 2}
    assert (imports.run(), imports.warnings()) == (rows, [])


def test_a_fork_owns_only_its_own_requests_even_if_its_parent_was_written_last(imports):
    parent = imports.write(LOG, header(), reply(1, 100))
    fork = imports.write(f"{FOLDER}/a.jsonl", header("fork", 5, parentSession=str(parent)), reply(1, 100), reply(6, 50))
    os.utime(fork, (1, 1))

    assert [(row["session"], row["input"]) for row in imports.run()] == [("s", 100), ("fork", 50)]


def test_abandoned_branches_and_their_summaries_count_and_subagent_artifacts_do_not(imports):
    branches = [reply(second, 100) | {"parentId": "root"} for second in (1, 2)]
    imports.write(LOG, header(), *branches, event("branch_summary", 3, usage=usage(7)))
    imports.write(f"{FOLDER}/subagent-artifacts/copy.jsonl", header("copy"), reply(4, 100))

    assert imports.tokens() == [100, 100, 7]


def test_a_file_that_pi_migrates_is_not_counted_again(imports):
    imports.write(LOG, header(version=1), reply() | {"id": None})
    imports.run()
    imports.write(LOG, header(), reply())

    assert imports.tokens() == [100]


@pytest.mark.parametrize(
    ("model", "cost", "expected"),
    [
        ("claude-sonnet-4-6", {"total": 0.375}, 0.6),  # its own estimate has the five-minute rate
        ("claude-sonnet-4-6", {"total": 0.5, "totalFromProvider": True}, 0.5),
        ("unheard-of", {"total": 0.375}, 0.375),
        ("unheard-of", {"total": 0}, None),
    ],
)
def test_the_price_is_the_providers_then_the_tables_then_pis(imports, model, cost, expected):
    imports.write(LOG, header(), reply(model=model, usage=usage(0, cacheWrite=100000, cacheWrite1h=100000, cost=cost)))

    assert [row["cost_usd"] for row in imports.run()] == [expected]


def test_work_beside_the_conversation_counts_under_its_own_model_or_none(imports):
    imports.write(
        LOG,
        header(),
        event("model_change", 0, provider="openai-codex", modelId="gpt-5.4"),
        event("usage", 1, kind="cache_warm", provider="anthropic", model="claude-sonnet-4-6", usage=usage(1)),
        event("usage", 2, kind="private words", provider="openai", model="gpt-5.5", usage=usage(2)),
        message("toolResult", 3, toolName="ask", usage=usage(3), details=["anything"]),
        event("compaction", 4, usage=usage(4), fromHook=True),
        event("compaction", 5),
        reply(6, 6, provider="openrouter", model="auto", responseModel="openai/gpt-5.4"),
    )

    assert [(row["role"], row["model"], row["input"], row["subscription"]) for row in imports.run()] == [
        ("cache_warm", "claude-sonnet-4-6", 1, 0),
        ("extension", "gpt-5.5", 2, 0),
        ("tool", "", 3, 0),
        ("compaction", "", 4, 0),
        ("compaction", "gpt-5.4", None, 1),
        (None, "openai/gpt-5.4", 6, 0),
    ]


def test_a_stopped_reply_is_a_request_only_if_it_had_begun(imports):
    begun = [{"type": "text", "text": "Let me"}]
    imports.write(
        LOG, header(), reply(1, 0, stopReason="aborted", content=[]), reply(2, 0, stopReason="aborted", content=begun)
    )

    assert [(row["time"] % 60, row["input"]) for row in imports.run()] == [(2, None)]


@pytest.mark.parametrize(
    ("row", "warning"),
    [
        (header(version=4), "newer"),
        (reply(2, usage={"inputTokens": 5}), "can't be read"),
        (event("message", 2), "unknown format"),
    ],
)
def test_what_is_not_understood_is_reported(imports, row, warning):
    imports.write(LOG, row, reply())

    assert imports.tokens() == [100]
    assert [warning in line for line in imports.warnings()] == [True]


def test_sessions_are_found_wherever_pi_was_told_to_keep_them(imports, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", "~/work")
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", "~/variable")
    imports.write("work/settings.json", {"sessionDir": "~/setting"})
    for number, place in enumerate(["work/sessions/app", "variable", "setting", FOLDER], 1):
        imports.write(f"{place}/s.jsonl", header(), reply(number, number))

    assert imports.tokens() == [1, 2, 3, 4]


def test_settings_that_are_nested_too_deep_are_passed_over(imports):
    imports.write(".pi/agent/settings.json", '{"more":' + "[" * 100_000)
    imports.write(LOG, header(), reply(1, 100))

    assert len(imports.run()) == 1


def test_settings_past_the_limit_are_reported_until_they_are_mended(imports):
    os.truncate(imports.write(".pi/agent/settings.json", {}), 64 * 2**20 + 1)
    imports.write(LOG, header(), reply(1, 1))
    imports.write("chosen/s.jsonl", header(), reply(2, 2))

    assert imports.tokens() == [1]
    assert ["settings.json is over 64 MiB" in warning for warning in imports.warnings()] == [True]

    imports.write(".pi/agent/settings.json", {"sessionDir": "~/chosen"})
    assert (imports.tokens(), imports.warnings()) == ([1, 2], [])
