"""Better model or better harness, and the config that would follow."""

import math

import numpy as np
from msgspec import to_builtins

from hames.bench.analysis.exchange import contest
from hames.bench.analysis.grid import Grid
from hames.bench.analysis.intervals import ALPHA, TINY, Array, slope
from hames.bench.analysis.report import Advice, Findings, Policy, Recommendation
from hames.bench.analysis.wording import points
from hames.bench.records import Study
from hames.bench.toml_text import as_toml
from hames.core.text import listed, one_line, printable
from hames.runner.wording import run_cost

AS_GOOD = 0.05  # a policy this near the best one's score is judged by its cost
ENDINGS = {
    "better model": "so a step up the ladder is worth more than any change of harness here",
    "better harness": "so the right harness is worth more than a step up the ladder",
    "undetermined": "and this study can't tell which is worth more",
}


def recommend(grid: Grid, overall: Findings, policies: list[Policy]) -> Recommendation:
    advice: Advice = "undetermined"
    if min(len(grid.crossed.harnesses), len(grid.crossed.tiers), len(grid.scenarios)) < 2:
        why = "It takes two harnesses that finished the same two tiers, on at least two scenarios, to compare them."
    else:
        advice, exchange = advise(grid.rectangle.mean(axis=3), grid.places), overall.exchange_rate
        why = (
            f"A tier gains {points(exchange.gain_per_tier)} and the best harness leads the worst by "
            f"{points(exchange.harness_gap)}, {ENDINGS[advice]}.{_about_cost(overall, policies, grid.crossed.tiers)}"
        )
    scores = {level.name: round(level.score.value or 0, 12) for level in overall.harness.levels}
    if not (highest := max(scores.values(), default=0)):
        return Recommendation(advice=advice, why=why, harness=None, policy=None, routing_toml=None)
    tied = [name for name, score in scores.items() if score == highest]
    policy = _choose([one for one in policies if one.harness in tied])
    block = _routing(grid.study, policy, [name for name in tied if name != policy.harness])
    return Recommendation(advice=advice, why=why, harness=policy.harness, policy=policy.name, routing_toml=block)


def advise(means: Array, places: list[int]) -> Advice:
    gains = slope(means.mean(axis=0), places)
    result = contest(means.mean(axis=1), [gains, np.zeros_like(gains)])
    if result.p_rival < ALPHA:
        return "better model"
    return "better harness" if result.p_harness < ALPHA else "undetermined"


def _about_cost(overall: Findings, policies: list[Policy], tiers: list[str]) -> str:
    costs = {(one.harness, *one.seats): one.cost for one in policies}
    best = overall.exchange_rate.best_harness or overall.harness.levels[0].name
    worst = overall.exchange_rate.worst_harness or best
    usd, tokens = [], []
    for harness, tier in dict.fromkeys([(best, tiers[-2]), (best, tiers[-1]), (worst, tiers[-1])]):
        cost, where = costs[harness, tier], f"with {harness} on {tier}"
        if cost.usd_per_completed.value:
            usd.append(f"{run_cost(cost.usd_per_completed.value)} {where}")
        elif cost.tokens_per_completed is not None:
            tokens.append(f"{cost.tokens_per_completed:,.0f} tokens {where}")
    return f" A completed task took {'; '.join(usd + tokens)}." if usd or tokens else ""


def _choose(own: list[Policy]) -> Policy:
    def merit(policy: Policy) -> tuple[float, float, int]:
        usd = policy.cost.usd_per_completed.value
        return math.inf if usd is None else usd, -(policy.score.value or 0), len(policy.seats)

    best = max(one.score.value or 0 for one in own)
    return min((one for one in own if (one.score.value or 0) >= best - AS_GOOD - TINY), key=merit)


def _routing(study: Study, policy: Policy, tied: list[str]) -> str:
    harness = study.design.harnesses[policy.harness]
    guided = {} if harness.guided is None else {"guided": harness.guided}
    seats = {one.name: to_builtins(one.seat) | guided for one in study.tiers if one.seat and one.name in policy.seats}
    notes = [f"The best seen: {policy.harness}, {policy.name}. Keys that are in no table go at the top of the file."]
    if tied:
        notes.append(f"{listed(tied)} scored the same, and cost no less.")
    if guided and len(seats) < len(policy.seats):
        notes.append(f"Set guided = {str(harness.guided).lower()} in each of these seats.")
    if harness.review:
        notes.append("Run with --review.")
    if harness.checks is not None:
        notes.append(f"Run with {'--check' if harness.checks else '--no-check'}.")
    config = {"agent": harness.agent, "seat": policy.seats[0], "routing": {"escalate": policy.seats}} | harness.config
    config |= {"seats": seats} if seats else {}
    return "".join(f"# {printable(one_line(note, 200))}\n" for note in notes) + as_toml(config)
