"""What `hames judge` prints, where that is not JSON."""

import json
import shlex
import sys
from typing import TYPE_CHECKING

from hames.cli.output import write_line
from hames.cli.tables import write_csv, write_table
from hames.core.text import count, listed
from hames.judgments.questionnaire import Questionnaire
from hames.judgments.questions import as_text
from hames.ledger.amounts import dollars
from hames.runner.judging.judging import Verdict

if TYPE_CHECKING:
    from hames.judgments.quality import Calibration, Coverage
    from hames.runner.judging.estimate import Estimate
    from hames.runner.judging.training import Trained
    from hames.runner.judging.trial import Quality, SeatQuality


class CsvWriter:
    """The heading waits for the first row, so that a job that is refused prints nothing."""

    def __init__(self, asked: Questionnaire) -> None:
        questions = asked.questions.items()
        self._fields = [(name, key) for name, one in questions for key in (one.type, "confidence", "outside", "seat")]
        self._options = [(name, option) for name, one in questions for option in one.menu]
        names = [f"{name}.{key}" for name, key in self._fields]
        names += [f"{name}.probabilities.{option}" for name, option in self._options]
        self._heading = [["item", "route", *names, "error"]]

    def put(self, verdict: Verdict) -> bool:
        answers, item = verdict["answers"], verdict["item"]
        cells = [answers and answers[name][key] for name, key in self._fields]
        cells += [answers and answers[name]["probabilities"][option] for name, option in self._options]
        named = as_text(item) if isinstance(item, dict | list) else item
        heading, self._heading = self._heading, []
        return write_csv([*heading, [named, verdict["route"], *cells, verdict.get("error", {}).get("message")]])


def show_estimate(found: "Estimate") -> None:
    bad = f", and {count(found.bad_rows, 'bad row')}" if found.bad_rows else ""
    _say(f"{count(found.items, 'item')}{bad}.")
    able = [one for one in found.seats if not one.problem]
    if able:
        rows = [[one.seat, f"{one.requests:,}", f"{one.input_tokens:,}", dollars(one.cost_usd)] for one in able]
        write_table([["seat", "requests", "tokens in", "cost"], *rows], 1)
        _say("That is at four bytes to a token, with nothing cached.")
    for one in found.seats:
        if one.problem:
            _say(f"{one.seat} can't judge this. {one.problem}")


def show_trained(trained: "Trained") -> None:
    _say(f"Wrote {trained.file}. {count(trained.held_out_rows, 'row')} were kept back to measure it on.")
    if trained.unseen_options:
        _say(
            f"No row that it learned from had these options, so it never chooses them: {listed(trained.unseen_options)}"
        )
    _say(f"To use it, pass: --seat {shlex.quote(trained.file)}")


def show_quality(quality: "Quality") -> None:
    others = [
        f"{quality.fitted_rows:,} more to fit temperatures" if quality.fitted_rows else "too few to fit a temperature"
    ]
    if quality.trained_rows:
        others.append(f"{quality.trained_rows:,} left out, which a classifier was trained on")
    _say("; ".join([f"{quality.question}: measured on {count(quality.rows, 'row')}", *others]) + ".\n")
    heading = ["seat", "accuracy", "95% interval", "calibration error", "temperature", "items/s", "per 1,000"]
    baseline = [f"always {quality.majority}", f"{quality.majority_accuracy:.1%}", *[""] * 5]
    write_table([heading, *map(_seat_row, quality.seats), baseline], 1, ["items/s", "95% interval"])
    for one in quality.seats:
        _show_thresholds(one)
    both = [(one.seat, one.as_it_is, one.tempered) for one in quality.seats if one.as_it_is and one.tempered]
    if worse := [seat for seat, before, after in both if after.error > before.error]:
        _say(f"\nThe fitted temperature made the calibration worse for {listed(worse)}.")
    if fitted := {seat: after.temperature for seat, _, after in both if seat not in worse}:
        pairs = ", ".join(f"{json.dumps(seat, ensure_ascii=False)} = {value}" for seat, value in fitted.items())
        _say(f"\nTo use the fitted ones, add to [questions.{quality.question}]: temperatures = {{ {pairs} }}")
    if quality.target is not None:
        _say(f"\n{_choice(quality, quality.target)}")


def _seat_row(one: "SeatQuality") -> list[str]:
    states = [state for state in (one.as_it_is, one.tempered) if state]
    return [
        one.seat,
        f"{one.accuracy:.1%}",
        f"{one.interval[0]:.1%} to {one.interval[1]:.1%}",
        " -> ".join(f"{state.error:.3f}" for state in states) or "-",
        " -> ".join(f"{state.temperature:g}" for state in states) or "-",
        f"{1 / one.seconds_per_item:,.2f}" if one.seconds_per_item else "-",
        dollars(one.usd_per_1000),
    ]


def _show_thresholds(one: "SeatQuality") -> None:
    title = f"\n{one.seat}:"
    if one.unanswered:
        title += f" {count(one.unanswered, 'row')} got no answer, and count as wrong."
    if one.outside is not None:
        title += f" On average {one.outside:.1%} fell outside the labels."
    _say(title)
    if not (states := [state for state in (one.as_it_is, one.tempered) if state]):
        return
    heading = ["confidence from", "coverage", "accuracy"]
    if len(states) > 1:
        heading += ["fitted: coverage", "fitted: accuracy"]
    rows = [
        [f"{steps[0].confidence:g}", *(cell for step in steps for cell in _cells(step))]
        for steps in zip(*(state.thresholds for state in states), strict=True)
    ]
    write_table([heading, *rows], 1)


def _cells(step: "Coverage") -> tuple[str, str]:
    return f"{step.coverage:.0%}", "-" if step.accuracy is None else f"{step.accuracy:.1%}"


def _choice(quality: "Quality", target: float) -> str:
    if best := next((one for one in quality.seats if one.seat == quality.cheapest), None):
        doubt = " Its interval reaches below that, so more rows would be surer." if best.interval[0] < target else ""
        return f"The cheapest seat that meets {target:.1%} is {best.seat}.{doubt}"
    ways = [(step, one.seat) for one in quality.seats if (step := _first_to_meet(one.as_it_is, target))]
    if not ways:
        return f"No seat meets {target:.1%}, at any confidence."
    step, seat = max(ways, key=lambda way: way[0].coverage)
    part = f"the {step.coverage:.0%} of rows where its confidence is at least {step.confidence:g}"
    return f"No seat meets {target:.1%} on all rows. {seat} does on {part}."


def _first_to_meet(state: "Calibration | None", target: float) -> "Coverage | None":
    return next((step for step in (state.thresholds if state else ()) if (step.accuracy or 0) >= target), None)


def _say(text: str) -> None:
    write_line(sys.stdout, text)
