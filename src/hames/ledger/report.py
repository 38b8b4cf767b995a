"""Sums the ledger by any of its labels. A sum is of what is known, and says how many requests it leaves out."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from hames.core.dates import Zone
from hames.core.text import count
from hames.core.usage import Usage
from hames.ledger import quarters
from hames.ledger.importers import AGENTS, importer_of
from hames.ledger.log_problems import log_problems
from hames.ledger.rates import QUARTER, Tariff, cost_of
from hames.ledger.store import Ledger

PERIODS = ("day", "week", "month")
LABELS = ("agent", "model", "provider", "seat", "role", "project", "session", "task")
SIGNALS = {"turn": "turns", "compaction": "compactions", "tool_failure": "tool_failures", "mcp_failure": "mcp_failures"}
UNKNOWN = "-"  # as a table shows it, and as a filter can ask for it
END_OF_TIME = 2**40

SUMS = {name: f"sum({name})" for name in quarters.AMOUNTS} | {
    "subscription_usd": "sum(cost_usd) FILTER (WHERE subscription OR agent IN (SELECT value FROM json_each(:plans)))",
    "run_usd": "sum(cost_usd) FILTER (WHERE in_run)",
    "unpriced_in_runs": "sum(unpriced) FILTER (WHERE in_run)",
}
ELSEWHERE = "elsewhere(time, input, cache_read, cache_write, output, reasoning, cache_write_1h, {prompt})"
PROMPT = "(input + cache_read + cache_write) / requests"

Row = dict[str, Any]


class Query(Struct, frozen=True, kw_only=True):
    by: tuple[str, ...] = ("day",)
    since: float = 0
    until: float = END_OF_TIME
    zone: Zone = None
    where: dict[str, list[str]] = field(default_factory=dict)  # glob patterns, by label
    exactly: dict[str, str | None] = field(default_factory=dict)  # values, by label
    page: tuple[int, int] | None = None  # how many of the dearest rows to skip, and how many to give
    subscriptions: list[str] = field(default_factory=list)  # the agents that the user pays for by the month
    compare: Tariff | None = None


class Report(Struct):
    rows: list[Row]
    total: Row
    warnings: list[str]


def report(ledger: Ledger, query: Query) -> Report:
    return reports(ledger, query, [query.by])[0]


def reports(ledger: Ledger, query: Query, groupings: list[tuple[str, ...]]) -> list[Report]:
    """From one reading of the ledger. Each grouping has some or all of the query's keys."""
    quarters.refresh(ledger)
    source = Source(ledger, query)
    sums = source.grouped(query.by, SUMS)
    if query.compare:
        _compare(source, query, query.compare, sums)
    total = _figures(_added(list(sums.values())), query)
    agents = query.where.get("agent", ["*"])
    problems = log_problems(ledger, query.since)
    problems = [text for text in problems if any(fnmatchcase(text.partition(":")[0], one.lower()) for one in agents)]
    warnings = [*_gaps(source, sums), *problems]
    return [Report(_rows(ledger, query, by, _regrouped(sums, query.by, by)), total, warnings) for by in groupings]


def _regrouped(sums: dict[Any, Row], keys: tuple[str, ...], by: tuple[str, ...]) -> dict[Any, Row]:
    if by == keys:
        return sums
    groups, places = defaultdict(list), [keys.index(key) for key in by]
    for values, amounts in sums.items():
        groups[tuple(values[place] for place in places)].append(amounts)
    return {values: group[0] if len(group) == 1 else _added(group) for values, group in groups.items()}


def _added(group: list[Row]) -> Row:
    return {name: _sum([one.get(name) for one in group]) for name in (*SUMS, "compared_usd")}


def _rows(ledger: Ledger, query: Query, by: tuple[str, ...], sums: dict[Any, Row]) -> list[Row]:
    wanted = list(sums.items())
    if query.page:
        skipped, size = query.page
        wanted = sorted(wanted, key=lambda one: -(one[1]["cost_usd"] or 0))[skipped : skipped + size]
    rows = [dict(zip(by, keys, strict=True)) | _figures(amounts, query) for keys, amounts in wanted]
    if "session" in by and not query.page and set(by) <= {*PERIODS, "agent", "project", "session"}:
        _add_signals(ledger, replace(query, by=by), rows)
    periods = [key for key in by if key in PERIODS]
    return sorted(rows, key=lambda row: ([row[key] for key in periods], -(row["cost_usd"] or 0)))


class Source:
    """The query's requests: whole quarters from their sums, and the two ends of its span row by row."""

    def __init__(self, ledger: Ledger, query: Query) -> None:
        self._ledger = ledger
        start, end = -(-query.since // QUARTER) * QUARTER, query.until // QUARTER * QUARTER
        start, end = (start, end) if start < end else (query.until, query.until)
        self._values: Row = {"since": query.since, "start": start, "end": end, "until": query.until}
        self._values |= {"plans": json.dumps(query.subscriptions), "none": UNKNOWN}
        self._wanted = "TRUE"
        for label, patterns in query.where.items():
            names = {f"{label}{number}": pattern.replace("[", "[[]") for number, pattern in enumerate(patterns)}
            self._wanted += (
                f" AND ({' OR '.join(f'lower(coalesce({label}, :none)) GLOB lower(:{name})' for name in names)})"
            )
            self._values |= names
        for label, value in query.exactly.items():
            self._wanted += f" AND {label} IS :{label}"
            self._values[label] = value
        self._tables = ["quarters WHERE time >= :start AND time < :end"]
        self._tables += ["items WHERE time >= :since AND time < :start"] * (query.since < start)
        self._tables += ["items WHERE time >= :end AND time < :until"] * (end < query.until)
        for period in PERIODS:
            ledger.define(f"{period}_of", _namer(period, query.zone))

    def grouped(self, by: tuple[str, ...], sums: dict[str, str], condition: str = "TRUE") -> dict[Any, Row]:
        found: dict[Any, Row] = {}
        for table in self._tables:
            self.add_to(found, table, by, sums, condition)
        return found

    def add_to(
        self, found: dict[Any, Row], table: str, by: tuple[str, ...], sums: dict[str, str], condition: str
    ) -> None:
        keys = ", ".join(map(_expression, by))
        places = ", ".join(str(number + 1) for number in range(len(by)))
        select = f"SELECT {keys}, {', '.join(sums.values())} FROM {table} AND {self._wanted} AND {condition}"
        for row in self._ledger.execute(f"{select} GROUP BY {places}", self._values):
            amounts = dict(zip(sums, row[len(by) :], strict=True))
            if (earlier := found.setdefault(row[: len(by)], amounts)) is not amounts:
                earlier |= {name: _sum([earlier.get(name), amount]) for name, amount in amounts.items()}

    def define(self, name: str, function: Callable[..., Any]) -> None:
        self._ledger.define(name, function)


def _expression(key: str) -> str:
    return f"{key}_of(CAST(time / {QUARTER} AS INTEGER))" if key in PERIODS else key


def _namer(period: str, zone: Zone) -> Callable[[int], str]:
    @cache
    def name(quarter: int) -> str:
        day = datetime.fromtimestamp(quarter * QUARTER, zone).date()
        return (day - timedelta(day.weekday() * (period == "week"))).isoformat()[: 7 if period == "month" else 10]

    return name


def _compare(source: Source, query: Query, tariff: Tariff, sums: dict[Any, Row]) -> None:
    """The sums are priced as short prompts. Then each long one adds what its length costs."""

    def elsewhere(time: float, *counts: Any) -> float | None:
        *buckets, long_writes, prompt = counts
        price = tariff.price(time, prompt)
        return cost_of(Usage(*buckets), price, long_writes) if price and buckets[0] is not None else None

    source.define("elsewhere", elsewhere)
    short, long = ELSEWHERE.format(prompt=0), ELSEWHERE.format(prompt=PROMPT)
    costs = source.grouped(query.by, {"compared_usd": f"sum({short})"})
    if tariff.thresholds:
        table, is_long = "items WHERE time >= :since AND time < :until", f"{PROMPT} > {tariff.thresholds[0]}"
        source.add_to(costs, table, query.by, {"compared_usd": f"sum({long} - {short})"}, is_long)
    for keys, amounts in sums.items():
        amounts |= costs.get(keys, {})


def _figures(sums: Row, query: Query) -> Row:
    """With no request at all, nothing is unknown."""
    nothing = None if sums["requests"] else 0
    tokens = {name: nothing if sums[name] is None else sums[name] for name in Usage.__struct_fields__}
    prompt = sum(tokens[name] or 0 for name in ("input", "cache_read", "cache_write"))
    per_success = None if sums["unpriced_in_runs"] else _ratio(sums["run_usd"], sums["verified"])
    figures = {
        "requests": sums["requests"] or 0,
        **tokens,
        "cost_usd": _tidy(sums["cost_usd"], nothing),
        "cache_write_1h": None if tokens["cache_write"] is None else sums["cache_write_1h"] or 0,
        "unpriced_requests": sums["unpriced"] or 0,
        "requests_without_usage": sums["uncounted"] or 0,
        "subscription_usd": _tidy(sums["subscription_usd"], 0),
        "cache_hit_rate": _ratio(tokens["cache_read"], prompt),
        "reasoning_share": _ratio(tokens["reasoning"] or None, tokens["output"]),
        "energy_wh": _tidy(sums["energy_wh"]),
        "verified_successes": sums["verified"] or 0,
        "usd_per_verified_success": per_success,
        "escalated_runs": sums["escalations"] or 0,
        "rescued_runs": sums["rescued"] or 0,
        "escalation_usd": None if sums["unpriced_escalation"] else _tidy(sums["escalation_usd"], 0),
    }
    return figures | {"compared_usd": _tidy(sums.get("compared_usd"), nothing)} if query.compare else figures


def _add_signals(ledger: Ledger, query: Query, rows: list[Row]) -> None:
    """A session's signals go to its first row in each period."""
    periods = [key for key in query.by if key in PERIODS]
    keys = ", ".join(["session", *map(_expression, periods), "kind"])
    select = f"SELECT {keys}, sum(count) FROM signals WHERE time >= ? AND time < ? GROUP BY {keys}"
    counts = {row[:-1]: row[-1] for row in ledger.execute(select, [query.since, query.until])}
    agents = dict(ledger.execute("SELECT DISTINCT session, agent FROM quarters"))
    logged = {agent: importer_of(agent).SIGNALS for agent in AGENTS}
    for row in rows:
        kinds, place = logged.get(agents[row["session"]], SIGNALS), [row[key] for key in ("session", *periods)]
        row |= {name: counts.pop((*place, kind), 0 if kind in kinds else None) for kind, name in SIGNALS.items()}


def _gaps(source: Source, sums: dict[Any, Row]) -> Iterator[str]:
    gaps = {name: SUMS[name] for name in ("unpriced", "uncounted", "summed")}
    if not any(amounts[name] for amounts in sums.values() for name in gaps):
        return
    found = source.grouped(("agent", "model", "tier"), gaps, "(unpriced OR uncounted OR summed)")
    for (agent, model, tier), gap in found.items():
        name = f"{model or 'a model that its log does not name'}" + f", on the {tier} tier" * bool(tier)
        if (unpriced := gap["unpriced"] - gap["uncounted"]) > 0:
            fix = f" Give it one in the config: [prices.{json.dumps(f'{model}@{tier}' if tier else model)}]" * bool(
                model
            )
            yield f"{agent}: no price is known for {name}, so the cost leaves out {count(unpriced, 'request')}.{fix}"
        if gap["uncounted"]:
            yield f"{agent}: no token counts are known for {count(gap['uncounted'], 'request')} to {name}."
    for agent in dict.fromkeys(agent for (agent, *_), gap in found.items() if gap["summed"]):
        yield f"{agent}: some use is logged only as totals, so its times and long-context rates are approximate."


def _sum(amounts: Any) -> Any:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None


def _ratio(part: float | None, whole: float | None) -> float | None:
    return _tidy(part / whole) if part is not None and whole else None


def _tidy(amount: float | None, default: float | None = None) -> float | None:
    return default if amount is None else round(amount, 9)
