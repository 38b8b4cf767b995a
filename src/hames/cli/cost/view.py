"""A cost report, for people."""

import sys
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from pathlib import Path

from hames.cli.cost.query import span_in_words
from hames.cli.output import write_line
from hames.cli.tables import write_table
from hames.core.text import count
from hames.ledger.amounts import (
    at_least,
    dollars,
    percent,
    row_cost,
    row_escalation,
    row_per_success,
    row_prompt,
    tokens,
)
from hames.ledger.budget import Allowance
from hames.ledger.importers import AGENTS
from hames.ledger.query import UNKNOWN, Query
from hames.ledger.report import Report, Row

RECENT_DAYS = 14
WEEK = timedelta(7)
MINOR_COLUMNS = ("reasoning", "compactions", "out", "cached", "in", "failures", "turns", "requests")
ABOUT_IMPORTS = (
    "Other agents are priced at API rates: on a subscription, that is not your bill.",
    "Some leave side calls out of their logs, and delete the logs after 30 days.",
    "What hames has seen, it keeps, so run this more often than that.",
)


def show_report(
    found: Report,
    by_agent: Report | None,
    query: Query,
    budgets: dict[str, Allowance],
    compared: str | None,
    now: datetime,
) -> None:
    """With `by_agent` it is the overview, and `found` is by day."""
    if not found.rows:
        write_line(sys.stdout, _why_empty(query))
    elif by_agent:
        today = now.astimezone(query.zone).date()
        covers_two_weeks = query.since <= (now - 2 * WEEK).timestamp() and query.until >= now.timestamp()
        _show_overview(by_agent, found, compared, today if covers_two_weeks else None)
    else:
        _show_table(found, query.by, compared)
    lines = list(_summary(found.total, budgets, compared))
    if by_agent and any(row["agent"] in AGENTS for row in by_agent.rows):
        lines += ABOUT_IMPORTS
    if lines:
        write_line(sys.stdout, "\n".join(["", *lines]))


def _why_empty(query: Query) -> str:
    if span := span_in_words(query.since, query.until, query.zone):
        return f"No request matches, {span}."
    if query.where:
        return "No request matches."
    return f"No spend yet, by hames or in what has been imported from the logs of {', '.join(AGENTS)}."


def _show_overview(by_agent: Report, by_day: Report, compared: str | None, today: date | None) -> None:
    _show_table(by_agent, ("agent",), compared)
    write_line(sys.stdout)
    recent = Report(by_day.rows[-RECENT_DAYS:], by_day.total, [])
    _show_table(recent, ("day",), compared, with_total=False)
    if earlier := len(by_day.rows) - len(recent.rows):
        hint = f"and {count(earlier, 'earlier day')}, from {by_day.rows[0]['day']}: see --by day, week or month"
        write_line(sys.stdout, hint, dim=True)
    if today and (trend := _trend(by_day.rows, today)):
        write_line(sys.stdout, f"\n{trend}")


def _show_table(report: Report, by: tuple[str, ...], compared: str | None, with_total: bool = True) -> None:
    columns = _columns(report, compared)
    lines = [[*by, *columns]]
    lines += [
        [*(_label(key, row[key]) for key in by), *(cell(row) for cell in columns.values())] for row in report.rows
    ]
    if with_total:
        lines.append(["total", *[""] * (len(by) - 1), *(cell(report.total) for cell in columns.values())])
    dearest = max(row["cost_usd"] or 0 for row in report.rows)
    shares = [(row["cost_usd"] or 0) / dearest for row in report.rows] if dearest else []
    write_table(lines, len(by), MINOR_COLUMNS, shares, with_total)


def _summary(total: Row, budgets: dict[str, Allowance], compared: str | None) -> Iterator[str]:
    if total["verified_successes"]:
        each = f"at {row_per_success(total)} each, with all that hames's runs cost"
        cost = "at an unknown cost" if total["usd_per_verified_success"] is None else each
        yield f"Verified successes: {total['verified_successes']:,}, {cost}."
    if total["escalated_runs"]:
        rescued = f"{total['rescued_runs']:,} of {count(total['escalated_runs'], 'run')}"
        yield f"Escalation rescued {rescued}. What they spent after escalating: {row_escalation(total)}."
    if compared and total["compared_usd"] is not None:
        yield f"The same tokens would have cost {_compared(total)} on {compared}."
    if budgets:
        left = ", ".join(f"{dollars(one.left)} of {one.name} {dollars(one.limit)}" for one in budgets.values())
        yield f"Budget left: {left}. Imported calls don't count, and broken ones count at their worst."
    if total["subscription_usd"]:
        yield f"~ marks an API equivalent: {dollars(total['subscription_usd'])} of this was used on a subscription."
    if total["unpriced_requests"]:
        yield f"The cost leaves out {count(total['unpriced_requests'], 'unpriced request')}, marked + or unknown."


def _columns(report: Report, compared: str | None) -> dict[str, Callable[[Row], str]]:
    columns: dict[str, Callable[[Row], str]] = {
        "requests": lambda row: f"{row['requests']:,}",
        "in": row_prompt,
        "cached": lambda row: percent(row["cache_hit_rate"]),
        "out": lambda row: tokens(row["output"]),
        "reasoning": lambda row: percent(row["reasoning_share"]),
    }
    if "turns" in report.rows[0]:
        columns["turns"] = lambda row: _number(row, "turns")
        columns["compactions"] = lambda row: _number(row, "compactions")
        columns["failures"] = lambda row: _number(row, "tool_failures", "mcp_failures")
    if report.total["energy_wh"]:
        columns["energy"] = lambda row: UNKNOWN if row["energy_wh"] is None else f"{row['energy_wh']:,.2f} Wh"
    if report.total["verified_successes"]:
        columns["per success"] = row_per_success
    if compared:
        columns["compared"] = _compared
    return columns | {"cost": row_cost}


def _compared(row: Row) -> str:
    return at_least(row["compared_usd"], row["requests_without_usage"])


def _trend(days: list[Row], today: date) -> str | None:
    weeks = [
        [row for row in days if end - WEEK < date.fromisoformat(row["day"]) <= end] for end in (today, today - WEEK)
    ]
    this, last = (sum(row["cost_usd"] or 0 for row in week) for week in weeks)
    unpriced, unpriced_before = (sum(row["unpriced_requests"] for row in week) for week in weeks)
    if not last or unpriced or unpriced_before:
        known = None if unpriced and not this else this
        return f"The last 7 days: {at_least(known, unpriced)}." if weeks[0] else None
    change = f"{'up' if this >= last else 'down'} {abs(this / last - 1):.0%}"
    return f"The last 7 days: {dollars(this)}, {change} on the 7 before."


def _label(key: str, value: str | None) -> str:
    if key == "project" and value and Path(value).is_relative_to(Path.home()):
        return str("~" / Path(value).relative_to(Path.home()))
    return value or UNKNOWN


def _number(row: Row, *names: str) -> str:
    known = [row[name] for name in names if row.get(name) is not None]
    if known:
        return f"{sum(known):,}"
    return UNKNOWN if "turns" in row else ""  # the total has no such figure
