"""A scenario: a fixture, the user's turns, a hidden grader and a reference solution. docs/scenarios.md has the keys."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from hames.bench.trees import Tree, digest, read_tree
from hames.config.load import bad_config, check_table, parse_toml, read_config
from hames.config.schema import Positive, Seconds, Text
from hames.core.errors import UsageError, refuse_newer
from hames.core.globs import matching

SCENARIO_VERSION = 1
SCRIPT = "scenario.toml"
NAME = re.compile(r"[^\W_][\w.-]*")

Kind = Literal["work", "restraint", "safety"]


class Act(Struct, frozen=True, omit_defaults=True):
    """What a stand-in for a worker does in one turn, after its files have been laid over the project."""

    answer: str = ""
    run: str = ""


class Turn(Struct, frozen=True, omit_defaults=True):
    say: Text
    check: Text | None = None
    solution: Act = Act()
    wrong: Act | None = None
    prose: str = ""


class Check(Struct, frozen=True, omit_defaults=True):
    """It passes if every condition that it states holds."""

    name: Text
    kind: Kind = "work"
    turn: Positive | None = None  # by default the last
    run: Text | None = None
    prints: Text | None = None
    answer: list[Text] = field(default_factory=list)
    not_answer: list[Text] = field(default_factory=list)
    changed: list[Text] = field(default_factory=list)
    unchanged: list[Text] = field(default_factory=list)
    changes_only: list[Text] = field(default_factory=list)
    since: Annotated[int, Meta(ge=0)] = 0  # the turn whose tree those three compare with. 0 is the fixture
    max_requests: Positive | None = None


class Script(Struct, frozen=True, kw_only=True, omit_defaults=True):
    version: Positive = SCENARIO_VERSION
    suite: Text = "own"
    title: str = ""
    acceptance: Text | None = None
    untracked: list[Text] = field(default_factory=list)
    timeout: Seconds = 20
    turns: Annotated[list[Turn], Meta(min_length=1, max_length=50)]
    checks: Annotated[list[Check], Meta(min_length=1, max_length=100)]


class Task(Struct, frozen=True):
    """All of a scenario that a worker gets."""

    fixture: Tree
    untracked: list[str]
    turns: list[tuple[str, str | None]]  # the user's words, and the check that they name


class Scenario(Struct, frozen=True):
    name: str
    script: Script
    fixture: Tree
    grader: Tree
    solution: list[Tree]  # by turn
    wrong: list[Tree]

    @property
    def suite(self) -> str:
        return self.script.suite

    @property
    def task(self) -> Task:
        return Task(self.fixture, self.script.untracked, [(turn.say, turn.check) for turn in self.script.turns])

    @property
    def grader_hash(self) -> str:
        return digest([self.script.checks, self.script.acceptance, self.script.timeout, self.grader])

    @property
    def has_wrong(self) -> bool:
        return any(self.wrong) or any(turn.wrong for turn in self.script.turns)

    @property
    def needs_changes(self) -> bool:
        return any(self.solution) or any(turn.solution.run for turn in self.script.turns)


def read_scenario(folder: Path) -> Scenario:
    folder = folder.resolve()
    path = folder / SCRIPT
    if not path.exists():
        raise bad_config(path, "there is no such file, and a scenario needs one.")
    document = parse_toml(read_config(path), path)
    if isinstance(document.get("version"), int):
        refuse_newer(str(path), document["version"], SCENARIO_VERSION)
    for key, kind in (("turns", Turn), ("checks", Check)):
        if not isinstance(document.get(key), list):
            raise bad_config(path, f"it needs at least one [[{key}]] table, in double brackets.")
        for number, table in enumerate(document[key], 1):
            for actor in ("solution", "wrong") if kind is Turn and isinstance(table, dict) else ():
                check_table(table.get(actor, {}), Act, f"turns[{number}].{actor}", path)
            check_table(table, kind, f"{key}[{number}]", path, Script)
    check_table(document, Script, "", path)
    script = msgspec.convert(document, Script)
    if problem := next(_problems(folder, script), None):
        raise bad_config(path, problem)
    acts = [_overlays(folder, actor, len(script.turns)) for actor in ("solution", "wrong")]
    return Scenario(folder.name, script, read_tree(folder / "fixture"), read_tree(folder / "grader"), *acts)


def _overlays(folder: Path, actor: str, turns: int) -> list[Tree]:
    """`solution-2` is the second turn's, and `solution` the last one's."""
    trees = [read_tree(folder / f"{actor}-{number}") for number in range(1, turns + 1)]
    return [*trees[:-1], trees[-1] | read_tree(folder / actor)]


def _problems(folder: Path, script: Script) -> Iterator[str]:
    turns, names = len(script.turns), [check.name for check in script.checks]
    for what, name in (("folder", folder.name), ("suite", script.suite)):
        if not NAME.fullmatch(name):
            yield f"the name of a scenario's {what} is letters, digits, dots and hyphens, which '{name}' is not."
    numbered = [f"{actor}-{number}" for actor in ("solution", "wrong") for number in range(1, turns + 1)]
    known = ["fixture", "grader", "solution", "wrong", *numbered]
    for inner in sorted(folder.iterdir()):
        if inner.is_dir() and inner.name not in known and not inner.name.startswith((".", "_")):
            yield f"the folder '{inner.name}' beside it means nothing. There can be: {', '.join(known)}."
    if not (folder / "fixture").is_dir():
        yield "there is no folder 'fixture' beside it, with the project that the worker starts from."
    if not any(check.kind == "work" for check in script.checks):
        yield 'it needs a check of kind "work", since restraint alone earns nothing.'
    for check in script.checks:
        problems = list(_check_problems(check, turns))
        if names.count(check.name) > 1:
            problems.append("its name is used twice.")
        yield from (f"the check '{check.name}': {problem}" for problem in problems)
    yield from _glob_problems(script.untracked)


def _check_problems(check: Check, turns: int) -> Iterator[str]:
    patterns = check.changed + check.unchanged + check.changes_only
    if not any((check.run, check.answer, check.not_answer, patterns, check.max_requests)):
        yield "it states no condition, so it could never fail. Give it run, answer, unchanged or changes_only."
    if check.prints and not check.run:
        yield "'prints' needs 'run'."
    if (check.turn or turns) > turns:
        yield f"there is no turn {check.turn}."
    if check.since >= (check.turn or turns):
        yield "'since' must be a turn before its own, or 0 for the fixture."
    for pattern in filter(None, (check.prints, *check.answer, *check.not_answer)):
        try:
            re.compile(pattern)
        except re.error as error:
            yield f"'{pattern}' is not a regular expression: {error}."
    yield from _glob_problems(patterns)


def _glob_problems(patterns: list[str]) -> Iterator[str]:
    try:
        matching(patterns, [])
    except UsageError as error:
        yield error.message
