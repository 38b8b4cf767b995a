"""Routing policies, replayed from the records. The next seat is assumed to start afresh."""

import numpy as np

from hames.bench.analysis.costs import cost
from hames.bench.analysis.grid import Grid, completed, score, table
from hames.bench.analysis.intervals import paired, rate, unknown
from hames.bench.analysis.report import Policy
from hames.bench.records import Cell, Record


def policies(grid: Grid) -> list[Policy]:
    found = []
    for harness in grid.harnesses:
        tiers = grid.tiers_of(harness)
        routes = {f"always {tier}": [tier] for tier in tiers}
        if len(tiers) > 1:
            routes["escalate up the ladder"] = tiers
        if len(tiers) > 2:
            routes["cheapest, then strongest"] = [tiers[0], tiers[-1]]
        found += [_replay(grid, harness, name, seats, tiers[-1]) for name, seats in routes.items()]
    return found


def _replay(grid: Grid, harness: str, name: str, seats: list[str], strongest: str) -> Policy:
    by_scenario = zip(*(grid.cells[Cell(harness, seat)] for seat in seats), strict=True)
    tasks = [[_tried(rungs) for rungs in zip(*rows, strict=True)] for rows in by_scenario]
    last = [[tried[-1] for tried in row] for row in tasks]
    scores, done = table(last, score).mean(axis=1), table(last, completed)
    difference = paired(scores - grid.scores[Cell(harness, strongest)].mean(axis=1)).estimate
    return Policy(
        harness=harness,
        name=name,
        seats=seats,
        derived=len(seats) > 1,
        score=rate(scores),
        completed=rate(done.mean(axis=1)),
        escalated=float(np.mean([len(tried) > 1 for row in tasks for tried in row])),
        cost=cost(grid, [[record for tried in row for record in tried] for row in tasks], done.sum(axis=1)),
        versus_strongest=unknown("this is the strongest tier") if seats == [strongest] else difference,
    )


def _tried(rungs: tuple[Record, ...]) -> tuple[Record, ...]:
    """A harness sees how its turns ended, and never the grade."""
    for place, record in enumerate(rungs):
        if all(turn.state != "stalled" for turn in record.turns):
            return rungs[: place + 1]
    return rungs
