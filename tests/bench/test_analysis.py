import math
from itertools import product
from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.calibration import NOTHING, PLANTED, TIED, truth
from hames.bench.analysis import anova
from hames.bench.analysis.analyse import analyse
from hames.bench.analysis.report import Estimate, Report
from hames.bench.plan import Harness
from hames.bench.records import Cell
from hames.config.load import parse_config
from tests.bench.simulated import World, scores, simulate, write

pytestmark = pytest.mark.filterwarnings("error")
SMALL = Cell("hames", "small")


def edited(results, cell, change, first=None):
    records = results.cells[cell]
    edits = [change(record) for record in records[:first]]
    return replace(results, cells=results.cells | {cell: edits + records[len(edits) :]})


def parts_of(value):
    yield value
    if isinstance(value, msgspec.Struct):
        value = list(msgspec.structs.astuple(value))
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from parts_of(part)


def assert_is_sound(report):
    assert msgspec.json.decode(msgspec.json.encode(report), type=Report) == report
    for part in parts_of(report):
        assert not isinstance(part, float) or math.isfinite(part)
        if isinstance(part, Estimate):
            assert (None in (part.value, part.low, part.high)) == bool(part.reason), part
            assert part.low is None or part.high - part.low > 1e-9, part
            assert part.reason or part.low - 1e-9 <= part.value <= part.high + 1e-9, part


def test_planted_effects_are_recovered():
    report, true = (
        analyse(simulate(replace(PLANTED, scenarios=150, partial=True))),
        truth(replace(PLANTED, partial=True)),
    )
    overall, exchange = report.overall, report.overall.exchange_rate
    assert exchange.harness_gap.value == pytest.approx(true["best minus worst"], abs=0.03)
    assert exchange.gain_per_tier.value == pytest.approx(true["gain per tier"], abs=0.02)
    assert exchange.tiers.low < true["exchange rate"] < exchange.tiers.high < exchange.tiers.low + 0.7
    assert (exchange.best_harness, exchange.worst_harness) == ("hames", "mini")
    for name in overall.shares.__struct_fields__:
        assert getattr(overall.shares, name).value == pytest.approx(true[f"share: {name}"], abs=0.06)
    assert max(overall.harness.test.p, overall.tier.test.p, overall.interaction.logit_test.p) < 0.01
    assert report.recommendation.advice == "better harness"
    assert_is_sound(report)


def test_a_ceiling_is_no_interaction_on_the_logit_scale():
    table = scores(World(base=2.5, scenarios=400, partial=True, scenario_spread=0.5), np.random.default_rng(0))
    assert anova.f_test(table.mean(axis=3), "interaction").p < 0.001 < 0.05 < anova.logit_test(table).p


def test_shares_are_those_of_the_mean_squares():
    y = scores(replace(PLANTED, partial=True, wobble=1), np.random.default_rng(0))
    a, b, n, r = y.shape

    def square(*axes):
        effect = y.mean(axis=tuple({0, 1, 2, 3} - {*axes}), keepdims=True)
        for axis in axes:
            effect = effect - effect.mean(axis=axis, keepdims=True)
        return (effect**2).mean() * y.size / math.prod(y.shape[axis] - 1 for axis in axes)

    error, effects = y.var(axis=3, ddof=1).mean(), {(0,): a - 1, (1,): b - 1, (0, 1): (a - 1) * (b - 1)}
    parts = [df * (square(*axes) - square(*axes, 2)) / (a * b * n * r) for axes, df in effects.items()]
    parts += [(square(2) - error) / (a * b * r)]
    parts += [sum(df * (square(*axes, 2) - error) for axes, df in effects.items()) / (a * b * r), error]
    found = [share.value for share in msgspec.structs.astuple(anova.shares(y))]
    assert found == pytest.approx(np.maximum(parts, 0) / sum(parts))
    assert anova.f_test(y.mean(axis=3), "tier").f == pytest.approx(square(1) / square(1, 2))


def test_equal_harnesses_on_a_real_ladder_call_for_a_better_model():
    report = analyse(simulate(replace(TIED, scenarios=45, partial=True)))
    tiers = report.overall.exchange_rate.tiers
    assert report.recommendation.advice == "better model"
    assert (tiers.value, tiers.low) == (None, 0)
    assert tiers.high < 1
    assert "$" in report.recommendation.why


def test_the_report_is_the_same_from_the_folder(tmp_path):
    results = simulate(World(scenarios=20, reasoning=1.0, dropped={"pi@small": "it crashed"}))
    assert analyse(write(results, tmp_path).results()) == analyse(results)


@pytest.mark.parametrize(("harnesses", "tiers", "scenarios"), list(product((1, 2), (1, 3), (1, 2, 4))))
def test_the_smallest_studies_give_reasons(harnesses, tiers, scenarios):
    levels = {"harnesses": dict(list(PLANTED.harnesses.items())[:harnesses]), "tiers": dict.fromkeys("abc"[:tiers], 0)}
    for repetitions, base in product((1, 2), (-99, 0, 99)):
        report = analyse(
            simulate(World(**levels, scenarios=scenarios, repetitions=repetitions, base=base, reasoning=0))
        )
        assert_is_sound(report)
        assert report.recommendation.advice == "undetermined"
        assert report.overall.exchange_rate.tiers.value is None
        assert (report.overall.noise.score_gap is None) == (repetitions == 1)


@pytest.mark.parametrize("base", [-99, 99])
def test_equal_scores_show_no_effect(base):
    report = analyse(simulate(World(base=base, reasoning=1.0)))
    assert_is_sound(report)
    assert report.overall.shares.harness.value is report.overall.tier.test.p is None
    assert report.recommendation.advice == "undetermined"
    assert (report.recommendation.routing_toml is None) == (base < 0)
    assert {one.id for one in report.claims if one.verdict != "undetermined"} <= {
        "floor-is-protocol",
        "cost-not-monotonic",
    }


def test_any_cells_may_be_missing():
    rng, whole = np.random.default_rng(0), simulate(World(scenarios=4, reasoning=1.0))
    for kept in np.linspace(0, 1, 20):
        cells = {cell: records for cell, records in whole.cells.items() if rng.random() < kept}
        missing = {cell: "gone" for cell in whole.cells if cell not in cells}
        assert_is_sound(analyse(replace(whole, cells=cells, missing=missing)))


def test_a_missing_tier_keeps_its_place_in_the_ladder():
    report = analyse(simulate(World(dropped={"pi@medium": "it crashed", "mini@medium": "no wire"})))
    assert (report.crossed.tiers, report.crossed.left_out) == (["small", "large"], ["hames@medium"])
    assert [(one.cell, one.reason) for one in report.missing] == [
        ("pi@medium", "it crashed"),
        ("mini@medium", "no wire"),
    ]
    small, large = (level.score.value for level in report.overall.tier.levels)
    assert report.overall.exchange_rate.gain_per_tier.value == pytest.approx((large - small) / 2)
    assert any("leave out hames@medium" in caveat for caveat in report.caveats)


def test_a_cell_pays_for_its_failures_at_the_registered_rate():
    results = edited(simulate(), SMALL, lambda record: replace(record, cost_usd=1.0))
    records, cell = results.cells[SMALL], analyse(results).overall.cells[0]
    requests, done = sum(one.requests for one in records), sum(one.grade.completed for one in records)
    assert cell.cost.usd_per_completed.value == pytest.approx(requests * (50 + 15 + 40) / 1e6 / done)
    assert cell.cost.no_cache_usd == pytest.approx(requests * (200 + 40) / 1e6)
    assert (cell.cost.billed_usd, cell.cost.tokens_per_completed) == (24, requests * 2100 / done)
    assert cell.task_failures + cell.protocol_failures == 24 - done
    assert cell.pass_k == pytest.approx([done / 24, np.mean([min(row) for row in cell.scenario_scores.values()])])


@pytest.mark.parametrize("hole", [{"usage": None, "cost_usd": None}, {"unpriced_requests": 1}])
def test_one_unknown_request_makes_the_total_unknown(hole):
    report = analyse(edited(simulate(), SMALL, lambda record: replace(record, **hole), first=1))
    cost = report.overall.cells[0].cost
    assert {cost.usd, cost.billed_usd, cost.tokens, cost.usd_per_completed.value, report.billed_usd} == {None}


def test_free_and_unpriced_tiers_still_have_tokens():
    report = analyse(simulate(World(prices=(None, 0, 0))))
    unpriced, free = report.overall.cells[0].cost, report.overall.cells[3].cost
    assert (unpriced.usd, free.usd) == (None, 0)
    assert min(unpriced.tokens_per_completed, free.tokens_per_completed) > 0
    assert "tokens" in report.recommendation.why
    assert_is_sound(report)


def test_a_policy_escalates_on_a_stall_and_never_on_the_grade():
    def ladder(stalls):
        results = simulate(World(stalls=stalls))
        policies = {one.name: one for one in analyse(results).policies if one.harness == "hames"}
        return results, policies["always small"], policies["escalate up the ladder"]

    _, small, blind = ladder(0)
    assert (blind.escalated, blind.score, blind.cost) == (0, small.score, small.cost)
    results, small, seeing = ladder(1)
    tasks = list(zip(*(results.cells[Cell("hames", tier)] for tier in World().tiers), strict=True))
    assert seeing.score.value == pytest.approx(np.mean([max(one.grade.score for one in task) for task in tasks]))
    paid = [one.cost_usd for task in tasks for n, one in enumerate(task) if not any(t.grade.score for t in task[:n])]
    assert (seeing.cost.usd, seeing.escalated) == pytest.approx((sum(paid), 1 - small.score.value))


def test_the_routing_block_is_valid_config_with_the_variants_settings():
    variant = Harness(guided=True, review=True, config={"compaction": {"at": 0.5}, "check_timeout": 9})
    tiers = {'odd "seat"\nx = 1': 0, "local/large": 0}
    world = World(harnesses={"pi": -2, "tuned": 1}, tiers=tiers, variants={"tuned": variant}, stalls=1)
    block = analyse(simulate(world)).recommendation.routing_toml
    routing = {"agent": "hames", "seat": next(iter(tiers)), "routing": {"escalate": list(tiers)}}
    assert parse_config(block, Path("config.toml")) == routing | variant.config
    assert "guided = true" in block
    assert "--review" in block


def test_caveats_name_what_was_unfair():
    results = simulate(NOTHING)
    (ours,) = analyse(results).caveats
    assert "wrote one of the harnesses and the built-in scenarios" in ours
    unfair = {"temperature": "uncontrolled", "home_model": True, "agent_version": "2.0"}
    results = edited(results, SMALL, lambda record: replace(record, conditions=replace(record.conditions, **unfair)))
    caveats = " ".join(analyse(replace(results, study=replace(results.study, claims=results.study.claims[1:]))).caveats)
    for words in ("don't match the hash", "hames had uncontrolled, pi had 0.2", "own model", "several versions"):
        assert words in caveats
