import pytest

from hames.core.text import clip, last_lines, printable, suggestion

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


@pytest.mark.parametrize(
    ("output", "quoted"),
    [
        ("", ""),
        ("See /lib/coding-agent/docs/models.md\nNo API key found.\n\nUse /login.\n", "No API key found. Use /login."),
        (
            "SyntaxError: no export\n" + "    at run (node:job:2:1)\n" * 9 + "\nNode.js v20",
            "SyntaxError: no export Node.js v20",
        ),
        ('Traceback:\n  File "a.py", line 1, in f\n    g()\n    ^^^\nKeyError: 1', "Traceback: KeyError: 1"),
        ("Error: no module" + " anywhere" * 9 + "\nNode.js v20", "Error: no module anywhere… Node.js v20"),
        ("x" * 99, "x" * 39 + "…"),
        ("\x1b[31mred\x1b[0m\r\n", "red"),
    ],
)
def test_the_end_of_an_output_is_whole_lines_without_stack_frames(output, quoted):
    assert last_lines(output, 40) == quoted
