"""Grades stored sessions again, with the graders as they are now."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hames.bench.catalogue import scenarios_for
from hames.bench.failures import failure_of
from hames.bench.grading import commands_of, grade
from hames.bench.plan import read_plan
from hames.bench.records import Record, Results
from hames.bench.sanity import require_sanity
from hames.bench.scenario import Scenario
from hames.bench.store import Store
from hames.bench.yard import open_yard
from hames.core.errors import HamesError


class Change(Struct, frozen=True):
    cell: str
    scenario: str
    repetition: int
    before: float
    after: float


class Regraded(Struct, frozen=True):
    sessions: int
    changes: list[Change]


def regrade(
    scenarios: list[Scenario],
    store: Store,
    only_outdated: bool = False,
    on_progress: Callable[[int], None] = lambda done: None,
) -> Regraded:
    """Only findings are graded again. Each cell's file is replaced whole."""
    study, by_name = store.study(), {scenario.name: scenario for scenario in scenarios}
    graders = {name: scenario.grader_hash for name, scenario in by_name.items()}

    def is_due(record: Record) -> bool:
        return not (only_outdated and record.grade and record.grade.grader == graders[record.scenario])

    def again(record: Record) -> Record:
        if not is_due(record):
            return record
        with open_yard(commands_of(scenario := by_name[record.scenario])) as yard:
            graded = grade(scenario, record.turns, yard)
        return replace(record, grade=graded, failure=failure_of(scenario, record.turns, graded))

    store.audit(study)
    paths = [path for cell in study.cells if any(map(is_due, store.read(path := store.path("main", cell))))]
    if paths:
        store.save(replace(study, floor=require_sanity(scenarios).controls))
    sessions, changes = 0, []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for path in paths:
            old = store.read(path)
            store.rewrite(path, new := list(pool.map(again, old)))
            on_progress(sessions := sessions + sum(map(is_due, old)))
            changes += [
                Change(str(one.cell), one.scenario, one.repetition, one.grade.score, other.grade.score)
                for one, other in zip(old, new, strict=True)
                if one.grade and other.grade and one.grade.score != other.grade.score
            ]
    return Regraded(sessions, changes)


def outdated_graders(plan: Path, results: Results) -> list[str]:
    """A report needs no scenario, so one that can't be read is passed over."""
    try:
        graders = {one.name: one.grader_hash for one in scenarios_for(read_plan(plan).scenarios, plan.parent)}
    except HamesError:
        return []
    used = {(one.scenario, one.grade.grader) for records in results.cells.values() for one in records if one.grade}
    return sorted({name for name, grader in used if graders.get(name, grader) != grader})
