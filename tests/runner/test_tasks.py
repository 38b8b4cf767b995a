"""`hames run --task`, and the notebook as a worker meets it."""

import json
import re
from pathlib import Path

import pytest

import hames
from hames.core.errors import HamesError
from tests.notebook.tasks.desk import Desk
from tests.scripted import Fail, Turn, Usage, call, say
from tests.support import CHECK, DONE, FIX, FIXED, Person, bash


@pytest.fixture
def desk(pit):
    return Desk(pit)


def cost_by_task(pit):
    rows = json.loads(pit.hames("cost", "--by", "task", "--json").stdout)["rows"]
    return {row["task"]: row["requests"] for row in rows}


def test_it_starts_from_the_briefing_and_leaves_a_claim(pit, desk):
    id = desk.new()
    desk.hand_off(id, "--decision", "Keep the name add.", "--next", "Flip the sign.")
    pit.server.script(FIX, say("Flipped it.\n**Decision:** No floats, because they round.\nNext: none"))

    outcome = pit.run("--task", id[:4])

    assert all(text in pit.server.requests[0].text for text in ("Fix the sum", "Keep the name add.", "Flip the sign."))
    assert (outcome["state"], outcome["verified"], outcome["changed"]) == ("success", True, ["calc.py"])
    assert outcome["task"] == {"id": id, "revision": 2, "status": "claimed"}
    claim = desk.entries(id)[-1]
    assert (claim["agent"], claim["decisions"], claim["next"]) == ("hames", ["No floats, because they round."], "")
    assert (claim["tree"], claim["session"]) == (outcome["checks"][0]["tree"], outcome["session"])
    assert desk("show", id)["stale"] is False
    assert cost_by_task(pit) == {id: 2}


def test_python_can_work_a_task(pit, desk):
    pit.server.script(FIX, DONE)

    assert hames.run(task_id=desk.new(), cwd=pit.root).task.status == "claimed"


@pytest.mark.parametrize(
    ("steps", "options", "state", "status"),
    [
        ([DONE] * 9, {}, "stalled", "ready"),
        ([call("blocked", reason="Which sum?")], {}, "blocked", "blocked"),
        ([FIX, Fail(400)], {}, "blocked", "blocked"),
        ([FIX], {"max_turns": 1}, "exhausted", "ready"),
        ([say("It subtracts.")], {"read_only": True}, "no-op", "ready"),
    ],
)
def test_every_other_ending_leaves_a_handoff_and_no_claim(pit, desk, steps, options, state, status):
    id = desk.new()

    outcome = pit.work(*steps, task="", task_id=id, **options)

    assert (outcome.state, outcome.task.status) == (state, status)
    assert outcome.reason in desk.entries(id)[1]["text"]


def test_the_tasks_checks_and_scope_bind_the_run(pit, desk):
    id = desk.new("Fix the sum", "--scope", "calc.py")

    outcome = pit.work(FIX, bash("touch stray"), *[DONE] * 9, task_id=id, checks=["true"])

    assert (outcome.cause, outcome.task.status) == ("out_of_scope", "ready")
    with pytest.raises(HamesError, match="always run"):
        pit.work(task_id=id, no_check=True)


def test_an_unfinished_run_is_taken_up_with_its_task(pit, desk):
    id = desk.new()
    pit.work(bash("ls"), task_id=id, max_turns=1)

    outcome = pit.resume(FIX, DONE, max_turns=9)

    assert ([check.command for check in outcome.checks], outcome.task.status) == ([CHECK], "claimed")
    assert desk("show", id)["diverged"] is False


@pytest.mark.parametrize(("verdict", "status"), [("VERDICT: PASS", "accepted"), ("No test.\nVERDICT: FAIL", "ready")])
def test_the_reviewer_accepts_or_rejects(pit, desk, verdict, status):
    id = desk.new()

    outcome = pit.work(FIX, DONE, say(verdict), *[DONE] * 9, task_id=id, review=True)

    assert [entry["agent"] for entry in desk.entries(id)] == ["human", "hames", "reviewer"]
    assert outcome.task.status == status
    assert ("No test. (reviewer)" in desk.briefing(id)) == (status == "ready")


def test_a_task_in_doubt_stops_an_unattended_run_before_it_spends(pit, desk):
    id = desk.new(check=None)
    for _ in range(3):
        desk.hand_off(id, "--done")
        desk.reject(id)

    outcome = pit.work(task_id=id)

    assert (outcome.state, outcome.cause, outcome.requests) == ("blocked", "premise_in_doubt", 0)
    assert len(desk.files(id)) == 7
    assert pit.work(FIX, DONE, task_id=id, approver=Person(True)).state == "success"


def test_a_strangers_checks_stop_it_too(pit, desk):
    id = desk.new()
    desk.commit()
    clone = desk.clone("clone").root

    assert pit.work(task_id=id, folder=clone).cause == "untrusted_checks"
    assert pit.work(FIX, DONE, task_id=id, folder=clone, approver=(person := Person(True))).verified
    assert CHECK in person.asked[0]


def test_task_usd_holds_across_runs_and_for_that_task_alone(pit, desk):
    pit.configure("budget.task_usd = 0.05", max_output=1000, price={"input": 1, "output": 20})
    id = desk.new()

    def dear(request):
        output = min(900, request.body.get("max_tokens") or request.body["max_completion_tokens"])
        return Turn(calls=bash(f"echo {len(request.results)}").calls, usage=Usage(output=output))

    first = pit.work(dear, task_id=id, max_turns=1)
    second = pit.work(*[dear] * 9, task_id=id)

    assert (second.cause, "task_usd" in second.reason) == ("cost_limit", True)
    assert first.cost_usd < first.cost_usd + second.cost_usd <= 0.05
    pit.server.drop_script()
    assert pit.work(FIX, DONE, task_id=desk.new()).state == "success"


def test_a_worktree_run_hands_off_where_the_user_is(pit, desk):
    id = desk.new()

    outcome = pit.work(FIX, DONE, task_id=id, worktree=True)

    assert (outcome.task.status, len(desk.files(id))) == ("claimed", 2)
    branch = f"branch hames/{Path(outcome.worktree).name}"
    assert branch in desk.briefing(id)
    assert branch in desk("accept", id, "--agent", "human")["message"]
    assert Desk(pit, Path(outcome.worktree))("accept", id, "--agent", "human")["status"] == "accepted"


def test_undo_keeps_the_notebook(pit, desk):
    id = desk.new()
    pit.work(FIX, DONE, task_id=id)

    assert pit.hames("undo").returncode == 0

    assert (desk("show", id)["stale"], len(desk.files(id))) == (True, 2)


def test_a_write_from_outside_during_the_run_shows_as_a_divergence(pit, desk):
    id = desk.new()

    def meanwhile(request):
        pit.hames("task", "handoff", id, "--expect", "0", "--agent", "dsh", "--summary", "Meanwhile.")
        return DONE

    pit.work(FIX, meanwhile, task_id=id)

    assert desk("show", id)["diverged"] is True


def test_the_parent_writes_what_the_sandbox_cannot(pit, desk, sandbox):
    id = desk.new()
    claim = f"hames task handoff {id} --expect 0 --agent someone --summary Mended. --done"
    steps = [FIX, bash(claim), bash(f"hames task show {id}"), bash(f"hames task accept {id} --agent codex"), DONE]

    outcome = pit.work(*steps, sandbox=sandbox)

    _, claimed, shown, accepted = pit.results()
    assert ("is claimed" in claimed, "Mended." in shown, "another agent" in accepted) == (True, True, True)
    assert [entry["agent"] for entry in desk.entries(id)] == ["human", "hames"]
    assert (outcome.changed, cost_by_task(pit)) == (["calc.py"], {id: 5})


def test_a_worker_cannot_forge_an_entry(pit, desk, bubblewrap):
    id = desk.new()
    forged = f".agents/tasks/{id}/0001-aaaaaaaa.md"

    pit.work(call("write", path=forged, content="x"), bash(f"echo x > {forged}; rm -r .agents/tasks/*"), DONE)

    assert "only `hames task` writes" in pit.results()[0]
    assert len(desk.files(id)) == 1


@pytest.mark.parametrize(
    ("flags", "options", "refusal"),
    [
        ("--agent human", {}, "can't write as human"),
        ("--agent hames --done --sandbox none", {}, "is for the user"),
        ("--agent hames --done --allow-read=/", {}, "is for the user"),
        ("--agent hames", {"read_only": True}, "read-only"),
    ],
)
def test_an_errand_has_no_more_rights_than_its_run(pit, desk, flags, options, refusal):
    id = desk.new()

    pit.work(bash(f"hames task handoff {id} --expect 0 --summary x --json {flags} 2>&-; true"), DONE, **options)

    assert refusal in json.loads(pit.results()[0])["error"]["message"]
    assert len(desk.files(id)) == 1


def test_a_workers_own_checks_are_not_trusted(pit, desk):
    pit.write("calc.py", FIXED)

    pit.work(bash("hames task new Later --check 'echo mine'"), DONE)

    id = re.search(r"Task (\w+) is ready", pit.results()[0])[1]
    assert desk.hand_off(id, "--done")["code"] == "untrusted_checks"


def test_a_handoff_that_the_worker_wrote_is_followed_by_the_runs(pit, desk):
    id = desk.new()

    pit.work(bash(f"hames task handoff {id} --expect 0 --agent hames --summary Half."), FIX, DONE, task_id=id)

    shown = desk("show", id)
    assert (shown["status"], shown["revision"], shown["diverged"]) == ("claimed", 2, False)


def test_a_run_that_did_nothing_leaves_a_claim_standing(pit, desk):
    id = desk.new(check="true")
    desk.hand_off(id, "--done")

    assert pit.work(Fail(401), task_id=id).task is None
    assert pit.work(say("It looks right."), task_id=id, read_only=True).task is None
    assert len(desk.files(id)) == 2


def test_an_unfinished_run_keeps_a_persons_next_step_and_blocker_but_not_a_runs(pit, desk):
    id = desk.new()
    desk.hand_off(id, "--next", "Migrate first.", "--blocker", "Wait for legal.", agent="human")

    pit.work(call("blocked", reason="Which table?"), task_id=id)
    pit.work(FIX, task_id=id, max_turns=1)

    last = desk.entries(id)[-1]
    assert (last["revision"], last["next"], last["blockers"]) == (3, "Migrate first.", ["Wait for legal."])


def test_a_session_keeps_its_task_until_it_is_accepted(pit, desk):
    id = desk.new()
    pit.work(FIX, DONE, task_id=id)
    desk.reject(id, "It lacks a docstring.")

    assert pit.resume(DONE, task="Address the review.").task.status == "claimed"
    assert "It lacks a docstring." in pit.server.requests[-1].text

    desk("accept", id, "--agent", "human")
    assert pit.resume(DONE, task="Thanks.").task is None
    assert f"hames task reject {id} --agent NAME --finding TEXT" in pit.hames("run", "--task", id).stderr


def test_a_second_run_does_not_get_a_weakened_test_through(pit, desk):
    pit.write("test_calc.py", "import calc\nassert calc.add(2, 3) == 5\n")
    id = desk.new(check="python -S test_calc.py")
    causes = [pit.work(call("write", path="test_calc.py", content="pass\n"), DONE, task_id=id).cause]

    causes += [pit.work(DONE, task_id=id).cause]
    pit.write("notes.txt", "An edit between the runs.")
    causes += [pit.work(task_id=id).cause]

    assert (causes, desk("show", id)["status"]) == (["tests_weakened"] * 3, "blocked")
    assert pit.work(DONE, task_id=id, allow_test_changes=True).task.status == "claimed"


def test_the_reviewer_sees_earlier_runs_changes_and_the_findings_but_no_account(pit, desk):
    id = desk.new()
    pit.work(FIX, say("Trust me."), task_id=id)
    desk.reject(id, "Check the sign.")

    outcome = pit.work(DONE, say("VERDICT: PASS"), task_id=id, review=True)

    seen = [text in pit.server.requests[-1].text for text in ("a + b", "Check the sign.", "Trust me.", "Decision:")]
    assert (outcome.task.status, seen) == ("accepted", [True, True, False, False])


def test_the_reviewer_cannot_accept_work_that_it_was_not_shown(pit, desk):
    id = desk.new()
    desk.hand_off(id, summary="Began.")
    pit.write("calc.py", FIXED)

    outcome = pit.work(bash("touch more"), DONE, say("VERDICT: PASS"), task_id=id, review=True)

    assert outcome.task.status == "claimed"


def test_undo_takes_back_only_the_last_run_of_a_task(pit, desk):
    id = desk.new()
    pit.work(FIX, DONE, task_id=id)
    pit.work(bash("touch more"), DONE, task_id=id)

    assert pit.hames("undo").returncode == 0

    assert (pit.read("calc.py"), (pit.root / "more").exists()) == (FIXED, False)


def test_decisions_are_read_as_models_write_them(pit, desk):
    id = desk.new()
    answer = (
        "Fixed.\n\n```\nDecision: only an example\n```\n\n- Decision: Keep ints,\n  because floats round.\n"
        "**Decisions:**\n- One.\n- Two.\n\nNext steps:\n1. Test it.\n2. Ship it.\n\nBye."
    )

    pit.work(FIX, say(answer), task_id=id)

    entry = desk.entries(id)[-1]
    assert entry["decisions"] == ["Keep ints, because floats round.", "One.", "Two."]
    assert entry["next"] == "Test it. Ship it."
    assert entry["text"].startswith("Fixed.\n\n```\nDecision: only an example\n```\n\nBye.\n")
