"""Figures as text, the same on the page and in the terminal. Scores are shown as points, from 0 to 100."""

import math
from collections.abc import Callable

from hames.bench.analysis.report import Estimate, ExchangeRate, Report

NOTHING = "\N{EN DASH}"
ANSWERS = {
    "better model": "The next dollar belongs in a better model.",
    "better harness": "The next dollar belongs in a better harness.",
    "undetermined": "The answer is undetermined.",
}


def points(value: float | None) -> str:
    return NOTHING if value is None else f"{100 * value:z.1f}"


def signed(value: float | None) -> str:
    return NOTHING if value is None else f"{100 * value:+z.1f}"


def percent(value: float | None) -> str:
    """Only none is 0%, and only all is 100%."""
    if value is None:
        return NOTHING
    return "<1%" if 1e-9 < value <= 0.005 else ">99%" if 0.995 <= value < 1 - 1e-9 else f"{value:z.0%}"


def number(value: float | None) -> str:
    return NOTHING if value is None else f"{value:z,.2f}"


def fine(value: float | None) -> str:
    return NOTHING if value is None else f"{value:z,.3f}"


def whole(value: float | None) -> str:
    return "unknown" if value is None else f"{value:,.0f}"


def dollars(value: float | None) -> str:
    """To three significant digits, since a task can cost a thousandth of a cent."""
    if value is None:
        return "unknown"
    return f"${value:,.{max(2, 2 - math.floor(math.log10(value)))}f}" if value > 0 else "$0"


def p_value(value: float | None) -> str:
    return NOTHING if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"


def interval(figure: Estimate, show: Callable[[float | None], str]) -> str:
    if figure.low is None:
        return "" if figure.high is None else f"at most {show(figure.high)}"
    return f"at least {show(figure.low)}" if figure.high is None else f"{show(figure.low)} to {show(figure.high)}"


def with_interval(figure: Estimate, show: Callable[[float | None], str], unit: str = "") -> str:
    if figure.value is None:
        return "undetermined"
    return f"{show(figure.value)}{unit} ({interval(figure, show) or 'no interval'})"


def exchange_rate(rate: ExchangeRate) -> str:
    if rate.tiers.value is None and rate.tiers.high is not None:
        return f"undetermined, and at most {number(rate.tiers.high)} tiers"
    return with_interval(rate.tiers, number, " tiers")


def answer(report: Report) -> str:
    return ANSWERS[report.recommendation.advice]


def floor(scores: dict[str, float]) -> str:
    return ", ".join(f"{control} {points(score)}" for control, score in scores.items()) or "not measured"


def sentence(text: str | None) -> str:
    return f"{text[0].upper()}{text[1:].removesuffix('.')}." if text else ""
