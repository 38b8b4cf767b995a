"""Quick, seeded versions of benchmarks/calibration.py. The bounds allow for their few trials."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from benchmarks import calibration
from hames.bench.analysis.intervals import holm, normal_critical, paired, rate, sign_flip, wilson
from hames.bench.analysis.power import power
from tests.bench.simulated import World, scores


@pytest.mark.parametrize("scenarios", calibration.SIZES)
def test_intervals_cover_at_about_their_stated_rate(scenarios):
    covered = calibration.coverage(replace(calibration.PLANTED, scenarios=scenarios), 250)
    assert min(covered.values()) >= 0.9, covered
    assert covered["gap of a named pair"] < 0.99
    assert covered["gain per tier"] < 0.99


def test_the_best_minus_the_worst_covers_zero_when_harnesses_are_equal():
    covered = calibration.coverage(calibration.TIED, 250)
    assert min(covered["best minus worst"], covered["exchange rate"]) >= 0.92


def test_nothing_is_found_where_nothing_was_planted():
    found = calibration.false_effects(12, 250) | calibration.false_claims(12, 100)
    assert max(found.values()) <= 0.07, found


def test_power_is_what_simulated_studies_show():
    world = World(harnesses={"a": 0.3, "b": -0.3}, tiers={"only": 0}, scenarios=34, wobble=0.5 / 2**0.5)
    rng = np.random.default_rng(0)
    tests = [paired(np.subtract(*scores(world, rng).mean(axis=(1, 3)))) for _ in range(1000)]
    assert np.mean([one.estimate.value for one in tests]) == pytest.approx(0.1, abs=0.01)
    expected = power(34, 2, 2, 1)
    assert np.mean([one.p < 0.05 for one in tests]) == pytest.approx(expected.power_10_points, abs=0.04)
    half_widths = [one.estimate.high - one.estimate.value for one in tests]
    assert np.mean(half_widths) == pytest.approx(expected.half_width, abs=0.01)


@pytest.mark.parametrize("design", [(1, 2, 3, 3), (12, 2, 1, 3)])
def test_power_is_unknown_without_a_gap_to_measure(design):
    assert power(*design).half_width is None


def test_the_tests_agree_with_scipy():
    differences = np.random.default_rng(1).normal(0.1, 0.3, 11)
    ours, theirs = paired(differences), stats.ttest_1samp(differences, 0)
    assert (ours.p, ours.estimate.low, ours.estimate.high) == pytest.approx(
        (theirs.pvalue, *theirs.confidence_interval())
    )
    flipped = stats.permutation_test((differences,), np.mean, permutation_type="samples")
    assert sign_flip(differences) == pytest.approx(flipped.pvalue)


@pytest.mark.parametrize("passes", [0, 7, 21])
def test_wilsons_interval_agrees_with_scipy_and_holds_its_share(passes):
    found = wilson(passes / 21, 21, normal_critical())
    assert (found.low, found.high) == pytest.approx(stats.binomtest(passes, 21).proportion_ci(method="wilson"))
    assert 0 <= found.low <= found.value <= found.high <= 1


def test_holm_counts_the_claims_without_data():
    assert holm([0.04, None, 0.01, 0.012]) == pytest.approx([0.08, None, 0.04, 0.04])


@pytest.mark.parametrize("value", [0, 0.1, 0.5, 1])
def test_scenarios_that_all_agree_still_leave_doubt(value):
    same = np.full(11, float(value))
    tested = paired(same)
    assert min(one.high - one.low for one in (rate(same), tested.estimate)) > 0.25
    assert (tested.p < 0.05) == (tested.estimate.low > 0) == (value >= 0.5)
