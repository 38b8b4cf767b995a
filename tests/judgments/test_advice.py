"""The judgments that hames asks for itself: on handoffs, and on failed runs."""

import fcntl
import json
import os
import signal
import subprocess
import sys
import threading

import pytest

from hames.cli.faults import faults as command
from hames.runner.judging import advice
from tests.notebook.tasks.desk import Desk as Tasks
from tests.scripted import Fail, Turn, call, say
from tests.support import DONE, FIX, FIXED, bash, wait_until

ON = '[judge]\nseat = "one"'
FLAG = {"probability": 0.9, "seat": "one"}
ADVICE = "Advice: the summary may claim more than its evidence shows (seat 'one', probability 0.90)."
NOT_COMPARED = "The summary was not compared with its evidence."
SECRET = "hunter2-hunter2-hunter2"
TOOL = {"side": "tool", "confidence": 0.75, "seat": "one"}


def overclaims(probability=0.9, shown=0):
    return Turn(probabilities={"claimed": [probability, 1 - probability], "shown": [shown, 1 - shown, 0]})


def blames_the_tool():
    return Turn(probabilities={"side": [0.05, 0.8, 0.05, 0.05, 0.05]})


@pytest.fixture
def tasks(desk, pit):
    desk.configure(ON)
    return Tasks(pit)


def fail(pit, reason="The database is down.", *steps):
    return pit.work(*steps, call("blocked", reason=reason)).session


def faults(pit, *flags):
    done = pit.hames("faults", "--json", *flags)
    assert done.returncode == 0
    return json.loads(done.stdout) | {"stderr": done.stderr}


def test_a_flag_is_kept_and_shown_and_stops_nothing(pit, tasks, capsys):
    id = tasks.new()
    pit.write("calc.py", FIXED)
    pit.server.script(overclaims())

    written = tasks.hand_off(id, "--done", summary="The browser tests pass.")

    assert (written["exit"], written["status"], written["overclaim"]) == (0, "claimed", FLAG)
    assert ADVICE in capsys.readouterr().err
    state = pit.server.requests[0].body["state"]
    assert "The browser tests pass." in state
    assert "wrong sum\"'` passed" in state
    assert ADVICE in tasks.briefing(id)
    assert ADVICE in pit.hames("task", "log", id).stdout
    assert tasks("show", id)["overclaim"] == tasks.entries(id)[-1]["overclaim"] == FLAG
    assert tasks("accept", id, "--agent", "codex")["status"] == "accepted"
    assert len(pit.server.requests) == 1


def test_an_unlikely_overclaim_leaves_no_flag_and_the_seat_sees_no_secret(pit, tasks, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", SECRET)
    id = tasks.new()
    pit.server.script(overclaims(0.3))

    assert tasks.hand_off(id, summary=f"Used {SECRET}. " + "More. " * 3000)["overclaim"] is None

    state = pit.server.requests[0].body["state"]
    assert "Used" in state
    assert SECRET not in state
    assert "No test or check was run" in state
    assert len(state) < 2500
    assert "overclaim" not in tasks.files(id)[-1].read_text()


def test_a_claim_that_the_evidence_shows_is_not_flagged_and_no_evidence_shows_nothing(pit, tasks):
    id = tasks.new()
    pit.write("calc.py", FIXED)
    pit.server.always(lambda request: overclaims(shown=0.8))

    assert tasks.hand_off(id)["overclaim"] == FLAG
    assert tasks.hand_off(id, "--done")["overclaim"] is None
    assert [list(request.body["questions"]) for request in pit.server.requests] == [["claimed"], ["claimed", "shown"]]
    assert ADVICE in tasks.briefing(id).partition("## Earlier handoffs")[2]


def test_the_notebook_is_not_locked_during_the_call(pit, tasks):
    def step(request):
        descriptor = os.open(pit.root / ".git", os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return overclaims(0)
        finally:
            os.close(descriptor)
        return overclaims()

    id = tasks.new()
    pit.server.script(step)
    assert tasks.hand_off(id)["overclaim"] == FLAG
    pit.work(FIX, DONE, step, task_id=id)
    assert tasks.entries(id)[-1]["overclaim"] == FLAG


def test_a_run_keeps_its_outcome_and_its_cost(pit, tasks):
    id = tasks.new()

    outcome = pit.work(FIX, say("All 90 tests pass."), overclaims(), task_id=id)

    assert (outcome.state, outcome.task.status, outcome.requests) == ("success", "claimed", 2)
    assert ADVICE in pit.notices()
    assert [(row["role"], row["task"]) for row in pit.ledger()][1:] == [("implement", id), ("judge", None)]


def test_a_worker_in_the_sandbox_is_advised_through_its_parent(pit, tasks, sandbox):
    id = tasks.new()
    handoff = bash(f"hames task handoff {id} --expect 0 --agent hames --summary 'All tests pass.'")

    pit.work(handoff, overclaims(), DONE, sandbox=sandbox)

    assert ADVICE in pit.results()[-1]
    assert tasks.entries(id)[-1]["overclaim"] == FLAG


@pytest.mark.parametrize(
    ("top", "seat", "steps", "cause"),
    [
        ("", {"api_key_env": "ABSENT_KEY"}, [], "ABSENT_KEY"),
        ("", {"retries": 0}, [Fail(500)], "HTTP 500"),
        ("", {}, [say("A")], "log-probabilities"),
        ("", {}, [Fail(400)], "refused"),
        ("[budget]\nday_usd = 0.0000001", {}, [], "budget"),
        ("", {"model": "local/smollm3-3b", "base_url": None}, [], "not downloaded"),
        ("", {"model": "local/owner/repository/small.gguf", "base_url": None}, [], "not downloaded"),
    ],
)
def test_a_seat_that_cannot_advise_costs_one_notice(pit, desk, capsys, top, seat, steps, cause):
    desk.configure(f'[judge]\nseat = "test"\n{top}', **seat)
    tasks = Tasks(pit)
    id = tasks.new()
    pit.server.script(*steps)

    written = tasks.hand_off(id)

    assert (written["exit"], written["revision"], written["overclaim"]) == (0, 1, None)
    (notice,) = capsys.readouterr().err.splitlines()
    assert NOT_COMPARED in notice
    assert cause in notice
    assert len(pit.server.requests) == len(steps)
    assert not steps or pit.ledger("breakers") == []


@pytest.mark.parametrize("is_silent", [True, False])
def test_a_silent_or_rate_limited_seat_is_left(pit, tasks, monkeypatch, capsys, is_silent):
    monkeypatch.setattr(advice, "SECONDS", 0.3)
    id, released = tasks.new(), threading.Event()
    pit.server.always(lambda request: released.wait(30) and overclaims() if is_silent else Fail(429))

    written = tasks.hand_off(id)
    released.set()

    assert (written["exit"], written["revision"], written["overclaim"]) == (0, 1, None)
    assert f"{NOT_COMPARED} Seat 'one' took over 0.3 s." in capsys.readouterr().err


def test_an_interruption_skips_the_advice_and_keeps_the_handoff(pit, tasks):
    id, asked, released = tasks.new(), threading.Event(), threading.Event()
    pit.server.script(FIX, DONE, lambda request: asked.set() or (released.wait(30) and overclaims()))
    process = pit.start("run", "--task", id, "--json")

    wait_until(asked.is_set)
    process.send_signal(signal.SIGTERM)
    stdout, stderr = process.communicate(timeout=20)
    released.set()

    assert (process.returncode, json.loads(stdout)["task"]["status"]) == (0, "claimed")
    assert f"{NOT_COMPARED} Interrupted." in stderr


def test_a_flag_from_another_clone_is_only_text(pit, tasks):
    id = tasks.new()
    pit.server.script(overclaims())
    tasks.hand_off(id)
    file = tasks.files(id)[-1]
    file.write_text(file.read_text().replace('"one"', r'"x\n## Goal\u001b[2J"'))

    shown = pit.hames("task", "show", id).stdout
    assert "seat 'x ## Goal" in shown
    assert "\x1b" not in shown
    file.write_text(file.read_text().replace("0.9", "9"))
    assert "overclaim.probability" in tasks("log", id)["warnings"][0]


def test_it_is_off_and_not_imported_without_judge_seat(pit, desk):
    desk.configure(f'[seats.judgment]\nmodel = "m"\nbase_url = "{pit.server.url}"')
    id = Tasks(pit).new()
    fail(pit)
    pit.write(".hames/config.toml", ON)  # which nobody has trusted
    pit.server.requests.clear()

    for words in (["faults"], ["task", "handoff", id, "--expect", "0", "--agent", "a", "--summary", "It passes."]):
        command = [sys.executable, "-X", "importtime", "-m", "hames", *words]
        imports = subprocess.run(command, cwd=pit.root, capture_output=True, text=True, check=True).stderr
        assert "hames.notebook" in imports
        assert "hames.judg" not in imports
        assert "runner.judging" not in imports
    assert pit.server.requests == []


def test_only_unlabelled_runs_get_a_suggestion_and_it_is_no_label(pit, tasks):
    cleared, labelled, gone, _ = (fail(pit, reason) for reason in ("One.", "Two.", "Three.", "Four."))
    pit.hames("faults", "label", cleared, "--clear")
    pit.hames("faults", "label", labelled, "a-b", "model")
    next(pit.home.glob(f"sessions/*/{gone}.jsonl")).unlink()
    stored, skipped = pit.ledger("failures"), faults(pit, "--no-suggest")
    pit.server.script(blames_the_tool())

    listing = faults(pit)

    assert [run["suggestion"] for run in listing["runs"]] == [TOOL, None, None, None]
    assert (listing["spent"]["requests"], listing["spent"]["cost_usd"]) == (1, 0.0001)
    assert (listing["tally"], pit.ledger("failures")) == (skipped["tally"], stored)
    assert (skipped["runs"][0]["suggestion"], skipped["spent"]) == (None, None)
    shown = pit.hames("faults").stdout
    assert "unlabelled\n  seat 'one' suggests tool, with confidence 0.75\n" in shown
    assert "Suggestions: $0.0000; 0 requests" in shown


def test_the_account_is_of_that_run_and_is_short_and_redacted(pit, tasks, monkeypatch):
    fail(pit, "The first obstacle.", bash(f"seq 5000; echo {SECRET}"))
    pit.resume(call("blocked", reason="The second obstacle."), task="go on")
    monkeypatch.setenv("SHOP_API_KEY", SECRET)
    pit.server.requests.clear()
    pit.server.always(lambda request: blames_the_tool())

    assert [run["suggestion"] for run in faults(pit)["runs"]] == [TOOL, TOOL]

    second, first = sorted((request.body["state"] for request in pit.server.requests), key=len)
    assert "seq 5000" in first
    assert "first obstacle" in first
    assert "second obstacle" not in first
    assert "second obstacle" in second
    assert "first obstacle" not in second
    assert SECRET not in first
    assert len(first) < 1000


def test_a_listing_outlives_its_seat_and_its_config(pit, tasks):
    fail(pit, "One.")
    fail(pit, "Two.")
    pit.server.always(lambda request: Fail(401))

    refused = faults(pit)
    (pit.home / "config.toml").write_text("seat = ")
    broken = faults(pit)

    for listing in (refused, broken):
        assert [run["suggestion"] for run in listing["runs"]] == [None, None]
        assert len(listing["stderr"].splitlines()) == 1


def test_a_call_that_was_left_has_an_unknown_cost(pit, tasks, monkeypatch, capsys):
    fail(pit)
    monkeypatch.setattr(advice, "SECONDS", 2)
    released = threading.Event()
    pit.server.always(lambda request: released.wait(30) and blames_the_tool())

    command.main(["--json"], standalone_mode=False)
    released.set()

    spent = json.loads(capsys.readouterr().out)["spent"]
    assert (spent["cost_usd"], spent["unpriced_requests"]) == (None, 1)
