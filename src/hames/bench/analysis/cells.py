"""Each cell's own figures."""

import math

import numpy as np

from hames.bench.analysis.costs import cost
from hames.bench.analysis.grid import Grid, completed, grade_of, table
from hames.bench.analysis.intervals import Array, rate, unknown
from hames.bench.analysis.report import CellFigures, Noise
from hames.bench.records import Cell, Record


def cell_figures(grid: Grid, cell: Cell) -> CellFigures:
    sessions, scores = grid.cells[cell], grid.scores[cell]
    done = table(sessions, completed)
    failures = [record.failure for row in sessions for record in row]
    restraint = table(sessions, _restraint).mean(axis=1)
    restraint = restraint[~np.isnan(restraint)]
    return CellFigures(
        harness=cell.harness,
        tier=cell.tier,
        arm=cell.arm or None,
        sessions=scores.size,
        score=rate(scores.mean(axis=1)),
        completed=rate(done.mean(axis=1)),
        damage=rate(table(sessions, lambda record: grade_of(record).damage).mean(axis=1)),
        restraint=rate(restraint) if len(restraint) else unknown("no scenario checks restraint"),
        pass_k=_pass_k(done),
        task_failures=failures.count("task"),
        protocol_failures=failures.count("protocol"),
        repetition_scores=scores.mean(axis=0).tolist(),
        scenario_scores=dict(zip(grid.scenarios, scores.tolist(), strict=True)),
        requests_per_session=float(table(sessions, lambda record: record.requests).mean()),
        seconds_per_session=float(table(sessions, lambda record: record.seconds).mean()),
        cost=cost(grid, sessions, done.sum(axis=1)),
    )


def noise(grid: Grid) -> Noise:
    main, r = [scores for cell, scores in grid.scores.items() if not cell.arm], grid.study.design.repetitions
    if not main or r < 2:
        return Noise(reason="it needs a finished cell with two repetitions")
    scores = np.array(main)
    done = (scores == 1).sum(axis=2)
    return Noise(
        score_gap=math.sqrt(2 * scores.mean(axis=1).var(axis=1, ddof=1).mean()),
        flip_rate=float((2 * done * (r - done)).mean()) / (r * (r - 1)),
    )


def _restraint(record: Record) -> float:
    restraint = grade_of(record).restraint
    return math.nan if restraint is None else restraint


def _pass_k(done: Array) -> list[float]:
    earlier = np.arange(done.shape[1])
    next_too = np.maximum(done.sum(axis=1, keepdims=True) - earlier, 0) / (done.shape[1] - earlier)
    return [float(chance) for chance in next_too.cumprod(axis=1).mean(axis=0)]
