import pytest

from hames.core.text import clip, printable, suggestion

CHOICES = ["run", "undo", "prefix", "schedule", "completion", "budget.day_usd"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("é\t😀\r\n", "é\t😀\n"),
        ("\x1b[2J\x1b[31mred", "red"),
        ("\x1b]0;title\x07a\x1b]52;c;eA==\x1b\\", "a"),
        ("\x1b\x1b[0m[2J", "\ufffd[2J"),
        ("a\rb\x08\x9b\u202e\udce9", "a\ufffdb" + "\ufffd" * 4),
    ],
)
def test_printable_text_cannot_drive_a_terminal(text, shown):
    assert printable(text) == shown


def test_clip_keeps_both_ends_and_counts_the_rest():
    assert (clip("abcd", 4), clip("abcdefg", 4)) == ("abcd", "ab\n[… 3 characters cut …]\nfg")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("rnu", "run"), ("Shedule", "schedule"), ("ndo", "undo"), ("com", "completion"), ("day_usd", "budget.day_usd")],
)
def test_a_slip_or_a_part_gets_the_nearest_choice(typed, meant):
    assert suggestion(typed, CHOICES) == f" Did you mean '{meant}'?"


@pytest.mark.parametrize("typed", ["fix", "help", "redo", "status", ""])
def test_another_word_gets_no_guess(typed):
    assert suggestion(typed, CHOICES) == ""
