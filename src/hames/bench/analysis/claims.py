"""The verdict on each registered claim."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct

from hames.bench.analysis import evidence
from hames.bench.analysis.evidence import FLAT_WITHIN, FLOOR_COMPLETES, Evidence
from hames.bench.analysis.grid import Grid
from hames.bench.analysis.intervals import ALPHA, holm, unknown
from hames.bench.analysis.report import ClaimResult, Verdict
from hames.bench.plan import Claim

BY_SIGN = "Held if it is shown to be above 0, and flipped if below"


class Rule(Struct, frozen=True):
    weigh: Callable[[Grid], Evidence]
    measure: str
    text: str


RULES = {
    "model-explains-W": Rule(
        partial(evidence.explains_more, suite="W", first="tier", second="harness"),
        "the tier's share of variance minus the harness's, on suite W",
        f"{BY_SIGN}, by a jackknife over scenarios.",
    ),
    "harness-explains-V": Rule(
        partial(evidence.explains_more, suite="V", first="harness", second="tier"),
        "the harness's share of variance minus the tier's, on suite V",
        f"{BY_SIGN}, by a jackknife over scenarios.",
    ),
    "asking-is-flat": Rule(
        evidence.asking_is_flat,
        "the widest gap between two tiers in the share of sessions that asked",
        f"Held if every two tiers are shown to be within {FLAT_WITHIN * 100:.0f} points, by equivalence tests. "
        "Else flipped if some two are shown to differ.",
    ),
    "spread-narrows": Rule(
        evidence.spread_narrows,
        "the fall, for each tier, in the variance of the harnesses' scores",
        f"{BY_SIGN}, by a jackknife over scenarios.",
    ),
    "reasoning-beats-harness": Rule(
        evidence.reasoning_beats_harness,
        "how far reasoning moves the score, minus the widest gap between harnesses on that tier",
        f"{BY_SIGN}, by paired t tests against every pair of harnesses.",
    ),
    "floor-is-protocol": Rule(
        evidence.floor_is_protocol,
        "the lowest share, among the harnesses on the weakest tier, of sessions that failed on protocol",
        f"Held if each harness's is shown to be over half, and none completed more than {FLOOR_COMPLETES:.0%}. "
        "Flipped if one's is shown to be under half, or one is shown to complete more.",
    ),
    "cost-not-monotonic": Rule(
        evidence.cost_not_monotonic,
        "the ratio of cost per completed task, at the step of the ladder that most goes against the trend",
        "Held if it is shown to rise at one step and fall at another. Flipped if it moves one way at every step.",
    ),
}


def judge_claims(grid: Grid) -> list[ClaimResult]:
    rules = [_rule(claim) for claim in grid.study.claims]
    found = [rule.weigh(grid) for rule in rules]
    adjusted = holm([_p(one) for one in found])
    return [_result(*parts) for parts in zip(grid.study.claims, rules, found, adjusted, strict=True)]


def _rule(claim: Claim) -> Rule:
    if one := claim.comparison:
        measure = f"the score of {one.better} minus that of {one.than}"
        return Rule(partial(evidence.compared, claim=one), measure, f"{BY_SIGN}, by a paired t test.")
    strange = Evidence(unknown("this version of hames has no rule for it"))
    return RULES.get(claim.id) or Rule(lambda _: strange, "nothing", "None.")


def _p(found: Evidence) -> float | None:
    return None if found.p_held is None or found.p_flipped is None else float(min(found.p_held, found.p_flipped))


def _result(claim: Claim, rule: Rule, found: Evidence, holm_p: float | None) -> ClaimResult:
    verdict: Verdict = "undetermined"
    if holm_p is None:
        reason = f"It can't be tested: {found.figure.reason}."
    elif holm_p >= ALPHA:
        reason = "Neither it nor its opposite was shown, once all the claims are allowed for."
    else:
        verdict = "held" if _p(found) == found.p_held else "flipped"
        reason = f"{'It' if verdict == 'held' else 'Its opposite'} was shown, with all the claims allowed for."
    return ClaimResult(
        id=claim.id,
        text=claim.text,
        verdict=verdict,
        measure=rule.measure,
        figure=found.figure,
        p=_p(found),
        holm_p=holm_p,
        rule=rule.text,
        reason=f"{reason} {found.note}".strip(),
    )
