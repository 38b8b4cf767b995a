"""`hames prefix`: the parts, their price, what was cut, and the CI check."""

import json

import pytest

from tests.scripted import Turn, Usage, say
from tests.support import DONE, bash, tool_names


def audit(pit, *flags):
    done = pit.hames("prefix", "--json", *flags)
    return json.loads(done.stdout) | {"exit": done.returncode}


@pytest.mark.parametrize("role", ["implement", "explore"])
def test_the_parts_are_what_is_really_sent(pit, server, role):
    pit.write("AGENTS.md", "Use tabs. @style.md")
    pit.write("style.md", "Short lines.")
    pit.write(".agents/skills/ship/SKILL.md", "---\ndescription: Ship it\n---\nBody")
    pit.work(DONE, role=role)
    [sent] = server.requests

    [found] = audit(pit, "--role", role)["roles"]

    tools = [part for part in found["parts"] if part["kind"] == "tool"]
    texts = [part for part in found["parts"] if part["kind"] != "tool"]
    assert [part["name"] for part in tools] == tool_names(sent)
    assert sum(part["bytes"] + 2 for part in texts) - 2 == len(sent.messages[0]["content"].encode())
    assert [part["name"] for part in texts if part["kind"] == "instructions"] == ["AGENTS.md", "style.md"]
    assert any(part["kind"] == "skills" for part in texts) == (role == "implement")


def test_dollars_follow_the_real_rate_of_use_and_of_caching(pit):
    pit.configure(price={"input": 10, "cache_read": 1, "output": 0})
    pit.work(
        bash("true"),
        Turn(calls=bash("pwd").calls, usage=Usage(cache_read=900)),
        say("Done.", usage=Usage(cache_read=900)),
    )

    roles = {role["role"]: role for role in audit(pit)["roles"]}

    implement = roles["implement"]
    assert implement["requests_per_day"] == 3
    assert implement["usd_per_day"] == pytest.approx(implement["tokens"] * (10 + 1 + 1) / 1e6)
    assert roles["plan"]["usd_per_day"] == 0


def test_an_unknown_price_is_not_zero_and_no_key_is_needed(pit):
    pit.configure(price=None, api_key_env="NOT_SET")
    assert audit(pit)["roles"][0]["usd_per_day"] is None
    assert list(pit.home.glob("sessions/*/*")) == []


def test_it_says_what_was_cut_and_what_to_cut(pit):
    pit.write("AGENTS.md", "A rule. " * 5000)
    pit.write(".claude/agents/typo.md", "---\ntools: Raed\n---\nHi.")

    report = pit.hames("prefix").stdout

    assert "Only the first 32,000 characters of AGENTS.md were loaded" in report
    assert "To cut: AGENTS.md is 9" in report
    assert "doesn't get here: Raed" in report


def test_a_role_that_was_never_used_gets_one_line_unless_it_is_named(pit):
    def tables(*flags):
        lines = pit.hames("prefix", *flags).stdout.splitlines()
        return [line.split(",")[0] for line in lines if ", on seat " in line]

    pit.work(DONE, role="explore")
    [plan] = audit(pit, "--role", "plan")["roles"]

    assert (tables(), tables("--role", "plan")) == (["implement", "explore"], ["plan"])
    assert f"plan {plan['bytes']:,} {plan['tokens']:,} " in " ".join(pit.hames("prefix").stdout.split())


def test_max_tokens_makes_it_a_check(pit):
    assert audit(pit, "--max-tokens", "750")["exit"] == 0
    pit.write(".agents/roles/wordy.md", "Word. " * 1000)
    found = audit(pit, "--max-tokens", "750")
    assert (found["exit"], found["over"]) == (1, ["wordy"])


def test_config_that_names_nothing_is_pointed_out(pit):
    pit.configure('[roles.explor]\nseat = "test"\n[plugins.wrods]\nenabled = false\n[lanes.x]\nservers = ["nope"]')
    pit.write(".agents/roles/mine.md", "---\nseat: flsh\n---\nHi.")
    notices = " ".join(audit(pit)["notices"])
    for said in ("Did you mean 'explore'?", "[plugins.wrods] names no", "wants 'nope'", "wants the seat 'flsh'"):
        assert said in notices
