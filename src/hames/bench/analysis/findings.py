"""The crossed analysis of one suite, or of all."""

from itertools import combinations

from hames.bench.analysis import anova
from hames.bench.analysis.cells import cell_figures, noise
from hames.bench.analysis.exchange import exchange_rate, harness_gap
from hames.bench.analysis.grid import Grid
from hames.bench.analysis.intervals import Array, holm, paired, rate, sign_flip, unknown
from hames.bench.analysis.report import ExchangeRate, Findings, FTest, Gap, Interaction, Level, MainEffect, Shares

NO_CELL = "no cell is finished"


def findings(grid: Grid) -> Findings:
    harnesses, tiers = grid.crossed.harnesses, grid.crossed.tiers
    if tiers:
        scores = grid.rectangle
        means = scores.mean(axis=3)
        harness = _main_effect(harnesses, means.mean(axis=1), anova.f_test(means, "harness"))
        tier = _main_effect(tiers, means.mean(axis=0), anova.f_test(means, "tier"))
        gap_by_tier = {name: harness_gap(means[:, place]) for place, name in enumerate(tiers)}
        interaction = Interaction(anova.f_test(means, "interaction"), anova.logit_test(scores), gap_by_tier)
        shares, exchange = anova.shares(scores), exchange_rate(means, harnesses, grid.places)
    else:
        none, untested = unknown(NO_CELL), FTest(reason=NO_CELL)
        harness = tier = MainEffect([], [], untested)
        interaction, shares = Interaction(untested, untested, {}), Shares(*[none] * 6)
        exchange = ExchangeRate(tiers=none, harness_gap=none, gain_per_tier=none, best_harness=None, worst_harness=None)
    return Findings(
        suite=grid.suite,
        scenarios=grid.scenarios,
        cells=[cell_figures(grid, cell) for cell in grid.cells],
        harness=harness,
        tier=tier,
        interaction=interaction,
        shares=shares,
        exchange_rate=exchange,
        noise=noise(grid),
    )


def _main_effect(names: list[str], by_level: Array, test: FTest) -> MainEffect:
    rows = dict(zip(names, by_level, strict=True))
    pairs = [(later, earlier, rows[later] - rows[earlier]) for earlier, later in combinations(names, 2)]
    tests = [paired(differences) for _, _, differences in pairs]
    gaps = [
        Gap(first=first, second=second, difference=one.estimate, p=one.p, holm_p=p, sign_flip_p=sign_flip(differences))
        for (first, second, differences), one, p in zip(pairs, tests, holm([one.p for one in tests]), strict=True)
    ]
    return MainEffect([Level(name, rate(row)) for name, row in rows.items()], gaps, test)
