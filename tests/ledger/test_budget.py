import json
import random
import sqlite3
import threading
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from hames import HamesError
from hames.core.usage import Metered
from hames.ledger.rates import Charge
from hames.ledger.store import Account, Ledger
from tests.scripted import Call, Turn, Usage, say
from tests.support import DONE, wait_until

PRICE = {"input": 1, "output": 100}


def budget(pit, **limits):
    pit.configure(
        "[budget]\n" + "".join(f"{key} = {usd}\n" for key, usd in limits.items()), price=PRICE, max_output=1000
    )


def spend(pit, usd, ago=timedelta()):
    with closing(Ledger(pit.home)) as ledger:
        row = ledger.open_row(Account(*"abcdefg"), (datetime.now(UTC) - ago).timestamp())
        ledger.settle(row, "ok", 0, Metered(), Charge(usd, "config"))


def costing(output):
    return say("Done.", usage=Usage(input=100, output=output))


@pytest.mark.parametrize(("key", "named"), [("day_usd", "today's $1"), ("month_usd", "this month's $1")])
def test_what_earlier_runs_spent_counts_even_if_there_was_no_budget_then(pit, server, key, named):
    pit.configure(price=PRICE)
    pit.work(costing(9900))
    budget(pit, **{key: 1})

    outcome = pit.work(task="another")

    assert (outcome.state, outcome.cause, outcome.requests) == ("exhausted", "cost_limit", 0)
    assert named in outcome.reason
    assert f"budget.{key}" in outcome.reason


@pytest.mark.parametrize(("key", "days"), [("day_usd", 1), ("month_usd", 32)])
def test_an_earlier_period_does_not_count(pit, key, days):
    budget(pit, **{key: 1})
    spend(pit, 5, timedelta(days=days))

    assert pit.work(DONE).state == "no-op"


def test_rows_that_hames_did_not_meter_do_not_count(pit):
    budget(pit, day_usd=1)
    spend(pit, 0)
    with closing(sqlite3.connect(pit.home / "ledger.sqlite")) as database, database:
        database.execute(
            "INSERT INTO requests (time, agent, session, model, status, cost_usd) VALUES (?, 'x', 's', 'm', 'ok', 9)",
            [time.time()],
        )

    assert pit.work(DONE).state == "no-op"


def test_the_tightest_budget_sets_the_output_cap_and_the_rest_is_given_back(pit, server):
    budget(pit, run_usd=5, day_usd=1, month_usd=100)
    spend(pit, 0.95)

    pit.work(costing(10))
    pit.work(DONE, task="another")

    first, second = (request.body["max_tokens"] for request in server.requests)
    assert 400 < first < 500
    assert first - 15 < second < first


def test_the_flag_beats_the_configured_run_budget(pit):
    budget(pit, run_usd=0)

    assert pit.work().cause == "cost_limit"
    assert pit.work(DONE, max_usd=1).state == "no-op"


def test_a_restart_does_not_refill_a_runs_budget_but_a_new_task_does(pit, server):
    budget(pit, run_usd=0.11)
    server.script(Turn(text="thinking", cut_at=0, then="hang"))
    process = pit.start("run", "fix it")
    wait_until(lambda: server.requests)
    process.kill()
    process.communicate()

    assert (pit.resume().cause, len(server.requests)) == ("cost_limit", 1)
    assert pit.resume(DONE, task="something else").state == "no-op"


@pytest.mark.parametrize("key", ["run_usd", "day_usd", "month_usd"])
def test_a_budget_is_refused_on_an_unpriced_seat(pit, key):
    pit.configure(f"[budget]\n{key} = 1", price=None)

    with pytest.raises(HamesError, match="no known price"):
        pit.work()


def test_a_free_seat_works_on_after_the_budget_is_spent(pit):
    pit.configure("[budget]\nday_usd = 1", price={"input": 0, "output": 0})
    spend(pit, 2)

    assert pit.work(DONE).state == "no-op"


def test_a_run_waits_for_another_runs_reservation_to_settle(pit, server):
    budget(pit, day_usd=0.12)
    release = threading.Event()
    server.script(lambda request: release.wait(30) and costing(1), costing(1))
    first = pit.start("run", "first")
    wait_until(lambda: server.requests)

    def release_when_waiting(event):
        if "Waiting for other runs" in getattr(event, "text", ""):
            release.set()

    assert pit.work(task="second", show=release_when_waiting).state == "no-op"
    first.communicate()
    assert release.is_set()
    assert [request.body["max_tokens"] for request in server.requests] == [1000, 1000]


def test_eight_processes_share_one_daily_budget_though_some_are_killed(pit, server):
    """The server bills every call in full, killed or not, and never finishes the task."""
    limit, billed, lock, chance = 2.0, [], threading.Lock(), random.Random(7)
    budget(pit, day_usd=limit)
    processes = []

    def bill(request):
        with lock:
            usage = Usage(input=len(request.text) // 3, output=request.body["max_tokens"] - chance.choice([1, 200]))
            billed.append((usage.input * PRICE["input"] + usage.output * PRICE["output"]) / 1e6)
            if len(billed) in (3, 6, 9):
                wait_until(lambda: len(processes) == 8)
                victim = next(process for number, process in enumerate(processes) if f"task {number}" in request.text)
                victim.kill()
                victim.wait()
            return Turn(calls=[Call("read", {"path": f"missing-{len(billed)}"})], usage=usage, delay=0.02)

    server.script(*[bill] * 200)
    processes += [pit.start("run", f"task {number}", "--json") for number in range(8)]
    outcomes = [json.loads(out) for process in processes if (out := process.communicate(timeout=120)[0])]

    assert [outcome["cause"] for outcome in outcomes] == ["cost_limit"] * 5
    assert limit * 0.9 < sum(billed) <= limit
    assert [row["status"] for row in pit.ledger()].count("open") == 3


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("day_usd = 1", "under a [budget] table"),
        ("[budget]\ndayusd = 1", "'day_usd'"),
        ("[budget]\nday_usd = -1", ">= 0"),
        ('[budget]\nday_usd = "$5"', "budget.day_usd"),
        ("[budget]\nday_usd = nan", "budget.day_usd"),
        ("budget = 5", "a table"),
    ],
)
def test_a_budget_that_cannot_be_read_stops_the_run(pit, text, hint):
    pit.configure(text)

    with pytest.raises(HamesError) as raised:
        pit.work()

    assert hint in raised.value.message


def test_a_resumed_run_keeps_the_limit_of_its_flag_until_it_is_raised(pit, server):
    pit.configure(price=PRICE, max_output=1000)
    spender = Turn(calls=[Call("bash", {"command": "true"})], usage=Usage(input=100, output=1000))
    assert pit.work(spender, max_usd=0.11).cause == "cost_limit"
    assert (pit.resume().cause, len(server.requests)) == ("cost_limit", 1)
    assert pit.resume(DONE, max_usd=1).state == "no-op"


def test_a_tiny_budget_is_written_with_no_exponent(pit):
    assert "$0.0000001 of this run's $0.0000001 is left" in pit.work(max_usd=1e-7).reason
