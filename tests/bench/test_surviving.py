"""Kills, lost workers and budgets."""

import json
import os
import signal
import threading

import pytest

from tests.bench.lab import WORDS, dask_cluster
from tests.bench.player import solves
from tests.scripted import Turn, Usage, say
from tests.support import bash, is_running, wait_until

SKILLS = (2, 5)
EXPECTED = sorted(
    (f"hames@s{skill}", word, repetition, float(solves(f"skill-{skill}", word)))
    for skill in SKILLS
    for word in WORDS[:2]
    for repetition in (1, 2)
)


class Trap:
    """Holds the Nth request and all after it, until it is opened."""

    def __init__(self, lab, number):
        self.caught, self._open, self._left, self._player = [], threading.Event(), number, lab.player
        lab.server.always(self)

    def __call__(self, request):
        self._left -= 1
        if self._left <= 0 and not self._open.is_set():
            self.caught.append(request)
            self._open.wait(120)
        return self._player(request)

    def open(self):
        self._open.set()


def children(pid):
    lists = [f"/proc/{pid}/task/{thread}/children" for thread in os.listdir(f"/proc/{pid}/task")]
    return [int(child) for path in lists for child in open(path).read().split()]


def test_a_sweep_that_is_killed_twice_loses_and_doubles_nothing(lab):
    lab.plan(2, SKILLS, repetitions=2)
    for requests in (7, 5):  # each is a third session's first, so one has been kept by then
        trap, sweep = Trap(lab, requests), lab.start("--workers", "2")
        wait_until(lambda trap=trap: trap.caught, 120)
        assert lab.bench("run")["error"]["code"] == "bench_busy"
        sessions = children(sweep.pid)
        sweep.kill()
        sweep.communicate()
        assert sessions
        wait_until(lambda sessions=sessions: not any(map(is_running, sessions)))
        trap.open()
        assert 0 < len(lab.records()) < len(EXPECTED)
        with next(path for path in lab.store.paths() if path.parent.name == "cells").open("a") as file:
            file.write('{"version":1,"study":"cut o')

    swept = lab.bench("run")

    assert (swept["complete"], lab.scores()) == (True, EXPECTED)
    assert swept["spent_usd"] < len(lab.server.requests) * 0.00014 < swept["spent_usd"] + swept["held_usd"]


def test_ctrl_c_ends_the_sessions_and_counts_what_they_spent(lab):
    lab.plan()
    trap, sweep = Trap(lab, 3), lab.start()
    wait_until(lambda: trap.caught, 120)
    sweep.send_signal(signal.SIGINT)
    stdout, _ = sweep.communicate(timeout=60)
    trap.open()
    assert (sweep.returncode, json.loads(stdout)["error"]["code"]) == (130, "interrupted")
    assert [(row["status"], row["cost_usd"]) for row in lab.pit.ledger()] == [("ok", 0.00014)] * 2 + [("broken", None)]
    assert (lab.records(), [*(lab.pit.home / "bench-rooms").glob("*/")]) == ([], [])


def test_a_cluster_gives_the_same_results_with_a_worker_killed(lab, tmp_path):
    lab.plan(2, SKILLS, repetitions=2)
    with dask_cluster(tmp_path / "cluster", os.environ) as (address, workers):
        trap, sweep = Trap(lab, 6), lab.start("--scheduler", address)
        wait_until(lambda: len(trap.caught) == 2, 120)
        workers[0].kill()
        trap.open()
        stdout, stderr = sweep.communicate(timeout=300)

    swept = json.loads(stdout)
    assert (swept["complete"], lab.scores()) == (True, EXPECTED)
    assert "It was lost" in stderr
    (lost,) = (row for row in lab.pit.ledger() if row["status"] != "ok")
    known = sum(row["cost_usd"] or 0 for row in lab.pit.ledger())
    assert (swept["spent_usd"], swept["held_usd"]) == pytest.approx((known, lost["reserved_usd"]))
    assert 0 < len(lab.server.requests) - round(known / 0.00014) <= 2  # Dask did not run the lost one again by itself
    assert not (lab.pit.home / "bench-rooms").exists()


def test_without_a_scheduler_it_says_so(lab):
    lab.plan()
    assert lab.bench("run", "--scheduler", "nonsense://")["error"]["code"] == "no_cluster"


def dear(lab):
    """Each reply costs $0.002, and a session makes two."""
    lab.server.always(lambda request: Turn(**vars(lab.player(request)) | {"usage": Usage(input=200, output=900)}))


def test_the_sweeps_budget_and_the_days_hold_and_a_larger_one_goes_on(lab):
    lab.plan(3, repetitions=2, max_turns=2, budget_usd=0.04)
    dear(lab)

    def assert_stops_at(budget, *flags):
        error = lab.bench("run", "--workers", "4", *flags)["error"]
        assert (error["code"], budget in error["message"]) == ("cost_limit", True), error
        assert 0.008 < len(lab.server.requests) * 0.002 <= 0.04
        assert lab.store.results().cells == {}

    assert_stops_at("the sweep's $0.04")
    lab.pit.configure("budget.day_usd = 0.04")
    assert_stops_at("today's $0.04", "--max-usd", "1")
    lab.pit.configure()
    assert lab.bench("run", "--max-usd", "1")["complete"]
    assert [score for *_, score in lab.scores()] == [1] * 6


def test_a_session_that_runs_short_is_run_again_and_not_scored(lab):
    lab.plan(3, (6, 0))  # the first tier teaches it to expect cheap sessions

    def long_winded(request):
        if request.body["model"] == "skill-6" or "word ash" not in request.text:
            return lab.player(request)
        steps = len(request.results)
        reply = bash(f"echo {steps}; printf ash > word.txt") if steps < 12 else say("Done.")
        return Turn(**vars(reply) | {"usage": Usage(input=200, output=900)})

    lab.server.always(long_winded)
    assert lab.bench("run")["complete"]
    (record,) = (one for one in lab.records() if (one.cell.tier, one.scenario) == ("s0", "ash"))
    assert (record.requests, record.grade.score) == (13, 1)
    assert any("flatter these cells: hames@s0" in one for one in lab.bench("report")["caveats"])
