"""What a harness is worth in tiers. Picking the best and the worst flatters their gap, so bounds are from all pairs."""

import math
from itertools import permutations

from msgspec import Struct

from hames.bench.analysis.anova import NEEDS
from hames.bench.analysis.intervals import (
    ALPHA,
    NO_VARIATION,
    ONE_SCENARIO,
    TINY,
    Array,
    critical,
    paired,
    slope,
    unknown,
)
from hames.bench.analysis.report import Estimate, ExchangeRate


class Contest(Struct, frozen=True):
    """Between the greatest of some rival changes, and the greatest gap between harnesses."""

    rival_lead: Estimate
    p_rival: float = 1
    p_harness: float = 1


def harness_gap(by_harness: Array) -> Estimate:
    if len(by_harness) < 2:
        return unknown(NEEDS["harness"])
    gaps = _gaps(by_harness)
    value = max(float(gap.mean()) for gap in gaps)
    if by_harness.shape[1] < 2:
        return Estimate(value, reason=ONE_SCENARIO)
    low = max(paired(gap, _strict(gaps)).estimate.low or 0 for gap in gaps)
    high = max(paired(gap).estimate.high or 0 for gap in gaps)
    return Estimate(value, max(0.0, low), min(1.0, high))


def exchange_rate(means: Array, harnesses: list[str], places: list[int]) -> ExchangeRate:
    """`means` is by harness, tier and scenario, and `places` are the tiers' in the ladder."""
    by_harness = means.mean(axis=1)
    gap, scores = harness_gap(by_harness), by_harness.mean(axis=1).round(12)
    gain = tiers = unknown(NEEDS["tier"])
    if len(places) > 1:
        gains = slope(means.mean(axis=0), places)
        gain = paired(gains).estimate
        tiers = _ratio(by_harness, gains, gap, gain)
    differ = (gap.value or 0) > TINY
    return ExchangeRate(
        tiers=tiers,
        harness_gap=gap,
        gain_per_tier=gain,
        best_harness=harnesses[int(scores.argmax())] if differ else None,
        worst_harness=harnesses[int(scores.argmin())] if differ else None,
    )


def contest(by_harness: Array, rivals: list[Array]) -> Contest:
    gaps, best = _gaps(by_harness), max(rivals, key=lambda rival: float(rival.mean()))
    value = float(best.mean()) - max(float(gap.mean()) for gap in gaps)
    if len(best) < 2:
        return Contest(Estimate(value, reason=ONE_SCENARIO))
    over_each = [paired(best - gap, most=2) for gap in gaps]
    under = [[paired(rival - gap, _strict(gaps), most=2) for rival in rivals] for gap in gaps]
    low = min(one.estimate.low or 0 for one in over_each)
    high = min(max(one.estimate.high or 0 for one in row) for row in under)
    p_harness = min(max(one.p_below for one in row) for row in under) * len(gaps) / 2
    return Contest(Estimate(value, low, high), max(one.p_above for one in over_each), min(1.0, p_harness))


def _ratio(by_harness: Array, gains: Array, gap: Estimate, gain: Estimate) -> Estimate:
    if gap.value is None or gap.low is None or gain.value is None or gain.low is None:
        return unknown(gap.reason or ONE_SCENARIO)
    if gain.low <= 0:
        return unknown("a tier was not shown to gain anything")
    gaps, n = _gaps(by_harness), len(gains)
    low = max(_fieller(one, gains, critical(n, _strict(gaps)))[0] for one in gaps)
    high = max(_fieller(one, gains, critical(n))[1] for one in gaps)
    if high - low < 1e-6:
        return unknown(NO_VARIATION)
    if not gap.low:
        return Estimate(None, 0.0, high, "no gap between harnesses was shown")
    return Estimate(gap.value / gain.value, low, high)


def _fieller(gap: Array, gain: Array, t: float) -> tuple[float, float]:
    """The ratios, from 0 up, at which gap - ratio x gain can't be told from 0."""

    def term(x: Array, y: Array) -> float:
        covariance = float((x - x.mean()) @ (y - y.mean())) / (len(x) - 1)
        return float(x.mean() * y.mean()) - t * t * covariance / len(x)

    a, b, c = term(gain, gain), term(gap, gain), term(gap, gap)
    far = b + math.sqrt(max(0.0, b * b - a * c))
    return c / far if gap.mean() > 0 and c > 0 and far > 0 else 0.0, far / a if a > 0 else math.inf


def _gaps(by_harness: Array) -> list[Array]:
    return [first - second for first, second in permutations(by_harness, 2)]


def _strict(gaps: list[Array]) -> float:
    """Bonferroni's level. Each pair is there both ways round."""
    return ALPHA / (len(gaps) / 2)
