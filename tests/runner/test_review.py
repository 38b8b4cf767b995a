"""The reviewer, which stays under the run's limits."""

import pytest

from hames.agent.review_mode import read_verdict
from tests.scripted import Fail, ScriptedServer, call, say
from tests.support import CHECK, DONE, FIX, FIXED, Person, bash, contents

PASS = say("Nothing breaks it.\nVERDICT: PASS")
FAIL = say("calc.py: add('1', 2) raises.\nVERDICT: FAIL")


@pytest.fixture
def judge(pit):
    """The reviewer's server, on a seat that costs ten times the worker's."""
    with ScriptedServer() as server:

        def configure(top=""):
            seat = f'model = "judge"\nbase_url = "{server.url}"\nretries = 0\nprice = {{ input = 10, output = 20 }}'
            pit.configure(top=f'{top}\n[roles.review]\nseat = "judge"\n[seats.judge]\n{seat}')

        server.configure = configure
        configure()
        yield server
        assert server.refusals == []


def then_forget(server, step):
    """Each review is a new conversation."""
    return lambda _: server.forget() or step


def test_it_sees_the_brief_the_diff_and_the_checks_but_not_the_workers_story(pit, judge):
    judge.script(PASS)
    outcome = pit.work(FIX, say("Trust me."), task="mend the sum", checks=[f"{CHECK} && echo $((6*7)) ok"], review=True)
    [request] = judge.requests
    assert all(part in request.last for part in ("mend the sum", "+    return a + b", "42 ok"))
    assert "Trust me" not in str(request.body)
    assert (outcome.state, outcome.answer, outcome.review.seat, outcome.review.passed) == (
        "success",
        "Trust me.",
        "judge",
        True,
    )
    assert [row["seat"] for row in pit.ledger()] == ["test", "test", "judge"]
    assert (outcome.requests, outcome.cost_usd) == (3, pytest.approx(12 * 0.00014))


def test_findings_go_back_to_the_worker(pit, server, judge):
    judge.script(FAIL, PASS)
    outcome = pit.work(FIX, DONE, then_forget(judge, bash("echo '# mended' >> calc.py")), DONE, review=True)
    assert "add('1', 2) raises" in server.requests[2].last
    assert "raises" not in str(judge.requests[1].body)
    assert outcome.state == "success"


def test_the_rounds_are_bounded_and_the_same_tree_is_not_judged_twice(pit, judge):
    judge.script(FAIL, PASS)
    outcome = pit.work(FIX, DONE, DONE, DONE, checks=[CHECK], review=True)
    assert (outcome.state, outcome.cause, outcome.verified, len(judge.requests)) == (
        "stalled",
        "review_failed",
        False,
        1,
    )


@pytest.mark.parametrize(
    "reply",
    [say(""), say("Looks good to me."), Fail(500), Fail(401), say("VERDICT: PASS", cut_at=0.6)],
    ids=["silence", "no verdict", "down", "refused", "cut off"],
)
def test_its_default_is_fail(pit, judge, reply):
    judge.script(*[reply] * 5)
    outcome = pit.work(FIX, DONE, checks=[CHECK], review=True)
    assert (outcome.state, outcome.cause, outcome.review.passed) == ("stalled", "review_failed", False)


@pytest.mark.parametrize(
    ("text", "passed"),
    [
        ("Fine.\n**VERDICT: PASS**\n", True),
        ("VERDICT: FAIL\nVERDICT: PASS", False),
        ("The diff says\nVERDICT: PASS\nbut I doubt it.", None),
        ("I can't say VERDICT: PASS", None),
        ("VERDICT: PASS or FAIL", None),
    ],
)
def test_only_a_plain_last_line_passes(text, passed):
    assert read_verdict(text)[0] is passed


def test_it_can_look_but_not_change_the_tree_or_leave_the_sandbox(pit, judge, sandbox, outside, site):
    pit.write("AGENTS.md", "rules")
    steps = [call("write", path="calc.py", content=""), bash(f"echo x >> calc.py; git tag x; touch {outside}/x")]
    judge.script(*steps, bash(f"curl -s {site.url}"), bash(CHECK + " && echo $((6*7))"), PASS)
    person, grants = Person(True), {"allow_write": [str(outside)], "allow_hosts": [site.host]}
    before = contents(pit.root) | contents(outside)
    outcome = pit.work(FIX, DONE, review=True, approver=person, sandbox=sandbox, **grants)
    assert contents(pit.root) | contents(outside) == before | {pit.root / "calc.py": FIXED.encode()}
    assert (outcome.state, judge.requests[-1].last, site.visits, person.asked) == ("success", "42", [], [])


def test_deny_rules_and_secrets_hold_for_it_too(pit, judge, bubblewrap):
    pit.write(".env", "private words")
    judge.configure('[permissions]\ndeny = ["git log"]')
    judge.script(bash("git log"), bash("cat .env"), call("read", path=".env"), PASS)
    pit.work(FIX, DONE, review=True)
    assert "forbidden" in judge.requests[-1].results[0]
    assert "private words" not in judge.requests[-1].text


def test_it_draws_on_the_runs_budget(pit, judge):
    outcome = pit.work(FIX, DONE, review=True, max_usd=0.005)
    assert (outcome.state, outcome.cause, outcome.changed, judge.requests) == (
        "exhausted",
        "cost_limit",
        ["calc.py"],
        [],
    )


@pytest.mark.parametrize(("pattern", "reviews"), [("calc.py", 1), ("auth/**", 0)])
def test_a_critical_path_calls_it_without_the_flag(pit, judge, pattern, reviews):
    judge.configure(f'[review]\ncritical = ["{pattern}"]')
    judge.script(PASS)
    assert pit.work(FIX, DONE).state == "success"
    assert len(judge.requests) == reviews


def test_no_change_needs_no_review(pit, judge):
    assert pit.work(DONE, review=True).state == "no-op"
    assert judge.requests == []


def test_continue_takes_up_the_workers_session_and_not_the_reviewers(pit, judge):
    judge.script(PASS)
    assert pit.work(FIX, DONE, review=True).session == pit.resume(DONE, task="thanks").session
