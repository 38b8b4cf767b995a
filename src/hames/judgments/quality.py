"""How good a seat's probabilities are, against true labels."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import NormalDist, fmean

from msgspec import Struct

from hames.judgments.answers import LEAST_PROBABILITY, confidence, likeliest, tempered
from hames.judgments.questions import Question

BINS = 10
THRESHOLDS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
COLDEST, HOTTEST, HALVINGS = 0.05, 20, 16

Case = tuple[Sequence[float], int]  # the probabilities, and the true option's place


class Coverage(Struct, frozen=True):
    confidence: float  # at least this
    coverage: float  # the share of all rows that have it
    accuracy: float | None  # on those


class Calibration(Struct, frozen=True):
    temperature: float
    error: float  # the expected calibration error of the top probability, in ten equal bins
    log_loss: float
    thresholds: list[Coverage]


def right_answers(cases: Sequence[Case]) -> int:
    return sum(likeliest(probabilities) == truth for probabilities, truth in cases)


def interval(right: int, rows: int) -> tuple[float, float]:
    """At 95%."""
    return wilson_bounds(right / rows, rows, NormalDist().inv_cdf(0.975))


def wilson_bounds(share: float, trials: float, z: float) -> tuple[float, float]:
    pull = z * z / trials
    centre, half = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull * pull / 4)
    low, high = (centre - half) / (1 + pull), (centre + half) / (1 + pull)
    return low if share > 0 else 0.0, high if share < 1 else 1.0  # rounding could put the share outside them


def calibration(question: Question, cases: Sequence[Case], rows: int, temperature: float) -> Calibration:
    """`rows` includes those that got no answer."""
    gaps: dict[int, float] = defaultdict(float)
    losses, sureness = [], []
    for raw, truth in cases:
        probabilities = raw if temperature == 1 else tempered(raw, temperature)
        top, is_right = max(probabilities), likeliest(raw) == truth
        gaps[min(BINS - 1, int(top * BINS))] += top - is_right
        losses.append(-math.log(max(probabilities[truth], LEAST_PROBABILITY)))
        sureness.append((confidence(question, probabilities), is_right))
    thresholds = []
    for least in THRESHOLDS:
        kept = [is_right for sure, is_right in sureness if sure >= least]
        thresholds.append(Coverage(least, len(kept) / rows, fmean(kept) if kept else None))
    return Calibration(temperature, sum(map(abs, gaps.values())) / len(cases), fmean(losses), thresholds)


def best_temperature(cases: Sequence[Case]) -> float:
    """The one with the least log loss. The loss is convex in its inverse, so the slope's sign shows the way."""
    logs = [[math.log(max(one, LEAST_PROBABILITY)) for one in probabilities] for probabilities, _ in cases]
    low, high = float(COLDEST), float(HOTTEST)
    for _ in range(HALVINGS):
        middle, slope = math.sqrt(low * high), 0.0
        for (probabilities, truth), row in zip(cases, logs, strict=True):
            slope += sum(one * log for one, log in zip(tempered(probabilities, middle), row, strict=True)) - row[truth]
        low, high = (middle, high) if slope > 0 else (low, middle)
    return round(math.sqrt(low * high), 2)
