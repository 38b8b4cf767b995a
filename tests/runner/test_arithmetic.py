import pytest

from hames.runner.arithmetic import calculate


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("0.1 + 0.2", "0.3"),
        ("What is 2^10?", "1024"),
        ("(1 + 2) * -3 =", "-9"),
        ("100 * 10", "1000"),
        ("7 - 7", "0"),
        ("-7 // 2", "-4"),
        ("-7 % 3", "2"),
        ("1 / 0", "undefined"),
        ("9**9**9**9", "too large to work out"),
        ("2^200", "1.606938044258990275541962092341162602522e+60"),
        ("10^60 % 7", "1"),
        ("10^50 + 1 - 10^50", "1"),
        ("1/3*3", "1"),
        ("1/3*3 - 1", None),
        ("10^600 % 7", None),
        ("50% + 10", None),
        ("0.1^9999999", None),
    ],
)
def test_answers(text, answer):
    assert calculate(text) == answer


@pytest.mark.parametrize(
    "text", ["42", "-1", "1-3", "2026-01-02", "1/2/2026", "1.2.3", "1 2", "()", "...", "x + 1", ""]
)
def test_what_may_be_meant_otherwise_is_left_to_the_model(text):
    assert calculate(text) is None
