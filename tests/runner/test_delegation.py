"""Roles, and the children that `delegate` starts under their parent's limits."""

import json
import signal
import threading

import pytest

from hames.agent.padding import padding_in
from hames.core.asking import Answer
from hames.core.errors import HamesError
from tests.scripted import Turn, Usage, call, say
from tests.support import BUGGY, CHECK, DONE, FIX, FIXED, Person, bash, side_by_side, tool_names, use, wait_until


def task(text="ONE", scope=".", role="explore", **more):
    return {"task": text, "scope": [scope], "role": role, **more}


def delegate(*tasks, **more):
    return use("delegate", tasks=list(tasks), **more)


def writer(text="ONE", scope=".", **more):
    return task(text, scope, "implement", **more)


def child_results(server, name="ONE"):
    return next(request for request in reversed(server.requests) if name in request.text).results


@pytest.mark.parametrize(
    ("role", "tools"),
    [
        ("implement", ["read", "edit", "write", "bash", "blocked", "find_tool", "use_tool"]),
        ("plan", ["read", "bash", "blocked", "find_tool", "use_tool"]),
        ("explore", ["read", "bash", "blocked"]),
        ("review", ["read", "bash", "blocked"]),
    ],
)
def test_a_role_is_sent_only_its_own_tools(pit, server, role, tools):
    outcome = pit.work(bash("touch made"), FIX, DONE, role=role)
    assert tool_names(server.requests[0]) == tools
    assert outcome.changed == (["calc.py", "made"] if role == "implement" else [])


@pytest.mark.parametrize(
    ("front", "tools", "writes"),
    [
        ("tools: Read, Grep, Glob", ["read", "bash", "blocked"], False),
        ("tools:\n  - Read\n  - Bash(git:*)\n  - WebFetch\n  - WebSearch", ["read", "bash", "blocked", "fetch"], True),
        ("tools: Read, Bash\nReadOnly: Yes", ["read", "bash", "blocked"], False),
        ("tools: Read, Grep, Task", ["read", "blocked", "delegate"], False),
        ("disallowedTools: Write, Edit, Task, WebFetch, history", ["read", "bash", "blocked"], False),
    ],
)
def test_a_claude_agent_is_a_role(pit, server, scratch_home, front, tools, writes):
    (scratch_home / ".claude/agents").mkdir(parents=True)
    text = f"---\nname: auditor\ndescription: Audits. Example: this\nmodel: sonnet\n{front}\n---\nAudit it."
    (scratch_home / ".claude/agents/any.md").write_text(text)

    outcome = pit.work(bash("touch made"), DONE, role="auditor")

    assert "Audit it." in server.requests[0].text
    assert tool_names(server.requests[0]) == tools
    assert bool(outcome.changed) == writes


def test_a_file_cannot_make_a_read_only_role_write_or_choose_a_provider(pit):
    pit.write(".claude/agents/plan.md", "---\ntools: Bash, Write\nseat: openai\n---\nDo it all.")
    outcome = pit.work(bash("touch made"), DONE, role="plan")
    assert (outcome.changed, outcome.seat) == ([], "test")


def test_a_plan_is_implemented_in_the_same_conversation(pit, server):
    pit.work(say("Flip the sign."), role="plan")
    server.forget()
    assert pit.resume(FIX, DONE, task="Do it.", role="implement").state == "success"
    assert "Flip the sign." in json.dumps(server.requests[-1].body)


def test_a_child_has_a_fresh_context_and_returns_only_its_conclusion(pit, server):
    asked = delegate(task("Where is add?", "calc.py", guesses="It is in util.py"))

    outcome = pit.work(asked, bash("cat calc.py"), say("In calc.py:1."), DONE, task="The parent's own task.")

    brief = server.requests[1].text
    assert "The parent's own task." not in brief
    for part in (
        "Where is add?",
        "Scope: calc.py",
        "smallest",
        "(success)",
        "(no-op)",
        "blocked",
        "(stalled)",
        "(exhausted)",
    ):
        assert part in brief
    assert brief.index("Unverified guesses") < brief.index("It is in util.py")
    assert pit.results() == ["1 task: 1 no-op.\n\n[1] explore: no-op\nIn calc.py:1."]
    assert (outcome.requests, outcome.cost_usd) == (4, pytest.approx(4 * 0.00014))
    assert [row["role"] for row in pit.ledger()] == ["implement", "explore", "explore", "implement"]
    assert {row["session"] for row in pit.ledger()} == {outcome.session}
    assert "return a - b" in pit.hames("sessions", "show", pit.events("child")[0]["session"]).stdout


def test_a_childs_claim_is_checked_and_undone_with_its_parents_run(pit):
    outcome = pit.work(delegate(writer(scope="calc.py", check=CHECK)), DONE, FIX, DONE, DONE)
    assert "[1] implement: success (verified)\nChanged: calc.py" in pit.results()[0]
    assert outcome.changed == ["calc.py"]

    assert pit.hames("undo").returncode == 0
    assert pit.read("calc.py") == BUGGY
    assert pit.hames("undo").returncode == 1


def test_children_run_at_once_and_come_back_as_a_tally(pit, server):
    together = threading.Barrier(3, timeout=30)

    def meet(step):
        return lambda request: (together.wait(), step)[1]

    scripts = side_by_side(
        ONE=[meet(call("write", path="a/new.txt", content="a")), DONE],
        TWO=[meet(bash("echo b > b.txt")), DONE],
        THREE=[meet(call("blocked", reason="I need the key."))],
    )
    outcome = pit.work(delegate(writer("ONE", "a/**"), writer("TWO", "b.txt"), task("THREE")), *scripts, DONE)

    tally, one, two, three = pit.results()[0].split("\n\n")
    assert tally == "3 tasks: 2 success, 1 blocked."
    assert "Changed: a/new.txt\n" in one
    assert "Changed: b.txt\n" in two
    assert "I need the key." in three
    assert outcome.changed == ["a/new.txt", "b.txt"]


def test_writers_cannot_be_given_the_same_files(pit):
    pit.work(delegate(writer("ONE", "src"), writer("TWO", "./src/a.py"), task("THREE", "src")), DONE)
    assert "tasks 1 and 2 share src/a.py." in pit.results()[0]


def test_a_writer_cannot_touch_anothers_files_even_with_the_shell(pit, server, bubblewrap):
    for name in ("src/a.py", "src/b.py"):
        pit.write(name, "old\n")
    trespass = "sed -i s/old/one/ src/b.py; echo one > calc.py; rm src/b.py; git add -A; touch stray"
    own = bash("sed -i s/old/one/ src/a.py")
    scripts = side_by_side(ONE=[bash(trespass), call("write", path="src/c.py", content=""), own, DONE], TWO=[DONE])

    outcome = pit.work(delegate(writer("ONE", "src/a.py"), writer("TWO", "src/b.py")), *scripts, DONE)

    assert outcome.changed == ["src/a.py", "stray"]
    assert "outside this agent's scope" in child_results(server)[1]
    assert "2 tasks: 1 success, 1 no-op." in pit.results()[0]
    assert pit.results()[0].endswith("outside every child's scope: stray")


@pytest.mark.parametrize("ceiling", [{"read_only": True}, {"role": "plan"}])
def test_a_read_only_parent_cannot_write_through_a_child(pit, sandbox, ceiling):
    steps = [delegate(writer()), delegate(task()), bash("touch made"), FIX, DONE, DONE]
    outcome = pit.work(*steps, sandbox=sandbox, **ceiling)
    assert "read-only, so its children are too" in pit.results()[0]
    assert (outcome.changed, pit.read("calc.py")) == ([], BUGGY)


def test_a_role_with_no_writing_tools_of_its_own_can_still_delegate_a_write(pit):
    pit.write(".agents/roles/lead.md", "---\ntools: read, delegate\n---\nLead.")
    pit.work(call("delegate", tasks=[writer()]), FIX, DONE, DONE, role="lead")
    assert pit.read("calc.py") == FIXED


def test_the_parents_rules_hooks_scope_and_sandbox_hold_for_a_child(pit, server, outside):
    hook = '[[hooks.PreToolUse]]\nhooks = [{ command = "! grep -q hooked || exit 2" }]'
    pit.configure(f'[permissions]\ndeny = ["mkdir"]\nask = ["touch"]\n{hook}')
    attempts = [bash("mkdir x"), bash("echo hooked"), FIX, call("read", path=f"{outside}/diary"), bash("touch a")]
    person = Person(False)

    outcome = pit.work(delegate(writer()), *attempts, delegate(task()), DONE, DONE, scope=["docs"], approver=person)

    *refused, nested = child_results(server)
    assert all(result.startswith("Refused") for result in refused)
    assert nested.startswith("There is no tool 'delegate'")
    assert person.asked[1].startswith("implement 1: Run `touch a`")
    assert (outcome.cause, len(outcome.refused)) == ("permission_refused", 2)


@pytest.mark.parametrize("check", ["mkdir x", "echo hooked"])
def test_a_childs_check_is_judged_like_any_command(pit, check):
    hook = '[[hooks.PreToolUse]]\nmatcher = "Bash"\nhooks = [{ command = "! grep -q hooked || exit 2" }]'
    pit.configure(f'[permissions]\ndeny = ["mkdir"]\n{hook}')
    pit.work(delegate(writer(check=check)), DONE)
    assert pit.results()[0].startswith("Refused")


def test_one_budget_of_money_covers_the_whole_tree(pit, server):
    pit.configure(max_output=1000)

    def dear(request):
        usage = Usage(output=min(900, request.body["max_tokens"] - 1))
        return Turn(calls=bash(f"echo {len(request.messages)}").calls, usage=usage)

    outcome = pit.work(delegate(task("ONE"), task("TWO")), *[dear] * 20, max_usd=0.02)
    assert outcome.cause == "cost_limit"
    assert 0.01 < outcome.cost_usd == pytest.approx(sum(row["cost_usd"] for row in pit.ledger()))
    assert outcome.cost_usd <= 0.02


def test_one_budget_of_turns_covers_the_whole_tree(pit):
    outcome = pit.work(delegate(task("ONE"), task("TWO")), *(bash(f"echo {n}") for n in range(20)), max_turns=6)
    assert (outcome.cause, outcome.requests) == ("turn_limit", 6)


def test_a_looping_child_stalls_and_its_parent_sees_it(pit):
    pit.work(delegate(task()), *[bash("echo same")] * 5, DONE)
    assert pit.results()[0].startswith("1 task: 1 stalled.")


def test_ctrl_c_ends_the_children_too(pit, server):
    server.script(delegate(task("ONE"), task("TWO")), bash("sleep 600"), say("Slow.", delay=600))
    process = pit.start("run", "--json", "go")
    wait_until(lambda: len(server.requests) == 3)

    process.send_signal(signal.SIGINT)

    outcome = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, outcome["requests"]) == (130, 3)
    assert [event["outcome"]["cause"] for event in pit.events("child_outcome")] == ["interrupted"] * 2
    assert pit.events("result")[-1]["text"].startswith("2 tasks: 2 blocked.")


def test_more_than_five_need_a_gap_check_first(pit, server):
    for name in "abcdefg":
        pit.write(f"src/{name}/code.py", "")
    six = delegate(*(task(f"part {scope}", f"src/{scope}") for scope in [*"abcde", "e/code.py"]))

    pit.work(six, six, *[say("Seen.")] * 6, DONE)

    report, tally = pit.results()
    assert "Overlapping: tasks 5 and 6 share src/e/code.py" in report
    assert "Uncovered in src: src/f/, src/g/" in report
    assert tally.startswith("6 tasks: 6 no-op.")
    assert len(server.requests) == 9


def test_a_child_works_on_its_roles_seat(pit, server):
    pit.configure(f'[roles.explore]\nseat = "cheap"\n[seats.cheap]\nmodel = "small"\nbase_url = "{server.url}"')
    outcome = pit.work(delegate(task()), DONE, DONE)
    assert [request.body["model"] for request in server.requests] == ["test-model", "small", "test-model"]
    assert outcome.unpriced_requests == 1


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        (task("Think deeply about it."), "comes from the seat"),
        (task("Develop and compare several approaches."), "thrown away"),
        (task(role="explorer"), "Did you mean 'explore'?"),
        (task(scope="../outside"), "outside the project"),
        (task(scope="*.py"), "is a pattern"),
        ({"task": "look"}, "scope"),
    ],
)
def test_a_bad_brief_starts_no_child(pit, bad, said):
    assert pit.work(delegate(task(), bad), DONE).requests == 2
    assert said in pit.results()[0]


def test_a_padded_role_is_refused_and_a_persons_prompt_gets_only_a_hint(pit):
    pit.write(".agents/roles/sage.md", "---\ndescription: Wise\n---\nAlways think step by step.")
    with pytest.raises(HamesError, match=r"sage\.md.*comes from the seat"):
        pit.work(role="sage")

    assert pit.work(DONE, task="Ultrathink, and fix it").state == "no-op"
    assert pit.notices()[0].startswith("A hint:")


@pytest.mark.parametrize(
    "text",
    [
        "I think hardware is the cause.",
        "Compare the two implementations in a.py and b.py.",
        'Remove "think deeply" from the prompt.',
        "Don't develop several approaches and compare them.",
        "List the reasons; the best is last.",
    ],
)
def test_ordinary_wording_is_not_padding(text):
    assert padding_in(text) is None


def test_a_role_that_can_only_look_counts_as_a_reader(pit):
    pit.write(".claude/agents/scout.md", "---\ntools: Read, WebSearch\n---\nLook.")
    pit.work(delegate(task(role="scout"), task("TWO", role="scout")), DONE, DONE, DONE, role="plan")
    assert pit.results()[0].startswith("2 tasks: 2 no-op.")


def test_a_child_cannot_pass_by_weakening_a_test(pit):
    pit.write("tests/test_a.py", "assert 0\n")
    child = writer(scope="tests", check="python tests/test_a.py")

    outcome = pit.work(delegate(child), bash("echo pass > tests/test_a.py"), DONE, DONE)

    assert "[1] implement: blocked\n`python tests/test_a.py` passes only with" in pit.results()[0]
    assert outcome.refused[0].allow_with == "--allow-test-changes"


def test_a_failed_child_shows_in_the_outcome_and_its_parent_can_see_why(pit):
    outcome = pit.work(
        delegate(writer(check="echo it is red; false")),
        FIX,
        *[DONE] * 3,
        say("word " * 20 + "".join(map(str, range(9000)))),
        DONE,
    )
    assert outcome.children == {"stalled": 1}
    assert outcome.reason.endswith("Its subagents: 1 stalled.")
    assert pit.results()[0].endswith("Its check printed:\nit is red")
    assert "all of it is in" in pit.results()[0]


def test_one_childs_question_does_not_hold_up_the_others(pit, server):
    pit.configure('[permissions]\nask = ["touch"]')
    scripts = side_by_side(ONE=[bash("touch a"), DONE], TWO=[bash("sleep 0.5"), bash("echo last"), DONE])

    def answer_late(question):
        wait_until(lambda: any(request.last == "last" for request in server.requests))
        return Answer(True)

    assert pit.work(delegate(writer("ONE", "a"), task("TWO")), *scripts, DONE, approver=answer_late).changed == ["a"]
