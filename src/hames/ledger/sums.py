"""Sums a query's requests. A sum is of what is known, and is None where nothing is."""

import json
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from hames.core.dates import Zone
from hames.core.usage import Usage
from hames.ledger import quarters
from hames.ledger.query import PERIODS, UNKNOWN, Query
from hames.ledger.rates import QUARTER, Tariff, cost_of
from hames.ledger.store import Ledger

SUMS = {name: f"sum({name})" for name in quarters.AMOUNTS} | {
    "subscription_usd": "sum(cost_usd) FILTER (WHERE subscription OR agent IN (SELECT value FROM json_each(:plans)))",
    "run_usd": "sum(cost_usd) FILTER (WHERE in_run)",
    "unpriced_in_runs": "sum(unpriced) FILTER (WHERE in_run)",
}
GAPS = {name: SUMS[name] for name in ("unpriced", "uncounted", "summed")}
ELSEWHERE = "elsewhere(time, input, cache_read, cache_write, output, reasoning, cache_write_1h, {prompt})"
PROMPT = "(input + cache_read + cache_write) / requests"

Amounts = dict[str, Any]  # by the names in SUMS
Groups = dict[tuple[Any, ...], Amounts]  # by the values of the keys that they are grouped by


class Source:
    """The query's requests: whole quarters from their sums, and the two ends of its span row by row."""

    def __init__(self, ledger: Ledger, query: Query) -> None:
        quarters.refresh(ledger)
        self._ledger, self._query = ledger, query
        start, end = -(-query.since // QUARTER) * QUARTER, query.until // QUARTER * QUARTER
        if start >= end:  # it holds no whole quarter
            start = end = query.until
        self._tables = ["quarters WHERE time >= :start AND time < :end"]
        if query.since < start:
            self._tables.append("items WHERE time >= :since AND time < :start")
        if end < query.until:
            self._tables.append("items WHERE time >= :end AND time < :until")
        self._wanted, self._values = _filter(query)
        self._values |= {"since": query.since, "start": start, "end": end, "until": query.until}
        self._values["plans"] = json.dumps(query.subscriptions)
        for period in PERIODS:
            ledger.define(f"{period}_of", _namer(period, query.zone))

    def sums(self) -> Groups:
        groups = self._grouped(self._query.by, SUMS)
        if tariff := self._query.compare:
            costs = self._costs_at(tariff)
            for keys, amounts in groups.items():
                amounts |= costs.get(keys, {})
        return groups

    def gaps(self) -> Groups:
        """What the sums leave out or only approximate, by agent, model and tier."""
        return self._grouped(("agent", "model", "tier"), GAPS, "(unpriced OR uncounted OR summed)")

    def signals(self, periods: list[str]) -> dict[tuple[Any, ...], int]:
        """By session, each of the periods, and kind."""
        keys = ", ".join(["session", *map(_expression, periods), "kind"])
        select = f"SELECT {keys}, sum(count) FROM signals WHERE time >= :since AND time < :until GROUP BY {keys}"
        return {row[:-1]: row[-1] for row in self._ledger.execute(select, self._values)}

    def agents_by_session(self) -> dict[str, str]:
        return dict(self._ledger.execute("SELECT DISTINCT session, agent FROM quarters"))

    def _costs_at(self, tariff: Tariff) -> Groups:
        """The sums are priced as short prompts. Then each long one adds what its length costs."""

        def elsewhere(time: float, *counts: Any) -> float | None:
            *buckets, long_writes, prompt = counts
            price = tariff.price(time, prompt)
            return cost_of(Usage(*buckets), price, long_writes) if price and buckets[0] is not None else None

        self._ledger.define("elsewhere", elsewhere)
        short, long = ELSEWHERE.format(prompt=0), ELSEWHERE.format(prompt=PROMPT)
        costs = self._grouped(self._query.by, {"compared_usd": f"sum({short})"})
        if tariff.thresholds:
            table, is_long = "items WHERE time >= :since AND time < :until", f"{PROMPT} > {tariff.thresholds[0]}"
            self._add_to(costs, table, self._query.by, {"compared_usd": f"sum({long} - {short})"}, is_long)
        return costs

    def _grouped(self, by: tuple[str, ...], sums: dict[str, str], condition: str = "TRUE") -> Groups:
        found: Groups = {}
        for table in self._tables:
            self._add_to(found, table, by, sums, condition)
        return found

    def _add_to(self, found: Groups, table: str, by: tuple[str, ...], sums: dict[str, str], condition: str) -> None:
        keys = ", ".join(map(_expression, by))
        places = ", ".join(str(number + 1) for number in range(len(by)))
        select = f"SELECT {keys}, {', '.join(sums.values())} FROM {table} AND {self._wanted} AND {condition}"
        for row in self._ledger.execute(f"{select} GROUP BY {places}", self._values):
            amounts = dict(zip(sums, row[len(by) :], strict=True))
            if (earlier := found.setdefault(row[: len(by)], amounts)) is not amounts:
                earlier |= {name: _sum([earlier.get(name), amount]) for name, amount in amounts.items()}


def regrouped(groups: Groups, keys: tuple[str, ...], by: tuple[str, ...]) -> Groups:
    """From groups by `keys`, those by some of them."""
    if by == keys:
        return groups
    members, places = defaultdict(list), [keys.index(key) for key in by]
    for values, amounts in groups.items():
        members[tuple(values[place] for place in places)].append(amounts)
    return {values: parts[0] if len(parts) == 1 else added(parts) for values, parts in members.items()}


def added(parts: list[Amounts]) -> Amounts:
    return {name: _sum([one.get(name) for one in parts]) for name in (*SUMS, "compared_usd")}


def _filter(query: Query) -> tuple[str, dict[str, object]]:
    """A condition in SQL, and the values that it names."""
    conditions = ["TRUE"]
    values: dict[str, object] = {"none": UNKNOWN}
    for label, patterns in query.where.items():
        named = {f"{label}{number}": pattern.replace("[", "[[]") for number, pattern in enumerate(patterns)}
        any_matches = " OR ".join(f"lower(coalesce({label}, :none)) GLOB lower(:{name})" for name in named)
        conditions.append(f"({any_matches})")
        values.update(named)
    for label, value in query.exactly.items():
        conditions.append(f"{label} IS :{label}")
        values[label] = value
    return " AND ".join(conditions), values


def _expression(key: str) -> str:
    return f"{key}_of(CAST(time / {QUARTER} AS INTEGER))" if key in PERIODS else key


def _namer(period: str, zone: Zone) -> Callable[[int], str]:
    @cache
    def name(quarter: int) -> str:
        day = datetime.fromtimestamp(quarter * QUARTER, zone).date()
        if period == "week":
            day -= timedelta(day.weekday())
        return day.isoformat()[:7] if period == "month" else day.isoformat()

    return name


def _sum(amounts: list[Any]) -> Any:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None
