"""The questions file: its questions, and its rules."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from hames.config.load import bad_config, check_table, parse_toml, read_config
from hames.config.schema import Positive, Table, Text
from hames.core.errors import UsageError, refuse_newer
from hames.core.text import one_line
from hames.judgments.questions import Question
from hames.judgments.rules import Rule, parse_condition

QUESTIONS_VERSION = 1
MOST_QUESTIONS = 100


class WrittenRule(Struct, frozen=True):
    route: Text
    when: str | list[str] = field(default_factory=list)


class Written(Struct, frozen=True):
    questions: dict[str, dict[str, Any]]
    rules: list[dict[str, Any]] = field(default_factory=list)
    version: Positive = QUESTIONS_VERSION


class Questionnaire(Struct, frozen=True):
    questions: dict[str, Question]
    rules: list[Rule] = field(default_factory=list)


def load(source: Path | Mapping[str, Any]) -> Questionnaire:
    """From a file, or from what such a file would parse to."""
    try:
        if not isinstance(source, Path):
            return _checked(dict(source), Path("The questions"))
        if not source.exists():
            raise bad_config(source, "there is no such file. The questions come first, and then the input.")
        return _checked(parse_toml(read_config(source), source), source)
    except UsageError as error:
        raise UsageError("bad_questions" if error.code == "bad_config" else error.code, error.message) from None


def _checked(document: dict[str, Any], path: Path) -> Questionnaire:
    if isinstance(document.get("version"), int):
        refuse_newer(str(path), document["version"], QUESTIONS_VERSION)
    if document.keys() <= {"rules", "version"} or document.get("questions") == {}:
        raise bad_config(path, "it has no question. Start one with [questions.NAME].")
    written = _table(document, Written, "", path)
    if len(written.questions) > MOST_QUESTIONS:
        raise bad_config(path, f"it has more than {MOST_QUESTIONS} questions.")
    questions = {name: _question(name, table, path) for name, table in written.questions.items()}
    rules = [_rule(number, table, questions, path) for number, table in enumerate(written.rules, 1)]
    for number, rule in enumerate(rules[:-1], 1):
        if not rule.conditions:
            raise bad_config(path, f"rule {number} has no 'when', so no later rule could apply. Put it last.")
    return Questionnaire(questions, rules)


def _question(name: str, table: dict[str, Any], path: Path) -> Question:
    if not re.fullmatch(r"[\w-]{1,60}", name):
        raise bad_config(
            path, f"a question's name is up to 60 letters, digits, _ and -, unlike '{one_line(name, 70)}'."
        )
    if isinstance(kind := table.get("type"), str):
        table = table | {"type": kind.strip().lower()}
    question: Question = _table(table, Question, f"questions.{name}", path)
    if problem := question.problem():
        raise bad_config(path, f"the {question.type} '{name}' {problem}.")
    return question


def _rule(number: int, table: dict[str, Any], questions: dict[str, Question], path: Path) -> Rule:
    written, conditions = _table(table, WrittenRule, f"rules.{number}", path), []
    for text in [written.when] if isinstance(written.when, str) else written.when:
        try:
            conditions.append(parse_condition(text, questions))
        except ValueError as error:
            raise bad_config(path, f"rule {number}, '{one_line(text, 80)}': {error}") from None
    return Rule(conditions, written.route)


def _table(table: dict[str, Any], kind: Table, where: str, path: Path) -> Any:
    check_table(table, kind, where, path)
    return msgspec.convert(table, kind)
