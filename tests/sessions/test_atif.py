"""Every kind of session, as ATIF."""

import json

import pytest

from hames.core import events
from hames.core.project import Project
from hames.sessions.atif_content import reasoning_of
from hames.sessions.session import Session
from tests.guests.conftest import install, logged_in  # noqa: F401
from tests.scripted import Call, Fail, Turn, Usage, call, say
from tests.sessions.atif_support import (
    assert_totals_are_the_ledgers,
    context_before,
    export,
    references,
    results,
    sent,
    steps_of,
)
from tests.support import CHECK, DONE, FIX, FIXED, bash, side_by_side, use

PNG = b"\x89PNG\r\n\x1a\n pixels IEND"


def afresh(server, step):
    return lambda request: server.forget() or step


def explorers(*tasks):
    return use("delegate", tasks=[{"task": task, "scope": ["."], "role": "explore"} for task in tasks])


def assert_each_context_is_what_was_sent(trajectory, requests):
    assert [context_before(trajectory, one) for one in steps_of(trajectory, "reply")] == list(map(sent, requests))


def test_a_turn_has_its_reasoning_its_calls_and_its_metrics(pit, server, wire):
    pit.configure(wire=wire)
    calls = [Call("bash", {"command": "echo ένα"}), Call("read", {"path": "gone"}), Call("bash", '{"command": ')]
    usage = Usage(input=100, cache_read=50, output=20, reasoning=5)
    pit.work(Turn("Looking.", calls, "Let me see.", usage), DONE)

    trajectory = export(pit)

    step = steps_of(trajectory, "reply")[0]
    assert (step["message"], step["reasoning_content"], step["model_name"]) == ("Looking.", "Let me see.", "test-model")
    assert [one["arguments"] for one in step["tool_calls"]] == [{"command": "echo ένα"}, {"path": "gone"}, {}]
    assert [one.get("extra") for one in step["tool_calls"]] == [None, None, {"malformed": True}]
    assert [one["source_call_id"] for one in results(step)] == [one["tool_call_id"] for one in step["tool_calls"]]
    assert [one["content"] for one in results(step)] == pit.results()
    assert [one.get("extra", {}).get("failed") for one in results(step)] == [None, True, True]
    counted = {"prompt_tokens": 150, "cached_tokens": 50, "completion_tokens": 20, "cost_usd": 0.00019}
    assert step["metrics"].items() >= counted.items()
    assert [one["function"] for one in trajectory["agent"]["tool_definitions"]] == pit.events("prefix")[0]["tools"]
    assert_totals_are_the_ledgers(pit, trajectory)


def test_several_runs_with_checks_and_failed_requests(pit, server):
    pit.work(Fail(500, headers={"retry-after": "0"}), DONE, FIX, DONE, checks=[CHECK])
    pit.resume(Turn("Half a", cut_at=0.5), say("It adds."), task="What does it do?")

    trajectory = export(pit)

    assert [(one["source"], one["extra"]["sender"]) for one in steps_of(trajectory, "user")] == [
        *(("user", "user"), ("system", "harness"), ("user", "user"))
    ]
    assert [one["extra"]["outcome"]["state"] for one in steps_of(trajectory, "outcome")] == ["success", "no-op"]
    failed, *_, passed = steps_of(trajectory, "check_result")
    assert ("wrong sum" in results(failed)[0]["content"], passed["extra"]["result"]["exit_code"]) == (True, 0)
    assert len(steps_of(trajectory, "request_failed")) == 2
    assert_each_context_is_what_was_sent(trajectory, [server.requests[number] for number in (1, 2, 3, 5)])
    assert_totals_are_the_ledgers(pit, trajectory)
    assert trajectory["final_metrics"]["extra"]["unpriced_requests"] == 1


def test_after_a_compaction_the_context_is_what_was_sent(pit, server):
    pit.configure(context=8000)
    turns = [bash(f"echo {number}; seq 100000 | head -c 3000") for number in range(12)] + [DONE]
    answered = []

    def answer(request):
        if "Write the notes" in request.last:
            return say("Notes so far.")
        answered.append(request)
        return turns.pop(0)

    pit.work(*[answer] * 20)
    server.drop_script()

    trajectory = export(pit)

    assert steps_of(trajectory, "compacted")[0]["extra"]["summary"] == "Notes so far."
    copies = [one for one in trajectory["steps"] if one.get("is_copied_context")]
    assert {"metrics" in one for one in copies} == {False}
    assert_each_context_is_what_was_sent(trajectory, answered)
    assert_totals_are_the_ledgers(pit, trajectory)


def test_after_a_rewind_the_failed_try_is_out_of_the_context(pit, server):
    def write(code):
        return say(json.dumps({"action": "write", "target": "add", "text": "Because.", "code": code}))

    pit.configure(guided=True)
    pit.work(write("def add(a, b):\n    return a * b\n"), write(FIXED), checks=[CHECK])

    trajectory = export(pit)

    assert steps_of(trajectory, "rewound")[0]["extra"]["context_management"]["type"] == "pruning"
    assert_each_context_is_what_was_sent(trajectory, server.requests)


def test_each_step_names_its_own_seat_and_model_after_a_move(pit, server):
    dear = f'model = "dear-model"\nbase_url = "{server.url}"\nprice = {{ input = 10, output = 20 }}'
    pit.configure(f'routing.escalate = ["test", "dear"]\n[seats.dear]\n{dear}')
    pit.work(DONE, DONE, DONE, afresh(server, DONE), FIX, DONE, checks=[CHECK])

    trajectory = export(pit)

    worked = [(one["extra"]["seat"], one["model_name"]) for one in steps_of(trajectory, "reply")]
    assert worked == [("test", "test-model")] * 4 + [("dear", "dear-model")] * 2
    assert steps_of(trajectory, "moved")[0]["extra"]["move"]["kind"] == "escalate"
    assert context_before(trajectory, steps_of(trajectory, "reply")[3]) == sent(server.requests[3])
    assert "\n\n".join(context_before(trajectory, steps_of(trajectory, "reply")[5])) == "\n\n".join(
        sent(server.requests[5])
    )
    assert_totals_are_the_ledgers(pit, trajectory)


def test_an_image_is_a_file_beside_the_export_or_inline_on_stdout(pit):
    pit.configure(images=True)
    pit.write("shot.png", PNG)
    session = pit.work(call("read", path="shot.png"), DONE).session

    [result] = results(steps_of(export(pit), "reply")[0])
    printed = json.loads(pit.hames("sessions", "export", session).stdout)

    assert (pit.root.parent / result["content"][1]["source"]["path"]).read_bytes() == PNG
    [(name, url)] = printed["extra"]["images"].items()
    assert url == events.Image(**pit.events("result")[0]["image"]).url
    assert results(steps_of(printed, "reply")[0])[0]["content"][1] == {"type": "text", "text": f"[image {name}]"}
    assert not (pit.root / "images").exists()


def test_subagents_and_reviewers_are_embedded_and_counted_once(pit, server):
    children = side_by_side(ONE=[say("First.")], TWO=[bash("true"), say("Second.")])
    pit.work(explorers("ONE", "TWO"), *children, FIX, DONE, say("VERDICT: PASS"), review=True)

    trajectory = export(pit)

    embedded = {one["trajectory_id"]: one for one in trajectory["subagent_trajectories"]}

    def answers(step):
        return sorted(steps_of(embedded[name], "reply")[-1]["message"] for name in references(step))

    delegation = steps_of(trajectory, "reply")[0]
    assert (answers(delegation), len(results(delegation))) == (["First.", "Second."], 1)
    assert answers(steps_of(trajectory, "review")[0]) == ["VERDICT: PASS"]
    assert sorted(one["final_metrics"]["total_prompt_tokens"] for one in embedded.values()) == [100, 100, 200]
    assert_totals_are_the_ledgers(pit, trajectory)

    gone = references(delegation)[0]
    assert export(pit, gone) == embedded[gone]
    next(pit.home.glob(f"sessions/*/children/{gone}.jsonl")).unlink()
    (pit.home / "ledger.sqlite").unlink()
    bare = export(pit)
    assert bare["extra"]["missing_logs"] == [gone]
    assert bare["final_metrics"]["extra"].pop("source") == "log"
    assert trajectory["final_metrics"]["extra"].pop("source") == "ledger"
    assert bare["final_metrics"] == trajectory["final_metrics"]


def test_a_running_session_shows_the_child_and_the_reviewer_at_work(pit, server):
    seen = []

    def look_then(step):
        return lambda request: seen.append(export(pit)) or step

    pit.work(explorers("ONE"), look_then(say("First.")), FIX, DONE, look_then(say("VERDICT: PASS")), review=True)

    delegating, reviewing = seen
    [step] = steps_of(delegating, "reply")
    assert (delegating["extra"]["open"], step["tool_calls"][0]["extra"]) == (True, {"no_result": True})
    assert "content" not in results(step)[0]
    assert "total_cost_usd" not in delegating["subagent_trajectories"][0]["final_metrics"]
    assert reviewing["final_metrics"]["extra"]["unpriced_requests"] == 1
    assert references(reviewing["steps"][-1]) == [pit.events("review")[0]["log"]]


def test_a_guest_on_a_seat(pit, install, bubblewrap):  # noqa: F811
    install()
    pit.work(bash("echo hello"), call("saw", plank=1), DONE, agent="mender", seat="test")

    trajectory = export(pit)

    first, second, _ = steps_of(trajectory, "reply")
    assert (trajectory["agent"]["name"], trajectory["agent"]["version"]) == ("mender", "unknown")
    assert (steps_of(trajectory, "prefix")[0]["message"], results(first)[0]["content"]) == ("You mend.", "hello")
    assert second["tool_calls"][0]["extra"] == {"problem": "no such tool was offered"}
    assert_totals_are_the_ledgers(pit, trajectory)


def test_a_guest_on_its_own_login_has_no_model_and_no_figures(pit, install, logged_in):  # noqa: F811
    install()
    pit.work(DONE, agent="mender")

    trajectory = export(pit)

    [step] = steps_of(trajectory, "reply")
    assert trajectory["agent"] == {"name": "mender", "version": "unknown"}
    assert (step["message"], step.keys() & {"metrics", "model_name", "llm_call_count"}) == ("Done.", set())
    assert trajectory["final_metrics"].keys() == {"total_steps", "extra"}


def test_what_is_unknown_is_left_out(pit):
    pit.configure(price=None)
    pit.work(Turn(calls=FIX.calls, usage=None), DONE)

    trajectory = export(pit)

    uncounted, unpriced = steps_of(trajectory, "reply")
    assert "metrics" not in uncounted
    assert "cost_usd" not in unpriced["metrics"]
    assert "total_cost_usd" not in trajectory["final_metrics"]
    assert trajectory["final_metrics"]["extra"].items() >= {"unpriced_requests": 2, "requests_without_usage": 1}.items()


def test_a_damaged_log_keeps_all_that_is_left(pit):
    pit.work(bash("echo kept"), bash("echo lost"), DONE)
    lines = pit.log_path().read_bytes().splitlines()
    kinds = [event["type"] for event in pit.events()]
    lines[0], lines[kinds.index("reply")] = b"\xff{", b"\0" * 9
    del lines[kinds.index("result", kinds.index("result") + 1)]
    pit.log_path().write_bytes(b"\n".join(lines)[:-9])

    trajectory = export(pit)

    assert (trajectory["extra"]["damaged"], len(steps_of(trajectory, "damaged"))) == (3, 3)
    assert results(steps_of(trajectory, "result")[0])[0]["content"].strip() == "kept"
    assert steps_of(trajectory, "reply")[0]["tool_calls"][0]["extra"] == {"no_result": True}
    assert_totals_are_the_ledgers(pit, trajectory)


def logged(pit, *records):
    session = Session.create(pit.home, Project.around(pit.root), lambda event: None)
    for event in records:
        session.record(event)
    session.close()
    return export(pit)


def test_a_session_with_no_step_gets_the_one_that_atif_requires(pit):
    trajectory = logged(pit, events.Notice("Hello."))

    assert [one["extra"] for one in trajectory["steps"]] == [{"type": "empty", "aside": True}]
    assert [one["event"]["type"] for one in trajectory["extra"]["events"]] == ["session", "notice"]
    assert trajectory["final_metrics"]["total_cost_usd"] == 0
    assert not (pit.home / "ledger.sqlite").exists()


def test_fast_paths_repeated_ids_and_images_that_atif_cannot_hold(pit):
    images = [events.Image("image/bmp", "Qk0="), events.Image("image/png", "A"), events.Image("image/gif", "R0lG")]
    twice = events.Reply("", [events.ToolCall("0", "read", {})] * 2, "end", "chat", "m")
    answers = [events.ToolResult("0", text) for text in "abc"]
    opening = [events.FastPath("2+2", "4"), events.UserMessage("See.", "user", images=images)]

    trajectory = logged(pit, *opening, twice, answers[0], twice, *answers[1:])

    asked, answered, shown, first, second = trajectory["steps"]
    assert (asked["source"], answered["message"], answered["llm_call_count"]) == ("user", "4", 0)
    assert [part["type"] for part in shown["message"]] == ["text", "text", "text", "image"]
    assert [[one["content"] for one in results(step)] for step in (first, second)] == [["a"], ["b", "c"]]


@pytest.mark.parametrize(
    ("native", "reasoning"),
    [
        ({"reasoning": "Hm.", "reasoning_details": [{"text": "Hm."}]}, "Hm."),
        ({"reasoning_details": [{"summary": "Hm."}, {"data": "sealed"}, 7]}, "Hm."),
        ({"type": "reasoning", "content": [{"text": "In full."}], "summary": [{"text": "Short."}]}, "In full."),
        ({"type": "reasoning", "summary": None, "encrypted_content": "sealed"}, None),
        ({"type": "redacted_thinking", "data": "sealed"}, None),
    ],
)
def test_only_readable_reasoning_is_taken(native, reasoning):
    assert reasoning_of(events.Reply("", [], "end", "chat", "m", [native])) == reasoning
