import pytest

from hames.bench.plan import SHIPPED_CLAIMS, read_plan
from hames.core.errors import HamesError

PLAN = 'harnesses = ["hames", "pi"]\nladder = ["small", "large"]\n'


def read(tmp_path, text, name="plan.toml"):
    (tmp_path / name).write_bytes(text.encode())
    return read_plan(tmp_path / name)


def test_a_plan_needs_only_its_two_axes_however_it_is_saved(tmp_path):
    plan = read(tmp_path, "\ufeff" + PLAN.replace("\n", "\r\n"), "My plan (2).toml")
    assert (plan.name, plan.scenarios, plan.pilot) == ("My-plan-2", ["V", "W", "F"], ["V"])
    assert [claim.id for claim in plan.registered_claims] == [*SHIPPED_CLAIMS]
    assert len(SHIPPED_CLAIMS) == 7


@pytest.mark.parametrize(
    ("more", "problem"),
    [
        ("repetition = 2", "Did you mean 'repetitions'"),
        ("repetitions = 0", "bad value for 'repetitions'"),
        ("version = 2", "format version 2"),
        ('name = "../up"', "a name is"),
        ('claims = ["spread-narrow"]', "Did you mean 'spread-narrows'"),
        ('claims = [{ better = "pi", than = "small" }]', "two harnesses or two tiers"),
        ('claims = [{ better = "pi", than = "pi" }]', "two harnesses or two tiers"),
        ("[variants.lean]\nreview = true", "not in 'harnesses'"),
        ('[variants.pi]\nconfig.roles.review.seat = "large"', "can't set 'roles'"),
        ("[variants.pi]\nconfig.compaction.att = 0.5", "unknown key 'compaction.att'"),
        ('[seats.small]\nmodel = "m"\nrepetitions = 3', "Move 'repetitions' above"),
        ('[sides.reasoning]\nseat = "mid"\noff = {}\non.effort = "high"', "not among the ladder"),
        ('[sides.reasoning]\nseat = "small"\noff = {}\non = {}', "same settings"),
    ],
)
def test_a_bad_plan_is_refused_by_its_cause(tmp_path, more, problem):
    with pytest.raises(HamesError, match=problem):
        read(tmp_path, PLAN + more)
