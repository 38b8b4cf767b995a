"""Kills, a full disk, broken streams and a crowd: nothing is lost, and every run ends in a named state."""

import json
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from tests.mishaps.chores import DRAFT, LONG_SEARCH, RUN, assert_sound_records, dice, finish, next_step, take_back
from tests.scripted import Fail
from tests.support import FIXED, Sandpit, unavailable

CROWD = 16


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["kill", "term"])
def test_a_run_that_is_killed_anywhere_can_be_finished_and_undone(pit, server, tmp_path, number):
    server.always(next_step)
    started, pick, rounds = time.monotonic(), dice(), LONG_SEARCH or 3
    assert pit.run(*RUN[2:])["verified"]
    seconds = time.monotonic() - started

    for round in range(rounds):
        pit = Sandpit(tmp_path / str(round), pit.home, server)
        pit.write("draft.txt", DRAFT)
        with pit.start(*RUN) as process:
            time.sleep(seconds * pick.uniform(0.3, 1))
            process.send_signal(number)
            said, errors = process.communicate(timeout=60)
        assert "Traceback" not in errors
        if said and number == signal.SIGTERM:
            ending = json.loads(said)
            assert (ending.get("cause") or ending["error"]["code"]) in ("interrupted", "checks_passed"), ending
        finish(pit)
        take_back(pit)
    assert_sound_records(pit, torn_lines=rounds)


def test_a_run_on_a_full_disk_says_so_and_can_be_finished_and_undone(tmp_path, request):
    if sys.platform != "linux" or subprocess.run(["unshare", "-rm", "true"]).returncode:
        unavailable("there are no mount namespaces")
    command = ["unshare", "-rm", sys.executable, "-m", "tests.mishaps.full_disk", tmp_path]
    done = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    print(done.stdout)
    assert done.returncode == 0, done.stderr


def test_sixteen_runs_share_a_new_state_folder_through_cut_and_stalled_streams(pit, server, tmp_path):
    pick = dice()

    def unreliable(request):
        step = next_step(request)
        troubles = [Fail(503), *(replace(step, cut_at=pick.random() * 0.6, then=then) for then in ("close", "hang"))]
        return pick.choice(troubles) if pick.random() < 0.15 else step

    server.always(unreliable)
    pits = [Sandpit(tmp_path / str(number), pit.home, server) for number in range(CROWD - 4)]
    pit.configure("budget.day_usd = 100", idle_timeout=3, retries=10)
    processes = [one.start(*RUN) for one in pits] + [pit.start(*RUN, "--worktree") for _ in range(4)]
    outcomes = [json.loads(process.communicate(timeout=300)[0]) for process in processes]

    assert [outcome.get("cause", outcome) for outcome in outcomes] == ["checks_passed"] * CROWD
    assert [one.read("calc.py") for one in pits] == [FIXED] * len(pits)
    rows = pit.ledger()
    assert len(rows) == len(server.requests) > 5 * CROWD
    assert sum(row["cost_usd"] or 0 for row in rows) == pytest.approx(sum(one["cost_usd"] for one in outcomes))
    assert_sound_records(pit, torn_lines=0)
