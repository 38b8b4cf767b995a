"""What sessions cost, at one rate for each tier. A total with an unknown part is unknown."""

import math
from collections.abc import Iterable

import numpy as np

from hames.bench.analysis.grid import Grid, Sessions
from hames.bench.analysis.intervals import ONE_SCENARIO, Array, jackknife, unknown, without_each
from hames.bench.analysis.report import Cost, Estimate
from hames.bench.records import Record
from hames.core.seat import Price
from hames.core.usage import Usage
from hames.ledger.rates import cost_of


def cost(grid: Grid, spent: Sessions, completions: Array) -> Cost:
    """By scenario: every session that was paid for, and how many tasks were completed."""
    records, usd = [record for row in spent for record in row], dollars_by_scenario(grid, spent)
    usages = [_usage(record) for record in records]
    tokens = sum(usage.prompt + usage.output for usage in usages if usage) if all(usages) else None
    done = float(completions.sum())
    return Cost(
        usd=_known(usd.sum()),
        billed_usd=billed(records),
        no_cache_usd=_known(sum(_dollars(grid, record, cached=False) for record in records)),
        tokens=tokens,
        unpriced_requests=sum(record.unpriced_requests for record in records),
        usd_per_completed=_per_completed(usd, completions),
        tokens_per_completed=tokens / done if tokens is not None and done else None,
    )


def billed(records: Iterable[Record]) -> float | None:
    return _known(sum(math.nan if one.cost_usd is None or one.unpriced_requests else one.cost_usd for one in records))


def dollars_by_scenario(grid: Grid, spent: Sessions) -> Array:
    """NaN where it is unknown."""
    return np.array([sum(_dollars(grid, record) for record in row) for row in spent])


def log_ratio(usd: Array, completions: Array) -> tuple[float, Array]:
    """And the same without each scenario."""
    with np.errstate(divide="ignore", invalid="ignore"):
        left_out = np.log(without_each(usd) / without_each(completions))
    return math.log(usd.sum() / completions.sum()), np.where(np.isfinite(left_out), left_out, np.nan)


def exponential(logs: Estimate) -> Estimate:
    value, low, high = (None if one is None else math.exp(min(one, 700)) for one in (logs.value, logs.low, logs.high))
    return Estimate(value, low, high, logs.reason)


def _per_completed(usd: Array, completions: Array) -> Estimate:
    if np.isnan(usd).any():
        return unknown("usage or a price is unknown")
    if not completions.any():
        return unknown("no task was completed")
    if not usd.any():
        return Estimate(0.0, reason="it cost nothing")
    if len(usd) < 2:
        return Estimate(float(usd[0] / completions[0]), reason=ONE_SCENARIO)
    return exponential(jackknife(*log_ratio(usd, completions)).estimate)


def _dollars(grid: Grid, record: Record, cached: bool = True) -> float:
    rates, usage = grid.tiers[record.cell.tier].rates, _usage(record)
    if rates and not (rates.input or rates.output or rates.cache_read or rates.cache_write):
        return 0.0
    if not rates or not usage:
        return math.nan
    return cost_of(usage, rates if cached else Price(input=rates.input, output=rates.output))


def _usage(record: Record) -> Usage | None:
    """None if any request is left out of it. Where there is a price, an unpriced request is one without usage."""
    has_price = bool(record.conditions and record.conditions.rates)
    has_holes = any(step.usage is None for turn in record.turns for step in turn.steps)
    return None if has_holes or (has_price and record.unpriced_requests) else record.usage


def _known(amount: float) -> float | None:
    return None if math.isnan(amount) else float(amount)
