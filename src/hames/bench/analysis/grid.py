"""A study's records, laid out for arithmetic."""

from collections.abc import Callable, Sequence

import numpy as np

from hames.bench.analysis.intervals import Array
from hames.bench.analysis.report import Crossed
from hames.bench.records import Cell, Grade, Record, Results

Sessions = list[list[Record]]  # by scenario and repetition


class Grid:
    """The finished cells, on one suite or on all."""

    def __init__(self, results: Results, suite: str | None = None) -> None:
        self.results, self.study, self.suite = results, results.study, suite
        self.harnesses = list(self.study.design.harnesses)
        self.tiers = {tier.name: tier for tier in self.study.tiers}
        self.scenarios = [one.name for one in self.study.scenarios if suite in (None, one.suite)]
        self.cells = {cell: self._sessions(results.cells[cell]) for cell in self.study.cells if cell in results.cells}
        self.scores = {cell: table(sessions, score) for cell, sessions in self.cells.items()}
        self.crossed = self._largest_rectangle()
        self.places = [list(self.tiers).index(tier) for tier in self.crossed.tiers]

    def block(self, harnesses: Sequence[str], tiers: Sequence[str]) -> Array:
        """Scores by harness, tier, scenario and repetition."""
        return np.array([[self.scores[Cell(harness, tier)] for tier in tiers] for harness in harnesses])

    @property
    def rectangle(self) -> Array:
        return self.block(self.crossed.harnesses, self.crossed.tiers)

    def harnesses_on(self, *tiers: str, arm: str = "") -> list[str]:
        return [one for one in self.harnesses if all(Cell(one, tier, arm) in self.cells for tier in tiers)]

    def tiers_of(self, *harnesses: str) -> list[str]:
        return [tier for tier in self.tiers if all(Cell(one, tier) in self.cells for one in harnesses)]

    def _sessions(self, records: list[Record]) -> Sessions:
        by_scenario: dict[str, list[Record]] = {}
        for record in sorted(records, key=lambda record: record.repetition):
            by_scenario.setdefault(record.scenario, []).append(record)
        return [by_scenario[name] for name in self.scenarios]

    def _largest_rectangle(self) -> Crossed:
        ladder = list(self.tiers)
        shared: set[frozenset[str]] = set()
        for harness in self.harnesses:
            own = frozenset(self.tiers_of(harness))
            shared |= {own, *(own & other for other in shared)}

        def merit(tiers: frozenset[str]) -> tuple[bool, int, int, list[int]]:
            a, b = len(self.harnesses_on(*tiers)), len(tiers)
            return min(a, b) > 1, a * b, b, sorted(map(ladder.index, tiers), reverse=True)

        tiers = sorted(max(shared, key=merit), key=ladder.index)
        harnesses = self.harnesses_on(*tiers) if tiers else []
        main = [cell for cell in self.cells if not cell.arm]
        return Crossed(harnesses, tiers, [str(c) for c in main if c.harness not in harnesses or c.tier not in tiers])


def table(sessions: Sessions, read: Callable[[Record], float]) -> Array:
    return np.array([[read(record) for record in row] for row in sessions], dtype=float)


def grade_of(record: Record) -> Grade:
    assert record.grade  # the store refuses a record without one
    return record.grade


def score(record: Record) -> float:
    return grade_of(record).score


def completed(record: Record) -> bool:
    return grade_of(record).completed
