import fcntl
import json
import os
import pty
import subprocess
import sys
import termios
import threading
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from msgspec.structs import replace
from rich.cells import cell_len

from hames.cli.status.layout import lines
from hames.core.asking import Answer
from hames.sessions.log import Log
from hames.upkeep.status.observing import observe
from tests.runner.test_lanes import LANE, draw
from tests.scripted import Fail, call, say
from tests.support import CHECK, DONE, FIX, bash, wait_until
from tests.upkeep.footprint import differences, footprint, untouched
from tests.upkeep.schedules.conftest import planner, stand_ins  # noqa: F401 - fixtures
from tests.upkeep.schedules.support import later

BLOCKED = call("blocked", reason="Which sum?")


def status(pit, now=None):
    return observe(pit.root, pit.home, now or datetime.now(UTC))


def screen(pit, *flags):
    done = pit.hames("status", *flags)
    assert done.returncode == 0
    return done.stdout


def test_a_new_machine_is_calm_and_stays_empty(pit, scratch_home):
    (pit.home / "config.toml").unlink()
    pit.home.rmdir()

    with untouched(scratch_home, pit.root):
        text, at_home = screen(pit), pit.hames("status", cwd=scratch_home).stdout

    assert text == at_home
    labels = ["Running", "Waiting", "Jobs", "Budget", "Breakers", "Drift"]
    assert [line.split()[0] for line in text.splitlines()] == labels


def test_it_writes_nothing_where_there_is_much_to_say(pit, scratch_home, planner):  # noqa: F811
    pit.configure("budget.day_usd = 2", retries=0)
    pit.work(BLOCKED, task="Mend the sum.")
    for _ in range(3):
        pit.work(Fail(503), task="Ask the provider.")
    pit.hames("task", "new", "Add a median")
    pit.write("AGENTS.md", "New rules.\n")
    planner.add_upkeep("tidy", cron="@daily")

    before = footprint(scratch_home, pit.root)  # not dated back, or the runs would be too old to wait

    text, found = screen(pit), json.loads(screen(pit, "--json"))

    assert differences(before, footprint(scratch_home, pit.root)) == {}
    for part in ("Mend the sum.", "Which sum?", "seat test is paused", "AGENTS.md (new)", "of $2.00 left", "tidy in"):
        assert part in text
    assert found["budgets"] == [{"period": "day", "limit_usd": 2, "left_usd": pytest.approx(2 - 140e-6)}]
    assert (len(found["waiting"]), found["problems"], found["explanation"]) == (2, [], None)
    assert len(text.splitlines()) <= 24


def test_a_run_that_lacked_trust_waits_until_it_is_given(pit):
    pit.write(".hames/config.toml", 'checks = ["true"]')
    session = pit.work().session
    assert [one.id for one in status(pit).waiting] == [session]
    pit.hames("trust", "--yes")
    assert status(pit).waiting == []


def test_so_does_one_whose_tasks_checks_lacked_it(pit):
    id = json.loads(pit.hames("task", "new", "Mend it", "--check", "true", "--json").stdout)["id"]
    pit.hames("trust", "--revoke")
    session = pit.work(task="", task_id=id).session
    assert [one.id for one in status(pit).waiting] == [session]
    pit.hames("trust", "--yes")
    assert status(pit).waiting == []


def test_a_run_that_was_undone_waits_only_if_it_is_redone(pit):
    session = pit.work(FIX, BLOCKED).session
    pit.resume(BLOCKED)
    pit.hames("undo")
    assert status(pit).waiting == []
    pit.hames("undo", "--redo")
    assert [one.id for one in status(pit).waiting] == [session]


def test_undoing_an_earlier_run_of_its_session_leaves_a_run_waiting(pit):
    session = pit.work(FIX, DONE).session
    pit.resume(BLOCKED, task="And the product.")
    assert pit.hames("undo").returncode == 0
    assert [one.id for one in status(pit).waiting] == [session]


def test_a_run_is_shown_while_it_works_and_as_killed_after(pit):
    pit.server.script(bash("touch began; sleep 60"))
    process = pit.start("run", "Wait a while.")
    try:
        wait_until((pit.root / "began").exists)
        (running,), text = status(pit).running, screen(pit)
    finally:
        process.kill()
        process.communicate()

    assert (running.kind, running.title, running.seat, running.cost_usd) == ("run", "Wait a while.", "test", 140e-6)
    assert f'{running.session} "Wait a while."' in text
    after = status(pit)
    assert (after.running, [(one.kind, one.why) for one in after.waiting]) == ([], [("run", "It was killed.")])


def test_a_question_waits_until_it_is_answered(pit):
    pit.configure('permissions.ask = ["ls"]')
    seen = []

    def approver(question):
        seen.extend(status(pit).waiting)
        return Answer(True)

    def next_turn(request):
        seen.extend(status(pit).waiting)
        return DONE

    pit.work(bash("ls"), next_turn, approver=approver)

    assert [(one.kind, "`ls`" in one.why) for one in seen] == [("question", True)]


def test_an_unfinished_run_waits_until_it_is_taken_up_repeated_or_old(pit):
    first = pit.work(BLOCKED, task="One.")
    pit.work(BLOCKED, task="Two.")
    pit.work(say("An answer."), task="Three.")

    assert [one.title for one in status(pit).waiting] == ["Two.", "One."]
    assert status(pit).waiting[1].command == f"cd {pit.root} && hames run --resume {first.session}"
    assert status(pit, later(days=8)).waiting == []
    pit.work(say("An answer."), task="Two.")
    assert [one.title for one in status(pit).waiting] == ["One."]
    pit.work(FIX, DONE, task="", resume=first.session)
    assert status(pit).waiting == []


def test_a_claimed_task_waits_once_and_is_seen_from_anywhere(pit, scratch_home):
    id = json.loads(pit.hames("task", "new", "Mend the sum", "--check", CHECK, "--json").stdout)["id"]
    assert status(pit).waiting == []
    pit.work(FIX, DONE, task="", task_id=id)

    (waiting,) = observe(scratch_home, pit.home, datetime.now(UTC)).waiting

    assert (waiting.kind, waiting.id, waiting.why) == ("task", id, "hames claims that it is done.")
    assert status(pit).waiting == [waiting]
    pit.hames("task", "accept", id, "--agent", "human")
    assert status(pit).waiting == []


def test_jobs_say_what_fired_what_was_missed_and_what_is_next(pit, planner):  # noqa: F811
    pit.server.script(BLOCKED)
    planner.add("nightly", cron="*/10 * * * *")
    planner.tick(later(minutes=10))
    last = planner.ended("nightly")
    progress = planner.store.progress(planner.store.job("nightly"))
    planner.store.save("nightly", replace(progress, last=replace(last, started=later(hours=-1))))
    at_its_end = status(pit, last.ended)

    found = status(pit, later(hours=2))

    shown = {line.margin.strip(): line.text for line in lines(found, everything=True)}
    assert shown["Fired"].startswith("nightly: blocked, ")
    assert found.jobs[0].missed in (10, 11)
    assert found.scheduler.problem.startswith(shown["Missed"])
    assert sum("Which sum?" in line.text for line in lines(found, everything=True)) == 1
    assert "nightly: blocked, 0 s ago, " in " ".join(line.text for line in lines(at_its_end, everything=True))
    assert shown["Next"].startswith("nightly in ")


def test_what_cannot_be_read_is_named_and_hides_nothing_else(pit):
    pit.work(BLOCKED)
    (pit.home / "ledger.sqlite").write_text("no database, but long enough to be taken for one\n" * 9)
    (pit.home / "config.toml").write_text("sat = 1")
    pit.log_path().with_name("newer.jsonl").write_text('{"time": 1, "event": {"type": "session", "version": 99}}\n')

    found, text = status(pit), screen(pit)

    assert (found.budgets, found.breakers, found.drift, len(found.waiting)) == (None, None, None, 1)
    assert all(any(part in problem for problem in found.problems) for part in ("'sat'", "ledger", "version 99"))
    assert "Budget    unknown" in text


def test_a_long_list_is_cut_and_text_stays_text(pit):
    for number in range(5):
        pit.work(call("blocked", reason="a\x1b[2J\nBudget    fine"), task=f"Task\x07 {number}\nRunning   forged")

    text = screen(pit)

    assert ("and 2 more" in text, "Task" in text, "\x1b" in text, "\x07" in text) == (True, True, False, False)
    assert [line for line in text.splitlines() if line.startswith(("Running", "Budget"))] == [
        "Running   nothing",
        "Budget    none is set for the day or the month",
    ]
    assert screen(pit, "--full").count("--resume") == 5


def test_explaining_is_one_metered_call_with_no_tools(pit):
    pit.work(BLOCKED)
    pit.server.forget()
    pit.server.script(say("One run needs you.\x1b[2J"))

    text = screen(pit, "--explain")

    _, request = pit.server.requests
    assert ("tools" in request.body, "Which sum?" in request.text, "\x1b" in text) == (False, True, False)
    assert "One run needs you." in text
    assert [(row["role"], row["cost_usd"]) for row in pit.ledger()][-1] == ("status", pytest.approx(140e-6))


def test_a_spent_budget_refuses_the_explanation_and_leaves_the_screen(pit):
    pit.configure("budget.day_usd = 0")

    done = pit.hames("status", "--explain")

    assert (done.returncode, pit.server.requests) == (1, [])
    assert "$0.00 of $0.00 left today" in done.stdout
    assert "budget.day_usd" in done.stderr


def test_looking_at_a_session_does_not_keep_it_from_being_opened(pit):
    pit.work(DONE)
    onlooker = os.open(pit.log_path(), os.O_RDONLY)
    fcntl.flock(onlooker, fcntl.LOCK_SH)
    threading.Timer(0.01, os.close, [onlooker]).start()

    with closing(Log(pit.log_path())):
        assert [one.kind for one in status(pit, later(days=8)).running] == ["idle"]


def typed(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": folder, "env": os.environ | {"PATH": path}, "stdin": subprocess.DEVNULL}
    return subprocess.run(command, shell=True, capture_output=True, text=True, **options)


@pytest.mark.parametrize("cause", ["cost_limit", "permission_refused"])
def test_a_command_works_as_printed_from_anywhere(pit, scratch_home, cause):
    pit.configure('permissions.ask = ["ls"]')
    outcome = pit.work(max_usd=0) if cause == "cost_limit" else pit.work(bash("ls"), DONE)
    (waiting,) = status(pit).waiting
    pit.server.script(bash("ls"), FIX, DONE)

    done = typed(waiting.command, scratch_home)

    assert (outcome.cause, "--continue" in waiting.why, done.returncode) == (cause, False, 0), done.stderr
    assert ("calc.py" in pit.results()[-2]) == (cause == "permission_refused")


def test_a_run_whose_project_is_gone_does_not_wait(pit, scratch_home):
    pit.work(BLOCKED)
    pit.root.rename(pit.root.with_name("moved"))
    assert observe(scratch_home, pit.home, later()).waiting == []


def test_a_worktree_waits_until_its_work_is_merged(pit, scratch_home):
    folder = pit.work(FIX, DONE, worktree=True).worktree
    (waiting,) = status(pit).waiting
    with untouched(pit.home, pit.root):  # which also makes the run too old to be read
        assert [one.id for one in status(pit).waiting] == [waiting.id]
    assert (waiting.kind, waiting.project, waiting.title) == ("worktree", folder, "fix it")
    assert "calc.py" in typed(waiting.command, scratch_home).stdout
    pit.git("-C", folder, "commit", "-qam", "fix")
    assert [one.id for one in status(pit).waiting] == [waiting.id]
    pit.git("merge", "-q", waiting.id)
    assert status(pit).waiting == []


def test_on_a_terminal_it_fits_and_each_command_is_whole_on_its_own_line(pit):
    pit.configure(retries=0)
    pit.work(call("blocked", reason="Which sum? " * 9 + "合計" * 60), task="Mend the sum, " * 9)
    for _ in range(4):
        pit.work(Fail(503), task="Ask the provider.")
    commands = [one.command for one in status(pit).waiting]
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    process, output = pit.start("status", stdout=theirs, env=os.environ | {"NO_COLOR": "1", "TERM": "xterm"}), b""
    os.close(theirs)
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            output += chunk
    process.communicate()

    shown = output.decode().splitlines()

    assert {*commands, "hames breaker --reset"} <= {line.strip() for line in shown}
    assert 70 < max(cell_len(line) for line in shown if line.strip() not in commands) <= 80


def test_a_gateway_has_the_seat_of_its_calls(pit):
    pit.server.script(say("Hello."))
    process = pit.start("gateway", "--seat", "test", "--json")
    try:
        found = json.loads(process.stdout.readline())
        body = json.dumps({"model": "any", "messages": [{"role": "user", "content": "Hi."}]}).encode()
        headers = {"Authorization": f"Bearer {found['token']}", "Content-Type": "application/json"}
        urlopen(Request(f"{found['url']}/chat/completions", body, headers)).close()
        assert [(one.kind, one.seat) for one in status(pit).running] == [("gateway", "test")]
    finally:
        process.terminate()
        process.communicate()


def test_a_pick_has_a_command_that_makes_one(pit, scratch_home):
    pit.configure('[lanes.design]\npaths = ["ui/**"]')
    pit.work(LANE, draw("bold", "calm"), DONE, DONE)
    (waiting,) = status(pit).waiting
    assert (waiting.kind, "bold, calm" in waiting.why) == ("pick", True)
    assert (typed(waiting.command, scratch_home).returncode, status(pit).waiting) == (0, [])
