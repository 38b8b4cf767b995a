"""What a sweep could show, before it is run."""

import math

import numpy as np
from scipy.special import chdtr, expit, ndtri

from hames.bench.analysis.intervals import critical
from hames.bench.analysis.report import Power

SCENARIO_SPREAD = 1.5  # in logits
HARNESS_SPREAD = 0.5  # of a harness's own way with a scenario, which more tiers and repetitions don't average out
ASSUMPTIONS = (
    "This assumes two harnesses named beforehand, pass-or-fail scores around a half, and that the log-odds of a pass "
    f"vary by a standard deviation of {SCENARIO_SPREAD} between scenarios and {HARNESS_SPREAD} between harnesses "
    "within one. A tier at the floor or the ceiling adds nothing."
)
NORMAL = ndtri((np.arange(200) + 0.5) / 200)  # equally likely values, to average over


def power(scenarios: int, repetitions: int, harnesses: int, tiers: int) -> Power:
    if min(scenarios, harnesses) < 2 or min(repetitions, tiers) < 1:
        return Power(half_width=None, power_10_points=None, power_20_points=None, assumptions=ASSUMPTIONS)
    chances = expit(SCENARIO_SPREAD * NORMAL[:, None] + HARNESS_SPREAD * NORMAL)
    variance = chances.var(axis=1).mean() + (chances * (1 - chances)).mean() / (repetitions * tiers)
    error, t, freedom = math.sqrt(2 * variance / scenarios), critical(scenarios), scenarios - 1

    def chance_to_see(gap: float) -> float:
        """That the sample's spread is small enough, for each mean that it might have."""
        return float(chdtr(freedom, freedom * (np.maximum(gap / error + NORMAL, 0) / t) ** 2).mean())

    shrinkage = math.sqrt(2 / freedom) * math.exp(math.lgamma(scenarios / 2) - math.lgamma(freedom / 2))  # E(s) / sigma
    return Power(
        half_width=min(1.0, t * error * shrinkage),
        power_10_points=chance_to_see(0.1),
        power_20_points=chance_to_see(0.2),
        assumptions=ASSUMPTIONS,
    )
