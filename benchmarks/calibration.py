"""Whether the bench's statistics keep their promises, on simulated studies whose truth is known.

    python -m benchmarks.calibration

It prints how often 95% intervals cover the truth, and how often something is found. The studies have 3 harnesses,
3 tiers and 2 repetitions, and tests/bench/simulated.py makes them.
"""

import argparse
from collections import defaultdict

import numpy as np
from msgspec.structs import replace

from hames.bench.analysis import anova
from hames.bench.analysis.claims import judge_claims
from hames.bench.analysis.exchange import exchange_rate
from hames.bench.analysis.grid import Grid
from hames.bench.analysis.intervals import ALPHA, paired, rate
from hames.bench.analysis.recommendation import advise
from hames.bench.plan import Claim, Comparison
from tests.bench.simulated import PARTS, World, chances, scores, simulate

SIZES = (11, 12, 45)
PLACES = [0, 1, 2]
PLANTED = World(harnesses={"hames": 1.0, "pi": 0.0, "mini": -1.0}, interaction={("mini", "small"): -1.0})
TIED = World(harnesses=dict.fromkeys(PLANTED.harnesses, 0.0))
NOTHING = replace(TIED, tiers=dict.fromkeys(TIED.tiers, 0.0))
EVEN = World()  # the harness gap is worth one tier
MATCHED = replace(PLANTED, interaction={})  # harness and tier explain the same share
COVERED = {"pass or fail": PLANTED, "partial credit": replace(PLANTED, partial=True), "equal harnesses": TIED}


def truth(world):
    chance = chances(world, np.random.default_rng(0), 200_000)
    if len({*world.harnesses.values()}) == 1 and not world.interaction:
        cells = np.tile(chance.mean(axis=(0, 2)), (len(chance), 1))
    else:
        cells = chance.mean(axis=2)
    harness, tier, level = cells.mean(axis=1), cells.mean(axis=0), chance.mean(axis=(0, 1))
    parts = {
        "harness": harness.var(),
        "tier": tier.var(),
        "interaction": (cells - harness[:, None] - tier).var(),
        "scenario": level.var(),
        "scenario_interactions": (chance - cells[..., None] - level).var(),
        "rerun": (chance * (1 - chance)).mean() / (PARTS if world.partial else 1),
    }
    gap, gain = np.ptp(harness), np.polyfit(PLACES, tier, 1)[0]
    return {
        "cell score": cells[1, 1],
        "weakest cell's score": cells[2, 0],
        "gap of a named pair": harness[0] - harness[1],
        "best minus worst": gap,
        "gain per tier": gain,
        "exchange rate": gap / gain,
    } | {f"share: {name}": part / sum(parts.values()) for name, part in parts.items()}


def coverage(world, trials):
    """Of the intervals that were given."""
    rng, true, hits = np.random.default_rng(world.scenarios), truth(world), defaultdict(list)
    for _ in range(trials):
        table = scores(world, rng)
        means, shares = table.mean(axis=3), anova.shares(table)
        exchange = exchange_rate(means, list(world.harnesses), PLACES)
        found = {
            "cell score": rate(means[1, 1]),
            "weakest cell's score": rate(means[2, 0]),
            "gap of a named pair": paired((means[0] - means[1]).mean(axis=0)).estimate,
            "best minus worst": exchange.harness_gap,
            "gain per tier": exchange.gain_per_tier,
            "exchange rate": exchange.tiers,
        } | {f"share: {name}": getattr(shares, name) for name in shares.__struct_fields__}
        for name, one in found.items():
            if one.low is not None:
                hits[name].append(one.low - 1e-9 <= true[name] <= one.high + 1e-9)
    return {name: np.mean(hits[name]) for name in true}


def false_effects(scenarios, trials):
    rng, found = np.random.default_rng(scenarios), defaultdict(list)
    worlds = [replace(world, scenarios=scenarios) for world in (NOTHING, TIED, EVEN, MATCHED)]
    for _ in range(trials):
        nothing, tied, even, matched = (scores(world, rng) for world in worlds)
        flat, tiered = nothing.mean(axis=3), tied.mean(axis=3)
        exchange = exchange_rate(tiered, list(TIED.harnesses), PLACES)
        for name, is_found in {
            "tier effect, nothing planted": anova.f_test(flat, "tier").p < ALPHA,
            "harness effect, only tiers differ": anova.f_test(tiered, "harness").p < ALPHA,
            "interaction, only tiers differ": anova.f_test(tiered, "interaction").p < ALPHA,
            "logit interaction, both main effects": anova.logit_test(even).p < ALPHA,
            "best minus worst, only tiers differ": exchange.harness_gap.low > 0,
            "exchange rate, only tiers differ": exchange.tiers.value is not None,
            "one explains more of suite W, equal shares": anova.share_lead(matched[:, :, :6], "tier", "harness").p
            < ALPHA,
            "advice, nothing planted": advise(flat, PLACES) != "undetermined",
            "advice, the gap is worth one tier": advise(even.mean(axis=3), PLACES) != "undetermined",
        }.items():
            found[name].append(is_found)
    return {name: np.mean(hits) for name, hits in found.items()}


def false_claims(scenarios, trials):
    """Here asking is flat and the weakest tier completes half, so two verdicts are true."""
    claims = [*NOTHING.claims, Claim("own", "", Comparison("hames", "pi"))]
    world = replace(NOTHING, scenarios=scenarios, reasoning=0.0, prices=(1, 1, 1), claims=claims)
    true = {("asking-is-flat", "held"), ("floor-is-protocol", "flipped")}
    verdicts = (judge_claims(Grid(simulate(world, seed))) for seed in range(trials))
    wrong = [any(c.verdict != "undetermined" and (c.id, c.verdict) not in true for c in one) for one in verdicts]
    return {"any of eight claims, nothing planted": np.mean(wrong)}


def show(title, columns):
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name in next(iter(columns.values()))[0]:
        cells = (" / ".join(f"{100 * one[name]:.1f}" for one in column) for column in columns.values())
        print(f"| {name} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    print(f"Per cent of {trials:,} studies, at {' / '.join(map(str, SIZES))} scenarios.")
    show("Covered", {name: [coverage(replace(w, scenarios=n), trials) for n in SIZES] for name, w in COVERED.items()})
    show("Falsely found", {"pass or fail": [false_effects(n, trials) | false_claims(n, trials) for n in SIZES]})


if __name__ == "__main__":
    main()
