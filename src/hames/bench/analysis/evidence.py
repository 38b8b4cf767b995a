"""What the records say for and against each claim. Each p is twice a one-sided one."""

import math
from itertools import combinations, pairwise

import numpy as np
from msgspec import Struct

from hames.bench.analysis.anova import THREE_SCENARIOS, share_lead, squared_mean
from hames.bench.analysis.costs import dollars_by_scenario, exponential, log_ratio
from hames.bench.analysis.exchange import contest
from hames.bench.analysis.grid import Grid, completed, table
from hames.bench.analysis.intervals import (
    ALPHA,
    Tested,
    jackknife,
    normal_critical,
    normal_p,
    paired,
    rate,
    rate_against,
    slope,
    unknown,
)
from hames.bench.analysis.report import Estimate
from hames.bench.analysis.sides import ASKS, marked, mean_move, side_moves
from hames.bench.plan import Comparison
from hames.bench.records import Cell

FLAT_WITHIN = 0.2
FLOOR_COMPLETES = 0.2
NOT_CROSSED = "it needs two harnesses that finished the same two tiers"


class Evidence(Struct, frozen=True):
    """With no p, the figure's reason says what is lacking."""

    figure: Estimate
    p_held: float | None = None
    p_flipped: float | None = None
    note: str = ""


def compared(grid: Grid, claim: Comparison) -> Evidence:
    grid, names = Grid(grid.results, claim.suite) if claim.suite else grid, [claim.better, claim.than]
    if not grid.scenarios:
        return _lacking(f"the study has no suite {claim.suite}")
    if {*names} <= {*grid.harnesses}:
        scores = grid.block(names, grid.tiers_of(*names))
    else:
        scores = grid.block(grid.harnesses_on(*names), names)
        scores = scores.swapaxes(0, 1) if scores.size else scores
    if not scores.size:
        return _lacking(f"{claim.better} and {claim.than} have no finished cells to pair")
    return _above_zero(paired((scores[0] - scores[1]).mean(axis=(0, 2))))


def explains_more(grid: Grid, suite: str, first: str, second: str) -> Evidence:
    grid = Grid(grid.results, suite)
    if not grid.scenarios:
        return _lacking(f"the study has no suite {suite}")
    return _above_zero(share_lead(grid.rectangle, first, second)) if _is_crossed(grid) else _lacking(NOT_CROSSED)


def asking_is_flat(grid: Grid) -> Evidence:
    if not (seen := marked(grid, ASKS)):
        return _lacking(f"no finished session has the check '{ASKS}', which is in V4")
    if len(grid.crossed.tiers) < 2:
        return _lacking("it needs two tiers")
    if len({passed for _, passed in seen}) == 1:
        return _lacking(f"{'every' if seen[0][1] else 'no'} session asked, so the check told none apart")
    by_tier = [[passed for record, passed in seen if record.cell.tier == tier] for tier in grid.crossed.tiers]
    by_tier.sort(key=lambda passes: sum(passes) / max(1, len(passes)))
    padded = [((sum(passes) + 1) / (len(passes) + 2), len(passes) + 2) for passes in by_tier]
    gaps = [(abs(q - p), math.sqrt(p * (1 - p) / m + q * (1 - q) / n)) for (p, m), (q, n) in combinations(padded, 2)]
    p_flat = max(normal_p((FLAT_WITHIN - gap) / error) for gap, error in gaps)
    p_varies = min(normal_p(gap / error) for gap, error in gaps) * len(gaps)
    value = sum(by_tier[-1]) / len(by_tier[-1]) - sum(by_tier[0]) / max(1, len(by_tier[0]))
    low = max(0.0, *(gap - normal_critical(ALPHA / len(gaps)) * error for gap, error in gaps))
    high = min(1.0, max(value, *(gap + normal_critical() * error for gap, error in gaps)))
    note = f"It rests on {len(by_tier[-1])} sessions a tier, and speaks of their scenarios alone."
    return Evidence(Estimate(value, low, high), p_flat, min(1.0, p_varies) if high >= FLAT_WITHIN else 1.0, note)


def spread_narrows(grid: Grid) -> Evidence:
    if not _is_crossed(grid) or len(grid.scenarios) < 3:
        return _lacking(THREE_SCENARIOS if _is_crossed(grid) else NOT_CROSSED)
    means = grid.rectangle.mean(axis=3)
    spreads = np.array([np.append(*squared_mean(one)) for one in (means - means.mean(axis=0)).swapaxes(0, 1)])
    falls = -slope(spreads, grid.places)
    return _above_zero(jackknife(float(falls[0]), falls[1:]), "A floor or a ceiling alone narrows a spread.")


def reasoning_beats_harness(grid: Grid) -> Evidence:
    if not (side := grid.study.design.sides.get("reasoning")):
        return _lacking("the plan has no side study named 'reasoning'")
    if not (moves := side_moves(grid, "reasoning")):
        return _lacking("no harness finished both arms of the side study")
    if len(harnesses := grid.harnesses_on(side.seat)) < 2:
        return _lacking(f"it needs two harnesses that finished {side.seat}")
    move = mean_move(moves)
    result = contest(grid.block(harnesses, [side.seat]).mean(axis=(1, 3)), [move, -move])
    if result.rival_lead.low is None:
        return Evidence(result.rival_lead)
    note = "Reasoning lowered the score." if move.mean() < 0 else ""
    return Evidence(result.rival_lead, result.p_rival, result.p_harness, note)


def floor_is_protocol(grid: Grid) -> Evidence:
    tier = next(iter(grid.tiers))
    if not (cells := [grid.cells[Cell(harness, tier)] for harness in grid.harnesses_on(tier)]):
        return _lacking(f"no harness finished {tier}")
    protocol = [table(cell, lambda record: record.failure == "protocol").mean(axis=1) for cell in cells]
    done = [table(cell, completed).mean(axis=1) for cell in cells]
    figure = rate(min(protocol, key=lambda shares: float(shares.mean())))
    if figure.low is None:
        return Evidence(figure)
    mostly = [rate_against(one, 0.5) for one in protocol]
    against = [one.p_below for one in mostly] + [rate_against(one, FLOOR_COMPLETES).p_above for one in done]
    most_done, are_all = max(float(one.mean()) for one in done), len(cells) == len(grid.harnesses)
    p_held = max(one.p_above for one in mostly) if are_all and most_done <= FLOOR_COMPLETES else 1.0
    note = f"On {tier}, the best harness completed {most_done:.0%}."
    if not are_all:
        note += " Not every harness finished it."
    return Evidence(figure, p_held, min(1.0, min(against) * len(against)), note)


def cost_not_monotonic(grid: Grid) -> Evidence:
    logs = {}
    for tier in grid.crossed.tiers:
        cells = [grid.cells[Cell(harness, tier)] for harness in grid.crossed.harnesses]
        usd = np.sum([dollars_by_scenario(grid, cell) for cell in cells], axis=0)
        done = np.sum([table(cell, completed).sum(axis=1) for cell in cells], axis=0)
        if usd.sum() > 0 and np.count_nonzero(done) > 1:
            logs[tier] = log_ratio(usd, done)
    if len(logs) < 3:
        return _lacking("it needs three tiers with a known cost above $0, each completing at least two scenarios")
    steps = {(a, b): jackknife(logs[b][0] - logs[a][0], logs[b][1] - logs[a][1]) for a, b in pairwise(logs)}
    rises, falls = [one.p_above for one in steps.values()], [one.p_below for one in steps.values()]
    trend = math.copysign(1, sum(one.estimate.value or 0 for one in steps.values()))
    (lower, upper), step = min(steps.items(), key=lambda item: trend * (item[1].estimate.value or 0))
    left_out = [tier for tier in grid.tiers if tier not in logs]
    note = f"The step is from {lower} to {upper}."
    if left_out:
        note += f" It leaves out {', '.join(left_out)}."
    p_held = min(1.0, max(min(rises), min(falls)) * len(steps))
    return Evidence(exponential(step.estimate), p_held, 1.0 if left_out else min(max(rises), max(falls)), note)


def _above_zero(tested: Tested, note: str = "") -> Evidence:
    if tested.p is None:
        return Evidence(tested.estimate)
    return Evidence(tested.estimate, tested.p_above, tested.p_below, note)


def _lacking(reason: str) -> Evidence:
    return Evidence(unknown(reason))


def _is_crossed(grid: Grid) -> bool:
    return min(len(grid.crossed.harnesses), len(grid.crossed.tiers)) > 1
