import pytest

from hames.core.text import suggestion

CHOICES = ["run", "undo", "prefix", "schedule", "completion", "budget.day_usd"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("rnu", "run"), ("Shedule", "schedule"), ("ndo", "undo"), ("com", "completion"), ("day_usd", "budget.day_usd")],
)
def test_a_slip_or_a_part_gets_the_nearest_choice(typed, meant):
    assert suggestion(typed, CHOICES) == f" Did you mean '{meant}'?"


@pytest.mark.parametrize("typed", ["fix", "help", "redo", "status", ""])
def test_another_word_gets_no_guess(typed):
    assert suggestion(typed, CHOICES) == ""
