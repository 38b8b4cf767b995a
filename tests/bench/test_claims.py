import pytest

from hames.bench.analysis.claims import RULES, judge_claims
from hames.bench.analysis.grid import Grid
from hames.bench.plan import SHIPPED_CLAIMS, Claim, Comparison
from tests.bench.simulated import World, simulate

EQUAL = {"hames": 0, "pi": 0}
APART = {"hames": 2, "pi": -2}
FLAT = {"small": 0, "medium": 0, "large": 0}
STEEP = {"small": -2, "medium": 0, "large": 2}
CLEAR = {"scenarios": 11, "repetitions": 8, "partial": True, "scenario_spread": 0.5, "harnesses": EQUAL, "tiers": FLAT}
ONE_V4 = {"scenarios": 4, "repetitions": 120}


def judged(**world):
    return {one.id: one for one in judge_claims(Grid(simulate(World(**CLEAR | world))))}


@pytest.mark.parametrize(
    ("claim", "verdict", "world"),
    [
        ("model-explains-W", "held", {"tiers": STEEP}),
        ("model-explains-W", "flipped", {"harnesses": APART}),
        ("harness-explains-V", "held", {"harnesses": APART}),
        ("harness-explains-V", "flipped", {"tiers": STEEP}),
        ("asking-is-flat", "held", ONE_V4),
        ("asking-is-flat", "flipped", {"asks": (0.05, 0.5, 0.95)}),
        ("asking-is-flat", "undetermined", {}),  # no difference was seen, but too few sessions to rule one out
        ("asking-is-flat", "undetermined", ONE_V4 | {"asks": (0,)}),
        ("spread-narrows", "held", {"interaction": {("pi", "small"): -3}}),
        ("spread-narrows", "flipped", {"interaction": {("pi", "large"): -3}}),
        ("reasoning-beats-harness", "held", {"reasoning": 3}),
        ("reasoning-beats-harness", "held", {"reasoning": -3}),
        ("reasoning-beats-harness", "flipped", {"reasoning": 0, "harnesses": APART}),
        ("floor-is-protocol", "held", {"base": -9, "protocol": (0.95,)}),
        ("floor-is-protocol", "flipped", {"base": -9, "protocol": (0.1,)}),
        ("floor-is-protocol", "flipped", {"base": 3, "protocol": (1,)}),
        ("floor-is-protocol", "undetermined", {"base": -9, "protocol": (0.95,), "dropped": {"pi@small": "gone"}}),
        ("cost-not-monotonic", "held", {"partial": False, "prices": (4, 1, 4)}),
        ("cost-not-monotonic", "flipped", {"partial": False}),
        ("cost-not-monotonic", "undetermined", {"prices": (0, 0, 0)}),
    ],
)
def test_a_planted_truth_gets_its_verdict(claim, verdict, world):
    assert judged(**world)[claim].verdict == verdict


def test_every_shipped_claim_has_a_rule():
    assert RULES.keys() == SHIPPED_CLAIMS.keys()


def test_a_claim_without_data_says_what_is_lacking():
    claims = judged(scenarios=3)
    assert "no suite W" in claims["model-explains-W"].reason
    assert "V4" in claims["asking-is-flat"].reason
    assert "no side study named 'reasoning'" in claims["reasoning-beats-harness"].reason


def test_a_users_comparisons_are_corrected_together():
    asked = [("hames", "pi"), ("small", "large", "W"), ("hames", "pi", "F"), ("medium", "large")]
    claims = [Claim(str(number), "", Comparison(*one)) for number, one in enumerate(asked)]
    dropped = {"hames@medium": "gone", "pi@medium": "gone"}
    found = list(judged(harnesses=APART, tiers=STEEP, claims=claims, dropped=dropped).values())
    assert [one.verdict for one in found] == ["held", "flipped", "undetermined", "undetermined"]
    assert [one.holm_p / one.p for one in found[:2]] == pytest.approx([4, 3])
