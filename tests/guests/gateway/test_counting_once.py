"""Made-up gateway rows beside made-up logs, read by the real importers."""

import os
import shutil
from contextlib import closing
from datetime import UTC, datetime

import pytest

from hames.config.schema import Config
from hames.core.usage import Metered, Usage
from hames.ledger import importing
from hames.ledger.echoes import BLOCK
from hames.ledger.importers.entries import Call
from hames.ledger.prices import PriceList
from hames.ledger.query import Query
from hames.ledger.rates import Charge
from hames.ledger.report import report
from hames.ledger.repricing import reprice
from hames.ledger.store import Account, Ledger
from tests.ledger.importers.rows import claude_reply, codex_meta, codex_record, codex_turn
from tests.ledger.importers.support import Imports
from tests.ledger.importers.test_hermes import START, State

PORT = 4000
LOG = ".claude/projects/app/s.jsonl"
USAGE = Usage(1000, output=50)


class Books(Imports):
    """Times are seconds from START. Each relayed call costs $1."""

    def __init__(self, home):
        super().__init__(home)
        self.ledger, self.prices = Ledger(self.state), PriceList(Config(), self.state)

    def begin(self, at=0, agent="claude", port=PORT):
        return self.ledger.open_row(Account(agent, "g", "g", "/app", "gone", None, "pinned", port=port), START + at, 2)

    def end(self, row, usage=USAGE, seconds=10):
        charge = Charge(1, "config") if usage else Charge(None, None)
        self.ledger.settle(row, "ok" if usage else "broken", seconds, Metered(usage), charge)

    def relay(self, usage=USAGE, at=0, seconds=10, **account):
        self.end(self.begin(at, **account), usage, seconds)

    def log(self, name="msg_1", second=9, **counters):
        self.append(LOG, claude_reply(name, request=name, second=second, **{"output": 50} | counters))
        self.run()

    def enter(self, agent, at, usage, **details):
        call = Call(key=str(at), time=START + at, session="s", folder=None, model="gpt-5.4", usage=usage, **details)
        importing._add_calls(self.ledger, [importing._row(agent, call, self.prices)])

    def total(self, **query):
        return report(self.ledger, Query(**query)).total

    def counted(self):
        """Requests by model."""
        return {row["model"]: row["requests"] for row in report(self.ledger, Query(by=("model",))).rows}


@pytest.fixture
def books(scratch_home):
    books = Books(scratch_home)
    with closing(books.ledger):
        yield books


@pytest.mark.parametrize("order", ["blse", "bsle", "bsel", "besl", "bel", "ble", "lbe"])
def test_a_call_counts_once_at_every_moment(books, order):
    """b: it begins; s: its start is logged; l: all of it is logged; e: it ends."""
    steps = {"b": books.begin, "s": lambda: books.log(second=1, output=1), "l": books.log}
    steps["e"] = lambda: books.end(books.ledger.execute("SELECT id FROM requests WHERE pid")[0][0])

    for step in order:
        steps[step]()
        assert books.total()["requests"] == 1

    assert (books.counted(), books.total()["output"], books.total()["cost_usd"]) == ({"pinned": 1}, 50, 1)
    assert books.total(since=START - 1, until=START + 30)["requests"] == 1


def test_repricing_importing_afresh_and_the_budgets_stay_right(books):
    books.relay()
    books.log()
    before = books.total()

    reprice(books.ledger, books.prices, 0, 2**40)
    shutil.copy(books.home / LOG, books.home / ".claude/projects/app/fork.jsonl")
    books.ledger.execute("DELETE FROM logs")
    books.run()

    assert (books.total(), before["cost_usd"]) == (before, 1)
    assert books.ledger.committed_in(f"{datetime.fromtimestamp(START, UTC):%Y-%m-%d}") == 1


def test_cache_writes_may_be_logged_as_input_and_the_agent_be_unnamed(books):
    books.relay(Usage(700, 200, 100, 100), agent="gateway")
    record = codex_record("r", 1100, second=40, cached_input_tokens=200)
    books.write(".codex/sessions/rollout-parent.jsonl", codex_meta(), *codex_turn(), record)

    assert len(books.run()) == 2
    assert (books.counted(), books.total()["cache_write"]) == ({"pinned": 1}, 100)


@pytest.mark.parametrize(
    ("relayed", "logged"),
    [
        ({}, {"input": 1001}),
        ({}, {"output": 51}),
        ({}, {"output": 1, "second": 30}),
        ({}, {"input": 400, "usage": {"cache_read_input_tokens": 600}}),
        ({}, {"second": 100}),
        ({"at": 600}, {}),
        ({"agent": "codex"}, {}),
        ({"port": None}, {}),  # a run's, whose guest has a scratch home
        ({"usage": None}, {"second": 30}),
    ],
)
def test_separate_calls_do_not_merge(books, relayed, logged):
    books.relay(**relayed)
    books.log(**logged)

    assert books.counted() == {"pinned": 1, "claude-sonnet-4-6": 1}


def test_a_relayed_call_answers_for_one_of_several_that_look_alike(books):
    books.log("direct", second=5, model="claude-opus-4-6")
    books.relay(at=20)
    books.relay(at=21)
    books.log("one", second=29)
    books.log("two", second=30)

    assert books.counted() == {"pinned": 2, "claude-opus-4-6": 1}


def test_a_wrong_guess_is_put_right_when_the_true_row_comes(books):
    books.relay()
    books.log("direct", second=3, output=7, model="claude-opus-4-6")
    books.log()

    assert books.counted() == {"pinned": 1, "claude-opus-4-6": 1}


def test_a_cut_stream_counts_once_with_what_its_agent_knows_and_keeps_its_reservation(books):
    books.relay(usage=None)
    books.log(output=1)

    assert (books.total()["requests"], books.total()["input"]) == (1, 1000)
    assert books.ledger.committed_by_run("g") == 2


def test_a_killed_gateways_open_row_takes_no_later_call(books):
    books.begin()
    books.ledger.execute("UPDATE requests SET pid = ?", [os.getpid() + 2**22])
    books.log(second=60)

    assert books.total()["requests"] == 2


def test_a_call_logged_without_counts_is_known_by_its_time(books):
    books.relay(agent="dsh")
    books.enter("dsh", 1, None)
    books.enter("dsh", 50, None)

    assert books.counted() == {"pinned": 1, "gpt-5.4": 1}


def test_the_two_rows_may_lie_in_different_blocks(books):
    edge = BLOCK - START % BLOCK
    books.enter("pi", edge + 5, USAGE)
    books.total()
    books.relay(at=edge - 5, agent="pi")

    assert books.counted() == {"pinned": 1}


@pytest.mark.parametrize("import_every", [1, 7, 20])
def test_hermess_totals_count_once_among_its_unlogged_calls_and_another_servers(books, import_every):
    hermes = State(books.home / ".hermes/state.db")
    with closing(hermes.database):
        for number in range(1, 21):
            at = number * 3000
            books.relay(Usage(1000 + number), at, agent="hermes")
            books.relay(Usage(77), at + 1, agent="hermes")
            hermes.spend(1000 + number, at + 10, billing_base_url=f"http://127.0.0.1:{PORT}/v1")
            hermes.spend(5, at + 10, "other", "direct", billing_base_url="http://127.0.0.1:11434/v1")
            if number % import_every == 0:
                books.run()
        books.run()

    assert books.counted() == {"pinned": 40, "direct": 20}


def test_another_server_may_have_the_port_at_another_time(books):
    books.relay(agent="hermes")
    books.enter("hermes", 600, USAGE + USAGE, summed=2, port=PORT)

    assert books.counted() == {"pinned": 1, "gpt-5.4": 2}


@pytest.mark.parametrize("unlogged", [(), (0,), (1, 6), (0, 3, 6)])
@pytest.mark.parametrize("off_by", [0, 1])
def test_a_total_that_names_no_server_must_add_up_exactly(books, unlogged, off_by):
    usages = [Usage(1000 * 2**number, number, 5, 10 + number) for number in range(7)]
    for number, usage in enumerate(usages):
        books.relay(usage, number * 100, agent="grok")
    logged = [usage for number, usage in enumerate(usages) if number not in unlogged]

    books.enter("grok", 610, sum(logged, Usage(off_by)), summed=len(logged))

    assert books.counted() == {"pinned": 7} | ({"gpt-5.4": len(logged)} if off_by else {})
