"""The conditions that each cell ran under, and what a reader should know before trusting the figures."""

from collections import Counter
from collections.abc import Iterator
from statistics import median_low
from typing import Any

from hames.bench.analysis.grid import Grid, grade_of
from hames.bench.analysis.report import CellConditions
from hames.bench.records import Cell, Conditions
from hames.bench.trees import digest
from hames.core.role import AGENT
from hames.core.text import count, listed

EQUAL_IN_A_TIER = {
    "context": "context window",
    "effort": "effort",
    "temperature": "temperature",
    "max_output": "output cap",
}
FEW_SCENARIOS = 11  # the fewest at which the intervals' coverage has been measured


def cell_conditions(grid: Grid, cell: Cell) -> CellConditions:
    seen = _seen(grid, cell)
    prefixes = [one.prefix_bytes for one in seen if one.prefix_bytes is not None]
    shared = {*Conditions.__struct_fields__} & {*CellConditions.__struct_fields__}
    fields: dict[str, Any] = {name: getattr(seen[0], name) for name in shared} | {
        "prefix_bytes": median_low(prefixes) if prefixes else None,
        "fast_path_answers": sum(one.fast_path_answers for one in seen),
        "first_started": min(record.started for record in grid.results.cells[cell]),
    }
    return CellConditions(
        harness=cell.harness, tier=cell.tier, arm=cell.arm or None, hames_version=seen[0].hames, **fields
    )


def caveats(grid: Grid) -> Iterator[str]:
    study, crossed = grid.study, grid.crossed
    if study.claims_hash != digest(study.claims):
        yield "The claims don't match the hash that was registered, so they can't count as made beforehand."
    ours = {
        "one of the harnesses": any(one.agent == AGENT for one in study.design.harnesses.values()),
        "the built-in scenarios": any(one.built_in for one in study.scenarios),
    }
    if any(ours.values()):
        yield f"The makers of hames wrote {' and '.join(what for what, so in ours.items() if so)}."
    if missing := [str(cell) for cell in grid.results.missing]:
        yield f"Missing: {listed(missing)}."
    if crossed.left_out:
        yield f"Effects, shares and the exchange rate need a full rectangle, and leave out {listed(crossed.left_out)}."
    if len(grid.scenarios) < FEW_SCENARIOS:
        yield f"With {count(len(grid.scenarios), 'scenario')}, intervals are rough, and only large effects can show."
    if not study.floor:
        yield "No floor was recorded, so it is unknown what doing nothing scores."
    yield from _unequal(grid)
    if again := [f"{cell} ({times})" for cell, times in Counter(grid.results.ran_short).items()]:
        yield f"Sessions that outran their allowance were run again, which may flatter these cells: {listed(again)}."
    if at_home := [str(cell) for cell in grid.cells if any(one.home_model for one in _seen(grid, cell))]:
        yield f"On its maker's own model, which may favour it: {listed(at_home)}."
    graders = {(one.scenario, grade_of(one).grader) for records in grid.results.cells.values() for one in records}
    if mixed := [name for name in grid.scenarios if sum(name == scenario for scenario, _ in graders) > 1]:
        yield f"More than one grader scored {listed(mixed)}. Run `hames bench regrade`."


def _unequal(grid: Grid) -> Iterator[str]:
    for tier, arm in dict.fromkeys((cell.tier, cell.arm) for cell in grid.cells):
        by_harness = {name: _seen(grid, Cell(name, tier, arm)) for name in grid.harnesses_on(tier, arm=arm)}
        for field, label in EQUAL_IN_A_TIER.items():
            pairs = dict.fromkeys((name, getattr(one, field)) for name, seen in by_harness.items() for one in seen)
            if len({value for _, value in pairs}) > 1:
                where = f"On {tier} with {arm}" if arm else f"On {tier}"
                yield f"{where}, the {label} was not the same for all: {_had(list(pairs))}."
    for one in grid.study.tiers:
        if any(seen.rates != one.rates for cell in grid.cells if cell.tier == one.name for seen in _seen(grid, cell)):
            yield f"On {one.name}, some sessions were billed at other rates than the stated ones, which all costs use."
    for harness in grid.harnesses:
        versions = {one.agent_version for cell in grid.cells if cell.harness == harness for one in _seen(grid, cell)}
        if len(versions) > 1:
            yield f"{harness} ran in several versions: {listed(sorted(one or 'unknown' for one in versions))}."


def _had(pairs: list[tuple[str, object]]) -> str:
    return listed([f"{harness} had {value}" for harness, value in pairs])


def _seen(grid: Grid, cell: Cell) -> list[Conditions]:
    records = sorted(grid.results.cells[cell], key=lambda record: record.started)
    return [record.conditions for record in records if record.conditions]
