import csv
import io
import json
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pexpect
import pytest

from tests.ledger.importers.rows import claude_reply
from tests.ledger.importers.support import Imports
from tests.scripted import Fail, Usage, say
from tests.support import CHECK, DONE, FIX, bash

USAGE = ("input", "cache_read", "cache_write", "output", "reasoning")


@pytest.fixture
def log(scratch_home):
    """Adds a request to Claude Code's log. By default it costs $3."""
    written = []

    def add(at="2026-09-02T10:00:00Z", input=1_000_000, **fields):
        written.append(claude_reply(f"msg_{len(written)}", input=input, timestamp=at, **fields))
        Imports(scratch_home).append(".claude/projects/app/s.jsonl", written[-1])

    return add


def cost(pit, *arguments):
    return json.loads(pit.hames("cost", "--json", *arguments).stdout)


def column(pit, key, *arguments, of="cost_usd"):
    return {row[key]: row[of] for row in cost(pit, "--by", key, *arguments)["rows"]}


def test_with_nothing_spent_it_says_where_it_looked_and_zero_is_true(pit):
    found = cost(pit)

    assert (found["rows"], found["warnings"], list(found)) == ([], [], ["rows", "total", "warnings"])
    assert [found["total"][name] for name in ("requests", *USAGE, "cost_usd")] == [0] * 7
    assert "from the logs of claude, codex" in pit.hames("cost").stdout
    assert pit.hames("cost", "--csv").stdout.startswith("day,requests,input,cache_read,")


def test_our_own_runs_and_another_agents_are_in_one_report(pit, log):
    log()
    outcome = pit.work(say("Hi.", usage=Usage(100, 300, 0, 50, 20)))

    [claude, ours] = cost(pit, "--by", "Agent, model,provider,seat", "--by", "role,project,session,task")["rows"]

    assert list(ours.values())[:15] == [
        *("hames", "test-model", None, "test", "implement", str(pit.root), outcome.session, None),
        *(1, 100, 300, 0, 50, 20, 0.0005),
    ]
    assert (ours["cache_hit_rate"], ours["reasoning_share"]) == (0.75, 0.4)
    assert list(claude.values())[:9] == [
        "claude",
        "claude-sonnet-4-6",
        "anthropic",
        None,
        None,
        "/src/app",
        "s",
        None,
        1,
    ]


@pytest.mark.parametrize(
    ("zone", "days"),
    [
        ("UTC", {"2026-08-31": 3}),
        ("Asia/Kathmandu", {"2026-08-31": 1, "2026-09-01": 2}),
        ("+05:30", {"2026-08-31": 2, "2026-09-01": 1}),
    ],
)
def test_one_zone_groups_and_filters(pit, log, monkeypatch, zone, days):
    for at in ("18:14:59", "18:15:00", "18:30:00"):
        log(f"2026-08-31T{at}Z")

    assert column(pit, "day", "--tz", zone, of="requests") == days
    assert cost(pit, "--tz", zone, "--until", "Aug 2026")["total"]["requests"] == days["2026-08-31"]
    monkeypatch.setenv("TZ", "NPT-5:45")
    assert column(pit, "month", of="requests") == {"2026-08": 1, "2026-09": 2}


def test_a_week_goes_by_its_monday(pit, log):
    for day in ("06", "07", "13"):
        log(f"2026-09-{day}T12:00:00Z")

    assert column(pit, "week", "--tz", "utc") == {"2026-08-31": 3, "2026-09-07": 6}


@pytest.mark.parametrize(
    ("since", "until", "minutes"),
    [
        ("10:05", "10:50", [5, 14, 20, 47]),
        ("10:06", "10:14:30", [14]),
        ("10:15", "10:48", [20, 47]),
        ("10:14", "10:21", [14, 20]),
    ],
)
def test_a_span_is_exact_to_the_second(pit, log, since, until, minutes):
    for minute in (1, 5, 14, 20, 47, 50):
        log(f"2026-09-02T10:{minute:02}:00Z", input=2**minute % 1_000_003)

    total = cost(pit, "--tz", "utc", "--since", f"2026-09-02 {since}", "--until", f"2026-09-02 {until}")["total"]

    assert total["input"] == sum(2**minute % 1_000_003 for minute in minutes)


def test_where_narrows_by_any_label(pit, log):
    log(model="claude-opus-4-6", cwd="/src/[app]")
    log(cwd=str(pit.root), sessionId="3f2a9")
    log(cwd="/src/it's")

    assert column(pit, "model", "--where", "model=*OPUS*") == {"claude-opus-4-6": 5}
    assert column(pit, "project", "--where", "project=[app]", "--where", "project=it's") == {
        "/src/[app]": 5,
        "/src/it's": 3,
    }
    assert column(pit, "session", "--where", "project=.", "--where", "session=3f") == {"3f2a9": 3}
    assert cost(pit, "--where", "agent=codex,claude", "--where", "role=-")["total"]["requests"] == 3
    assert pit.hames("cost", "--where", "agent=codex").stdout == "No request matches.\n"


def test_an_unpriced_model_is_never_free_and_is_priced_once_it_can_be(pit, log):
    log()
    log(model="mystery-1.5")

    found = cost(pit, "--by", "model")
    assert [(row["cost_usd"], row["unpriced_requests"]) for row in found["rows"]] == [(3, 0), (None, 1)]
    assert (found["total"]["cost_usd"], found["total"]["unpriced_requests"]) == (3, 1)
    assert found["warnings"] == [
        "claude: no price is known for mystery-1.5, so the cost leaves out 1 request."
        ' Give it one in the config: [prices."mystery-1.5"]'
    ]
    assert "$3.00+" in pit.hames("cost").stdout

    pit.configure('[prices."Mystery-1.5"]\ninput = 7\noutput = 9')
    assert column(pit, "model") == {"mystery-1.5": 7, "claude-sonnet-4-6": 3}


def test_a_request_with_no_counters_is_unknown(pit, log):
    log(input=0)

    found = cost(pit)

    assert [found["total"][name] for name in ("requests", "input", "cost_usd")] == [1, None, None]
    assert found["warnings"] == ["claude: no token counts are known for 1 request to claude-sonnet-4-6."]


def test_history_keeps_its_prices_until_it_is_repriced_and_that_can_be_undone(pit, log):
    log("2026-08-02T10:00:00Z")
    log("2026-09-02T10:00:00Z")
    cost(pit)
    pit.configure('[prices]\n"anthropic/claude-sonnet-4-6" = { input = 1, output = 5 }')
    log("2026-10-02T10:00:00Z")

    assert list(column(pit, "month").values()) == [3, 3, 1]
    assert list(column(pit, "month", "--reprice", "--since", "2026-09").values()) == [1, 1]
    assert [row["price_source"][:6] for row in pit.ledger()] == ["genai-", "config", "config"]
    pit.configure()
    assert list(column(pit, "month", "--reprice").values()) == [3, 3, 3]


def test_our_own_calls_are_repriced_by_their_seat_unless_it_is_gone(pit):
    pit.work(say("Hi.", usage=Usage(1_000_000, output=0)))

    pit.configure("budget.day_usd = 10", price={"input": 4, "output": 4})
    total = cost(pit, "--reprice")["total"]
    assert (total["cost_usd"], total["budget_left_usd"]) == (4, {"day": 6})

    pit.configure(model="another")
    assert cost(pit, "--reprice")["total"]["cost_usd"] == 4


def test_a_projects_config_does_not_price_the_ledger(pit, log):
    log()
    pit.write(".hames/config.toml", "prices.claude-sonnet-4-6 = { input = 0, output = 0 }\nbudget.day_usd = 2")
    assert pit.hames("trust", "--yes").returncode == 0

    total = cost(pit)["total"]

    assert (total["cost_usd"], total["budget_left_usd"]) == (3, {"day": 2})


def test_a_self_hosted_seat_shows_its_energy(pit):
    pit.configure(watts=234, tokens_per_second=130)
    pit.work(say("Hi.", usage=Usage(output=500)))

    assert column(pit, "seat", of="energy_wh") == {"test": 0.25}
    assert "0.25 Wh" in pit.hames("cost").stdout


def test_a_verified_success_bears_the_cost_of_the_runs_that_failed_but_not_of_other_agents(pit, log):
    log()
    pit.work(Fail(401), checks=[CHECK])
    pit.work(bash("touch unchecked"), DONE)
    pit.work(FIX, DONE, checks=[CHECK])

    total = cost(pit)["total"]

    assert (total["verified_successes"], total["usd_per_verified_success"]) == (1, 4 * 0.00014)
    assert column(pit, "agent", of="verified_successes") == {"claude": 0, "hames": 1}
    assert "Verified successes: 1, at $0.000560 each" in pit.hames("cost").stdout


def test_an_unpriced_request_makes_the_cost_of_a_success_a_lower_bound(pit):
    pit.work(say("It subtracts.", usage=None))
    pit.work(FIX, DONE, checks=[CHECK])

    total, text = cost(pit)["total"], pit.hames("cost").stdout

    assert (total["usd_per_verified_success"], total["unpriced_in_runs"]) == (2 * 0.00014, 1)
    assert "Verified successes: 1, at $0.000280+ each" in text
    assert [line.split()[-2:] for line in text.splitlines() if line.startswith("total")] == [["$0.000280+"] * 2]


def test_a_success_with_no_priced_request_has_an_unknown_cost(pit):
    pit.configure(price=None)
    pit.work(FIX, DONE, checks=[CHECK])
    assert "Verified successes: 1, at an unknown cost." in pit.hames("cost").stdout


def test_a_session_has_its_signals(pit):
    pit.work(bash("false"), DONE)
    pit.resume(DONE, task="again")

    [row] = cost(pit, "--by", "session")["rows"]

    assert [row[name] for name in ("turns", "compactions", "tool_failures", "mcp_failures")] == [2, 0, 1, 0]


def test_another_seat_is_compared_at_its_own_hours_and_context_rates(pit, log):
    log("2026-09-02T02:00:00Z", input=100_000)
    log("2026-09-02T12:00:00Z", input=100_000)
    log("2026-09-02T12:01:00Z", input=300_000)

    assert column(pit, "day", "--compare", "deepseek", "--tz", "utc", of="compared_usd") == {"2026-09-02": 0.132}
    assert cost(pit, "--compare", "openai/gpt-5.4")["total"]["compared_usd"] == 0.25 + 0.25 + 1.5
    assert cost(pit, "--compare", "claude-opus-4-7")["total"]["compared_usd"] == 2.5
    assert (
        "The same tokens would have cost $0.50 on test (test-model)." in pit.hames("cost", "--compare", "test").stdout
    )


def test_use_on_a_subscription_is_labelled_as_an_api_equivalent(pit, log):
    log()
    pit.work(DONE)
    pit.configure('subscriptions = ["claude"]')

    assert column(pit, "agent", of="subscription_usd") == {"claude": 3, "hames": 0}
    assert "~ marks an API equivalent: $3.00 of this" in pit.hames("cost").stdout
    pit.configure('subscriptions = ["Claude Code"]')
    assert "Did you mean 'claude'?" in cost(pit)["error"]["message"]


def test_the_default_view(pit, log, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    now = datetime.now(UTC)
    for days in (1, 2, 2, 9, 10):
        log((now - timedelta(days)).isoformat(), input=0, usage={"cache_read_input_tokens": 10**7})
    pit.configure("budget.month_usd = 50")

    lines = [" ".join(line.split()) for line in pit.hames("cost").stdout.splitlines()]

    assert lines[:2] == ["agent requests in cached out reasoning cost", f"claude 5 50.0M 100% 0 - $15.00 {'█' * 24}"]
    assert f"{now - timedelta(1):%Y-%m-%d} 1 10.0M 100% 0 - $3.00 {'█' * 12}" in lines
    assert "The last 7 days: $9.00, up 50% on the 7 before." in lines
    assert any(line.startswith("Budget left: $50.00 of this month's $50.00") for line in lines)


def test_a_table_fits_the_terminal_and_a_log_cannot_drive_it(pit, log, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    log(cwd="/src/" + "测试/" * 40 + "app", model="m\x1b[2J\nx\u202e")
    command = str(Path(sys.executable).with_name("hames"))

    shown = pexpect.spawn(command, ["cost", "--by", "project,model"], dimensions=(24, 80), encoding="utf-8").read()

    row = shown.splitlines()[1]
    assert row.startswith("…") and "/app  m x\ufffd " in row  # noqa: PT018
    assert len(row) + row.count("测") + row.count("试") <= 80
    assert "\x1b" not in shown


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", '=HYPERLINK("a","b"),\n=2'])
def test_text_in_csv_is_no_formula(pit, log, name):
    log(model=name, input=1)
    log(input=1)

    done = pit.hames("cost", "--by", "model", "--csv")

    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [(row["model"], row["cost_usd"]) for row in rows] == [("claude-sonnet-4-6", "0.000003"), (f"'{name}", "")]
    assert "no price is known" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--by", "modle"], "Did you mean 'model'?"),
        (["--since", "02/09/2026"], "could be 2026-02-09 or 2026-09-02"),
        (["--since", "2026-09-03", "--until", "2026-09-02"], "it would run from 2026-09-03 00:00 to 2026-09-03 00:00"),
        (["--tz", "Europe/Atens"], "Did you mean 'Europe/Athens'?"),
        (["--where", "codex"], "takes KEY=VALUE"),
        (["--where", "1=1 OR 1=1"], "--where takes agent"),
        (["--compare", "nowhere"], "There is no seat 'nowhere'"),
        (["--compare", "openai/never-heard-of-it"], "has no known price"),
        (["--where", "day=2026-09-02"], "with --since and --until"),
        (["--reprice", "--where", "agent=pi"], "covers a whole span"),
        (["--csv"], "not both"),
    ],
)
def test_bad_usage_is_refused_before_any_import(pit, arguments, said):
    done = pit.hames("cost", "--json", *arguments)

    assert done.returncode == 2
    assert said in json.loads(done.stdout)["error"]["message"]
    assert not (pit.home / "ledger.sqlite").exists()


def test_an_unpriced_week_is_no_fall_in_spend(pit, log):
    log((datetime.now(UTC) - timedelta(9)).isoformat())
    log((datetime.now(UTC) - timedelta(1)).isoformat(), model="mystery")

    assert "The last 7 days: unknown." in pit.hames("cost").stdout


def test_a_day_that_is_soon_to_come_can_end_a_span(pit, log):
    log(datetime.now(UTC).isoformat())

    assert cost(pit, "--until", f"{datetime.now(UTC) + timedelta(5):%d %b}")["total"]["requests"] == 1


def test_one_tier_can_be_priced_and_a_price_that_matches_nothing_is_named(pit, log):
    log(model="claude-opus-4-6")
    log(model="claude-opus-4-6", usage={"speed": "fast"})
    assert '[prices."claude-opus-4-6@fast"]' in cost(pit)["warnings"][0]
    pit.configure(
        '[prices]\n"claude-opus-4-6@fast" = { input = 30, output = 1 }\nclaude-opus = { input = 1, output = 1 }'
    )

    found = cost(pit, "--reprice")

    assert found["total"]["cost_usd"] == 35
    assert found["warnings"] == ["The price of 'claude-opus' matches no request. Did you mean 'claude-opus-4-6'?"]


@pytest.mark.parametrize("by", ["session", "day,agent,model", "agent,model,provider,project"])
def test_minor_columns_give_way_in_a_narrow_terminal(pit, log, monkeypatch, by):
    monkeypatch.setenv("NO_COLOR", "1")
    for model in ("claude-opus-4-6", "claude-opus-4-7", "claude-haiku-4-5-20251001"):
        log(model=model, sessionId=f"{model}-3f2a-4c1d-9e0b-7a08b2f9a578")
    command = str(Path(sys.executable).with_name("hames"))

    shown = pexpect.spawn(
        command, ["cost", "--by", by, "--compare", "test"], dimensions=(24, 80), encoding="utf-8"
    ).read()

    table = shown.splitlines()[:5]
    assert max(map(len, table)) <= 80
    assert table[-1].endswith("$11.00")
    assert by == "session" or all(model in shown for model in ("opus-4-6", "opus-4-7"))
