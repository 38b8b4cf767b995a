"""Intervals and tests over scenarios. The last axis of every array here is the scenario."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from hames.bench.analysis.report import Estimate
from hames.judgments.quality import wilson_bounds

Array = NDArray[np.float64]

ALPHA = 0.05
TINY = 1e-12  # what rounding leaves of a zero
EXACT_FLIPS_UP_TO = 13
ONE_SCENARIO = "one scenario gives no interval"
NO_VARIATION = "it comes out the same on every scenario, so there is no noise to measure it against"


class Tested(Struct, frozen=True):
    """A figure, and the two-sided p of its being 0."""

    estimate: Estimate
    p: float | None = None

    @property
    def p_above(self) -> float:
        return self.p if self.p is not None and (self.estimate.value or 0) > 0 else 1

    @property
    def p_below(self) -> float:
        return self.p if self.p is not None and (self.estimate.value or 0) < 0 else 1


def unknown(reason: str) -> Estimate:
    return Estimate(reason=reason)


def critical(scenarios: int, alpha: float = ALPHA) -> float:
    return float(stdtrit(scenarios - 1, 1 - alpha / 2))


def normal_critical(alpha: float = ALPHA) -> float:
    return float(ndtri(1 - alpha / 2))


def wilson(share: float, trials: float, z: float) -> Estimate:
    return Estimate(share, *wilson_bounds(share, trials, z))


def rate(values: Array) -> Estimate:
    share = float(values.mean())
    if len(values) < 2:
        return Estimate(share, reason=ONE_SCENARIO)
    return wilson(share, _trials(values), critical(len(values)))


def rate_against(values: Array, level: float) -> Tested:
    """The rate less `level`, by the test that `rate` inverts."""
    excess = float(values.mean()) - level
    if len(values) < 2:
        return Tested(Estimate(excess, reason=ONE_SCENARIO))
    return _student(excess, math.sqrt(level * (1 - level) / _trials(values)), len(values))


def paired(differences: Array, alpha: float = ALPHA, most: float = 1) -> Tested:
    """No difference can be greater than `most`, either way."""
    n, mean = len(differences), float(differences.mean())
    mean = mean if abs(mean) > TINY else 0.0
    if n < 2:
        return Tested(Estimate(mean, reason=ONE_SCENARIO))
    if (variance := float(differences.var(ddof=1))) > TINY:
        found = _student(mean, math.sqrt(variance / n), n, alpha)
        low, high = (min(most, max(-most, end or 0)) for end in (found.estimate.low, found.estimate.high))
        return Tested(Estimate(mean, low, high), found.p)
    unseen = 1 - (alpha / 2) ** (1 / n)  # the share of all scenarios that might differ from these
    estimate = Estimate(mean, mean - unseen * (most + mean), mean + unseen * (most - mean))
    return Tested(estimate, min(1.0, 2 * (1 + abs(mean) / most) ** -n))


def jackknife(value: float, left_out: Array) -> Tested:
    """`left_out` is the same figure without each scenario in turn."""
    n = len(left_out)
    if not np.isfinite(left_out).all():
        return Tested(Estimate(value, reason="it rests on a single scenario"))
    if (variance := (n - 1) * float(left_out.var())) <= TINY:
        return Tested(Estimate(value, reason=NO_VARIATION))
    return _student(value, math.sqrt(variance), n)


def without_each(values: Array) -> Array:
    """The sum over all scenarios but one, for each."""
    return np.asarray(values.sum(axis=-1, keepdims=True) - values)


def sign_flip(differences: Array) -> float | None:
    if (n := len(differences)) < 2:
        return None
    if n <= EXACT_FLIPS_UP_TO:
        flips = np.arange(2**n)[:, None] >> np.arange(n) & 1
    else:
        flips = np.random.default_rng(0).integers(2, size=(2**EXACT_FLIPS_UP_TO, n))
        flips[0] = 0  # what was seen counts too
    return float((np.abs((1 - 2 * flips) @ differences) >= abs(differences.sum()) - 1e-9).mean())


def normal_p(z: float) -> float:
    """Twice the chance of more than `z`."""
    return min(1.0, 2 * float(ndtr(-z)))


def holm(ps: Sequence[float | None]) -> list[float | None]:
    """A missing p still counts towards the size of the family."""
    adjusted: list[float | None] = [None] * len(ps)
    highest = 0.0
    for rank, (p, place) in enumerate(sorted((p, place) for place, p in enumerate(ps) if p is not None)):
        adjusted[place] = highest = max(highest, min(1.0, p * (len(ps) - rank)))
    return adjusted


def slope(values: Array, places: Sequence[int]) -> Array:
    """Along the first axis."""
    centred = np.array(places) - np.mean(places)
    return np.asarray(centred @ values / (centred @ centred))


def _trials(values: Array) -> float:
    """How many passes and fails would be as telling."""
    share, variance = float(values.mean()), float(values.var(ddof=1))
    return len(values) * (share * (1 - share) / variance if variance > TINY else 1)


def _student(value: float, error: float, scenarios: int, alpha: float = ALPHA) -> Tested:
    half = critical(scenarios, alpha) * error
    p = 2 * float(stdtr(scenarios - 1, -abs(value) / error))
    return Tested(Estimate(value, value - half, value + half), p)
