"""Seats against true labels. Every seat gets the same rows, and none that any of them was trained on."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from hames.core.errors import UsageError
from hames.judgments.answers import UnansweredError
from hames.judgments.in_order import in_order
from hames.judgments.labelled import Labelled, at_most
from hames.judgments.line import Judged, Line
from hames.judgments.quality import Calibration, Case, best_temperature, calibration, interval, right_answers
from hames.judgments.questions import Question
from hames.runner.judging.court import Court

LEAST_FITTED, MOST_FITTED = 20, 1000


class SeatQuality(Struct, frozen=True, kw_only=True):
    seat: str
    accuracy: float  # a row with no answer counts as wrong
    interval: tuple[float, float]
    unanswered: int
    outside: float | None
    usd_per_1000: float | None
    seconds_per_item: float | None
    as_it_is: Calibration | None
    tempered: Calibration | None


class Quality(Struct, frozen=True, kw_only=True):
    question: str
    rows: int  # those that the figures are of
    fitted_rows: int
    trained_rows: int  # left out
    majority: str
    majority_accuracy: float
    seats: list[SeatQuality]
    target: float | None
    cheapest: str | None  # of the seats that meet it


def try_seats(
    court: Court,
    seats: Sequence[str],
    name: str,
    question: Question,
    rows: Iterable[Labelled],
    sample: int | None,
    target: float | None,
    progress: Callable[[str, int, int], None],
) -> Quality:
    lines = [court.open(seat, {name: question}) for seat in seats]
    trained = {mark for classifier in court.classifiers for mark in classifier.trained_on}
    left_out = 0

    def is_unseen(row: Labelled) -> bool:
        nonlocal left_out
        if row.mark in trained:
            left_out += 1
        return row.mark not in trained

    unseen = filter(is_unseen, rows)
    chosen = heapq.nsmallest(sample, unseen, key=lambda row: row.mark) if sample else at_most(unseen, "Use --sample.")
    fitting, reported = _split(chosen)
    if not reported:
        why = "A classifier was trained on them all. Train it with --hold-out." if left_out else "Check --truth."
        raise UsageError("bad_input", f"There is no labelled row to measure on. {why}")
    for classifier in court.classifiers:
        classifier.require_same_columns(chosen)
    results = []
    for line in lines:
        judged = _judge_all(court, line, {name: question}, [*fitting, *reported], progress)
        fitted = _cases(judged[: len(fitting)], fitting)
        results.append(_quality(line.seat.name, question, fitted, judged[len(fitting) :], reported))
    majority, times = Counter(row.truth for row in reported).most_common(1)[0]
    meeting = [one for one in results if target is not None and one.accuracy >= target]
    return Quality(
        question=name,
        rows=len(reported),
        fitted_rows=len(fitting),
        trained_rows=left_out,
        majority=list(question.menu)[majority],
        majority_accuracy=times / len(reported),
        seats=results,
        target=target,
        cheapest=min(meeting, key=_expense).seat if meeting else None,
    )


def _split(rows: list[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """About a third is for fitting the temperature, unless that is too few to be of use."""
    marks = set(heapq.nsmallest(MOST_FITTED, {row.mark for row in rows if row.mark % 3 == 0}))
    marks = marks if len(marks) >= LEAST_FITTED else set()
    return [row for row in rows if row.mark in marks], [row for row in rows if row.mark not in marks]


def _judge_all(
    court: Court,
    line: Line,
    asked: dict[str, Question],
    rows: list[Labelled],
    progress: Callable[[str, int, int], None],
) -> list[Judged | None]:
    def judge(row: Labelled) -> Judged | None:
        try:
            return line.judge(row.state, asked)
        except UnansweredError:
            return None

    found = []
    for one in in_order(judge, rows, line.concurrency, court.deadline.stop):
        found.append(one)
        progress(line.seat.name, len(found), len(rows))
    return found


def _cases(judged: Sequence[Judged | None], rows: Sequence[Labelled]) -> list[Case]:
    pairs = zip(judged, rows, strict=True)
    return [(reading.probabilities, row.truth) for one, row in pairs if one for reading in one.readings.values()]


def _quality(
    seat: str, question: Question, fitted: list[Case], judged: Sequence[Judged | None], rows: list[Labelled]
) -> SeatQuality:
    cases, answered = _cases(judged, rows), [one for one in judged if one]
    right, can_fit = right_answers(cases), bool(cases) and len(fitted) >= LEAST_FITTED
    cost = _mean([one.cost_usd for one in answered])
    return SeatQuality(
        seat=seat,
        accuracy=right / len(rows),
        interval=interval(right, len(rows)),
        unanswered=len(rows) - len(cases),
        outside=_mean([reading.outside for one in answered for reading in one.readings.values()]),
        usd_per_1000=None if cost is None else round(cost * 1000, 9),
        seconds_per_item=_mean([one.seconds for one in answered]),
        as_it_is=calibration(question, cases, len(rows), question.temperatures.get(seat, 1)) if cases else None,
        tempered=calibration(question, cases, len(rows), best_temperature(fitted)) if can_fit else None,
    )


def _mean(values: Sequence[float | None]) -> float | None:
    """Unknown if any is."""
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known and len(known) == len(values) else None


def _expense(one: SeatQuality) -> tuple[float, float]:
    """Of two that cost the same, the quicker. An unknown price comes last."""
    return math.inf if one.usd_per_1000 is None else one.usd_per_1000, one.seconds_per_item or 0
