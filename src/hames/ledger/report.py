"""Rows of figures, by any label. Each is of what is known, and says how many requests it leaves out."""

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

from hames.core.text import count
from hames.core.usage import Usage
from hames.ledger.importers import AGENTS, importer_of
from hames.ledger.log_problems import log_problems
from hames.ledger.query import PERIODS, Query
from hames.ledger.store import Ledger
from hames.ledger.sums import GAPS, Amounts, Groups, Source, added, regrouped

SIGNALS = {"turn": "turns", "compaction": "compactions", "tool_failure": "tool_failures", "mcp_failure": "mcp_failures"}

Row = dict[str, Any]


class Report(Struct):
    rows: list[Row]
    total: Row
    warnings: list[str]


def report(ledger: Ledger, query: Query) -> Report:
    return reports(ledger, query, [query.by])[0]


def reports(ledger: Ledger, query: Query, groupings: list[tuple[str, ...]]) -> list[Report]:
    """From one reading of the ledger. Each grouping has some or all of the query's keys."""
    source = Source(ledger, query)
    sums = source.sums()
    total = _figures(added(list(sums.values())), query)
    agents = query.where.get("agent", ["*"])
    problems = log_problems(ledger, query.since)
    problems = [text for text in problems if any(fnmatchcase(text.partition(":")[0], one.lower()) for one in agents)]
    warnings = [*_gaps(source, sums), *problems]
    return [Report(_rows(source, query, by, regrouped(sums, query.by, by)), total, warnings) for by in groupings]


def _rows(source: Source, query: Query, by: tuple[str, ...], sums: Groups) -> list[Row]:
    wanted = list(sums.items())
    if query.page:
        skipped, size = query.page
        wanted = sorted(wanted, key=lambda one: -(one[1]["cost_usd"] or 0))[skipped : skipped + size]
    rows = [dict(zip(by, keys, strict=True)) | _figures(amounts, query) for keys, amounts in wanted]
    periods = [key for key in by if key in PERIODS]
    if "session" in by and not query.page and set(by) <= {*PERIODS, "agent", "project", "session"}:
        _add_signals(source, periods, rows)
    return sorted(rows, key=lambda row: ([row[key] for key in periods], -(row["cost_usd"] or 0)))


def _figures(sums: Amounts, query: Query) -> Row:
    """With no request at all, nothing is unknown."""
    nothing = None if sums["requests"] else 0
    tokens = {name: nothing if sums[name] is None else sums[name] for name in Usage.__struct_fields__}
    prompt = sum(tokens[name] or 0 for name in ("input", "cache_read", "cache_write"))
    no_escalation_priced = sums["unpriced_escalation"] and not sums["escalation_usd"]  # other requests add zeros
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
        "usd_per_verified_success": _ratio(sums["run_usd"], sums["verified"]),
        "escalated_runs": sums["escalations"] or 0,
        "rescued_runs": sums["rescued"] or 0,
        "escalation_usd": None if no_escalation_priced else _tidy(sums["escalation_usd"], 0),
        "unpriced_in_runs": sums["unpriced_in_runs"] or 0,
        "unpriced_in_escalation": sums["unpriced_escalation"] or 0,
    }
    return figures | {"compared_usd": _tidy(sums.get("compared_usd"), nothing)} if query.compare else figures


def _add_signals(source: Source, periods: list[str], rows: list[Row]) -> None:
    """A session's signals go to its first row in each period."""
    counts, agents = source.signals(periods), source.agents_by_session()
    logged = {agent: importer_of(agent).SIGNALS for agent in AGENTS}
    for row in rows:
        kinds = logged.get(agents.get(row["session"], ""), SIGNALS)  # one that has only just begun is in no quarter
        place = [row[key] for key in ("session", *periods)]
        row |= {name: counts.pop((*place, kind), 0 if kind in kinds else None) for kind, name in SIGNALS.items()}


def _gaps(source: Source, sums: Groups) -> Iterator[str]:
    if not any(amounts[name] for amounts in sums.values() for name in GAPS):
        return
    found = source.gaps()
    for (agent, model, tier), gap in found.items():
        name = model or "a model that its log does not name"
        if tier:
            name += f", on the {tier} tier"
        if (unpriced := gap["unpriced"] - gap["uncounted"]) > 0:
            key = json.dumps(f"{model}@{tier}" if tier else model)
            fix = f" Give it one in the config: [prices.{key}]" if model else ""
            yield f"{agent}: no price is known for {name}, so the cost leaves out {count(unpriced, 'request')}.{fix}"
        if gap["uncounted"]:
            yield f"{agent}: no token counts are known for {count(gap['uncounted'], 'request')} to {name}."
    for agent in dict.fromkeys(agent for (agent, *_), gap in found.items() if gap["summed"]):
        yield f"{agent}: some use is logged only as totals, so its times and long-context rates are approximate."


def _ratio(part: float | None, whole: float | None) -> float | None:
    return _tidy(part / whole) if part is not None and whole else None


def _tidy(amount: float | None, default: float | None = None) -> float | None:
    return default if amount is None else round(amount, 9)
