"""Harness and tier are fixed, and scenario is random. Scores are by harness, tier, scenario and repetition."""

import numpy as np
from scipy.special import fdtrc, logit

from hames.bench.analysis.intervals import (
    NO_VARIATION,
    ONE_SCENARIO,
    TINY,
    Array,
    Tested,
    jackknife,
    unknown,
    wilson,
    without_each,
)
from hames.bench.analysis.report import Estimate, FTest, Shares

EFFECTS = ("harness", "tier", "interaction")
NEEDS = {"harness": "it needs two harnesses", "tier": "it needs two tiers", "interaction": "it needs two of each"}
THREE_SCENARIOS = "it needs three scenarios"


def f_test(means: Array, effect: str) -> FTest:
    """`means` is by harness, tier and scenario."""
    freedom, n = _freedom(means)[effect], means.shape[2]
    if not freedom or n < 2:
        return FTest(reason=ONE_SCENARIO if freedom else NEEDS[effect])
    effects = _effects(means)[effect]
    mean = effects.mean(axis=1)
    residuals = effects - mean[:, None]
    products = residuals.T @ residuals
    if (error := float(np.trace(products))) <= TINY:
        return FTest(reason=NO_VARIATION)
    f = n * (n - 1) * float(mean @ mean) / error
    corrected = error**2 / float((products**2).sum())  # Greenhouse-Geisser's epsilon, times the degrees of freedom
    df_error = corrected * (n - 1)
    return FTest(f=f, df_effect=corrected, df_error=df_error, p=float(fdtrc(corrected, df_error, f)))


def logit_test(scores: Array) -> FTest:
    n, r = scores.shape[2:]
    sums = scores.sum(axis=3)
    whole = logit((sums.sum(axis=2, keepdims=True) + 0.5) / (n * r + 1))
    left_out = logit((without_each(sums) + 0.5) / ((n - 1) * r + 1))
    # Centred on the figure itself: pseudo-values overshoot for a cell at the floor or the ceiling.
    return f_test(whole + (n - 1) * (left_out.mean(axis=2, keepdims=True) - left_out), "interaction")


def shares(scores: Array) -> Shares:
    if problem := _why_no_shares(scores):
        return Shares(*[unknown(problem)] * 6)
    found = {name: _share(*part) for name, part in _share_parts(scores).items()}
    for effect, freedom in _freedom(scores).items():
        found[effect] = found[effect] if freedom else unknown(NEEDS[effect])
    if scores.shape[0] * scores.shape[1] == 1:
        found["scenario_interactions"] = unknown("it needs two cells")
    if scores.shape[3] == 1:
        found["rerun"] = unknown("it needs two repetitions; the scenario's shares hold it")
    return Shares(**found)


def share_lead(scores: Array, first: str, second: str) -> Tested:
    if problem := _why_no_shares(scores):
        return Tested(unknown(problem))
    parts = _share_parts(scores)
    return jackknife(parts[first][0] - parts[second][0], parts[first][1] - parts[second][1])


def squared_mean(values: Array) -> tuple[float, Array]:
    """The mean of the rows' squared true means, free of sampling noise; and the same without each scenario."""
    n = values.shape[1]
    whole = (values.sum(axis=1) ** 2 - (values**2).sum(axis=1)).mean() / (n * (n - 1))
    left_out = (without_each(values) ** 2 - without_each(values**2)).mean(axis=0) / ((n - 1) * (n - 2))
    return float(whole), left_out


def _why_no_shares(scores: Array) -> str | None:
    return THREE_SCENARIOS if scores.shape[2] < 3 else "every score is the same" if scores.var() <= TINY else None


def _share(value: float, left_out: Array) -> Estimate:
    found = jackknife(value, left_out).estimate
    held = min(1.0, max(0.0, value))
    if found.low is None or found.high is None:
        return Estimate(held, reason=found.reason)
    half = found.high - value
    at = min(0.5, max(held, half))  # a small share's error grows with it, so the upper bound is Wilson's
    skewed = wilson(held, at * (1 - at) / half**2, 1).high or 0
    return Estimate(held, max(0.0, held - half), min(1.0, max(held + half, skewed)))


def _share_parts(scores: Array) -> dict[str, tuple[float, Array]]:
    """Each share, and the same without each scenario. They equal the doc's sums of mean squares."""
    a, b, n, r = scores.shape
    means = scores.mean(axis=3)

    def mean(by_scenario: Array) -> Array:
        return np.append(by_scenario.mean(), without_each(by_scenario) / (n - 1))

    rerun = mean(scores.var(axis=3, ddof=1).mean(axis=(0, 1)) if r > 1 else np.zeros(n))
    parts = {name: np.append(*squared_mean(effects)) for name, effects in _effects(means).items()}
    within = mean(means.var(axis=(0, 1))) - sum(parts.values())
    level = means.mean(axis=(0, 1))
    parts["scenario"] = mean(level**2) - np.append(*squared_mean(level[None])) - rerun / (a * b * r)
    parts["scenario_interactions"] = within - rerun * (a * b - 1) / (a * b * r)
    parts["rerun"] = rerun
    total = np.sum(list(parts.values()), axis=0)
    total[total <= TINY] = np.nan
    return {name: (float(part[0] / total[0]), part[1:] / total[1:]) for name, part in parts.items()}


def _effects(means: Array) -> dict[str, Array]:
    """Each scenario's own effects, by level and scenario."""
    level = means.mean(axis=(0, 1))
    harness, tier = means.mean(axis=1) - level, means.mean(axis=0) - level
    interaction = means - harness[:, None] - tier[None] - level
    return dict(zip(EFFECTS, (harness, tier, interaction.reshape(-1, len(level))), strict=True))


def _freedom(scores: Array) -> dict[str, int]:
    a, b = scores.shape[0] - 1, scores.shape[1] - 1
    return dict(zip(EFFECTS, (a, b, a * b), strict=True))
