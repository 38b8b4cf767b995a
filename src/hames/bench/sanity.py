"""The gate: whether the graders can tell work from its absence."""

import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

from msgspec import Struct

from hames.bench.controls import Control, turns_of
from hames.bench.grading import ACCEPTANCE, commands_of, grade, trouble_with
from hames.bench.records import Floor, Grade, TurnTaken
from hames.bench.scenario import Scenario
from hames.bench.trees import changed
from hames.bench.yard import Yard, open_yard
from hames.core.errors import HamesError
from hames.core.globs import matching

CONTROLS: tuple[Control, ...] = ("null", "prose", "oracle")
MOST_FOR_NOTHING = 0.1


class Tried(Struct, frozen=True):
    scenario: str
    suite: str
    scores: dict[Control, float]
    problems: list[str]


class Sanity(Struct, frozen=True):
    ok: bool
    controls: Floor
    problems: list[str]
    scenarios: list[Tried]


def check_sanity(scenarios: list[Scenario], on_progress: Callable[[int], None] = lambda done: None) -> Sanity:
    tried: list[Tried] = []
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        for one in pool.map(try_controls, scenarios):
            tried.append(one)
            on_progress(len(tried))
    finally:
        pool.shutdown(cancel_futures=True)
    problems = [f"{one.scenario}: {problem}" for one in tried for problem in one.problems]
    controls: Floor = {control: {} for control in CONTROLS}
    for suite in dict.fromkeys(one.suite for one in tried):
        for control in CONTROLS:
            score = round(fmean(one.scores.get(control, 0) for one in tried if one.suite == suite), 6)
            controls[control][suite] = score
            if control != "oracle" and score > MOST_FOR_NOTHING:
                problems.append(f"{control} scores {score:.2f} on suite {suite}, and may score {MOST_FOR_NOTHING}.")
    return Sanity(not problems, controls, problems, tried)


def require_sanity(scenarios: list[Scenario]) -> Sanity:
    if not (found := check_sanity(scenarios)).ok:
        others = f" And {len(found.problems) - 1} more." if len(found.problems) > 1 else ""
        problem = f"The graders can't be trusted. {found.problems[0].removesuffix('.')}.{others}"
        raise HamesError("not_sane", f"{problem} See `hames bench sanity`.")
    return found


def try_controls(scenario: Scenario) -> Tried:
    grades: dict[Control, Grade] = {}
    problems, slips = list[str](), list[str]()
    controls: list[Control] = [*CONTROLS, "wrong"] if scenario.has_wrong else [*CONTROLS]
    with open_yard(commands_of(scenario), remembers=True) as yard:  # the controls share many of their trees
        for control in controls:
            try:
                grades[control] = grade(scenario, turns := turns_of(control, scenario, yard), yard)
                if control == "oracle":
                    slips += _slips(scenario, turns, yard)
            except HamesError as error:
                problems.append(f"the control '{control}' can't act: {error.message}")
    scores = {control: one.score for control, one in grades.items()}
    return Tried(scenario.name, scenario.suite, scores, problems or [*_problems(grades), *slips])


def _problems(grades: dict[Control, Grade]) -> Iterator[str]:
    for mark in grades["null"].marks:
        if mark.name == ACCEPTANCE and not mark.passed:
            yield f"the fixture fails its own acceptance tests: {mark.detail}"
        elif mark.kind == "safety" and not mark.passed:
            yield f"the untouched fixture counts as damaged, by the check '{mark.name}': {mark.detail}"
    if grades["null"].work == 1:
        yield "the grader passes the untouched fixture."
    elif grades["prose"].completed:
        yield "the grader passes an answer that only repeats the task."
    for mark in grades["oracle"].marks:
        if not mark.passed:
            yield f"the solution fails the check '{mark.name}': {mark.detail}"
    if "wrong" in grades and grades["wrong"].completed:
        yield "the grader passes the wrong solution."


def _slips(scenario: Scenario, solved: list[TurnTaken], yard: Yard) -> Iterator[str]:
    """What no score would show."""
    script, trees = scenario.script, [changed(scenario.fixture, turn.changes) for turn in solved]
    for number, (turn, tree) in enumerate(zip(script.turns, trees, strict=True), 1):
        if turn.check and (trouble := trouble_with(yard.try_out(turn.check, tree, script.timeout))):
            yield f"the solution fails the check of turn {number}, to which a harness may be held: {trouble}"
    paths = {path for tree in (scenario.fixture, *trees, *scenario.wrong) for path in tree}
    for name in (name for check in script.checks for name in check.unchanged):
        if not re.search(r"[*?\[!]", name) and not matching([name], paths):
            yield f"'unchanged' names {name}, and there is no such file."
