import random
from contextlib import closing
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from hames.core.usage import Metered, Usage
from hames.ledger import quarters
from hames.ledger.query import Query
from hames.ledger.rates import Charge, Period, Rates, Tariff
from hames.ledger.report import report, reports
from hames.ledger.store import Account, Ledger

START = datetime(2026, 8, 30, tzinfo=UTC).timestamp()  # a Sunday, two days before a new month
DAY = 86400
DEARER_WHEN_LONG = Tariff(Rates("test", [Period({"input": [(0, 1), (500, 2)], "output": [(0, 4)]})]))


@pytest.fixture
def ledger(tmp_path):
    with closing(Ledger(tmp_path)) as ledger:
        yield ledger


def add_call(ledger, time, session, model="m", usage=None, usd=None):
    row = ledger.open_row(Account("hames", session, f"run of {session}", "/app", "seat", None, model), time)
    ledger.settle(row, "ok", 1, Metered(usage), Charge(usd, None))


def add_mixed_calls(ledger):
    """Priced, unpriced and uncounted ones, over four days. One model never has a price."""
    chance = random.Random(1)
    for number in range(200):
        model = chance.choice(["cheap", "dear", "unknown", ""])
        usage = Usage(*(chance.randrange(400) for _ in range(4))) if model else None
        usd = chance.random() if model in ("cheap", "dear") else None
        add_call(ledger, START + number * 1700, chance.choice("abc"), model, usage, usd)
    for session, days in (("a", 0.5), ("a", 2.5), ("b", 1.5)):
        ledger.execute("INSERT INTO signals VALUES (NULL, ?, 'hames', ?, 'turn', 2)", [START + days * DAY, session])


@pytest.mark.parametrize(
    "asked",
    [
        {},
        {"since": START + 3300, "until": START + 3 * DAY + 1000},
        {"where": {"model": ["ch*", "-"]}},
        {"exactly": {"session": "a"}, "subscriptions": ["hames"]},
        {"compare": DEARER_WHEN_LONG},
        {"since": START + 9 * DAY},
    ],
    ids=["all", "within quarters", "patterns", "one session", "compared", "nothing"],
)
def test_each_grouping_of_one_reading_is_as_its_own_report(ledger, asked):
    add_mixed_calls(ledger)
    query = Query(by=("month", "day", "session", "model"), zone=UTC, **asked)
    groupings = [query.by, ("day",), ("month",), ("model",), ("session",), ("day", "session"), ("model", "month")]

    for by, together in zip(groupings, reports(ledger, query, groupings), strict=True):
        alone = report(ledger, replace(query, by=by))

        rows = {tuple(row[key] for key in by): row for row in together.rows}
        assert rows == {tuple(row[key] for key in by): pytest.approx(row) for row in alone.rows}
        assert [row["cost_usd"] for row in together.rows] == pytest.approx([row["cost_usd"] for row in alone.rows])
        assert (together.total, together.warnings) == (pytest.approx(alone.total), alone.warnings)


def test_a_session_that_begins_while_a_report_is_read_is_in_it(ledger, monkeypatch):
    refresh = quarters.refresh

    def refresh_and_begin(ledger):
        refresh(ledger)
        add_call(ledger, START + 10, "new", usd=0.5)

    monkeypatch.setattr(quarters, "refresh", refresh_and_begin)

    [row] = report(ledger, Query(by=("session",), until=START + 20)).rows
    assert (row["session"], row["cost_usd"]) == ("new", 0.5)
