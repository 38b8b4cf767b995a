"""What a guided model may change next. A test is never on offer."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from hames.agent.guided import failure, relevance, turn
from hames.agent.guided.definitions import Definition, definitions
from hames.agent.guided.relevance import View
from hames.agent.guided.turn import Offer
from hames.core.brief import Brief
from hames.core.outcome import Ending
from hames.workspace.test_files import is_runner_config, is_test

MAX_READABLE = 30
MAX_WRITES = 4
WHOLE_FILE_EVERY = 5
QUESTION = re.compile(r"(what|why|how|where|which|who|is|are|does|explain|describe|summari[sz]e|tell)\b", re.I)
ORDER = re.compile(
    r"(^|[.!:;]\s+)(please |now )?(fix|add|change|rename|remove|delete|implement|update|replace)\b[^?]*$", re.I
)
BUILD_CONFIG = re.compile(r"(^|/)(setup\.cfg|pyproject\.toml|package\.json|Makefile|[^/]*\.config\.\w+)$")
TEST_NAME = re.compile(r"test(_|[A-Z]|$)")
UNSAFE_TO_REWRITE = re.compile(r"#\[test\]|\bdef test|^\s*>>> |^``", re.M)

Targets = dict[str, Definition | None]


class Offers:
    def __init__(self, root: Path, brief: Brief, view: View, may_write: Callable[[str], bool]) -> None:
        self._may_write = may_write
        self._root = root
        self._brief = brief
        self._view = view
        self._runners = relevance.mentioned(view.shown, " ".join(check.command for check in brief.checks))

    def for_repair(self, output: str, tried: list[str]) -> Offer:
        """Every other try leaves out what was tried, since the model would go back to its first guess."""
        view, number = self._view, len(tried) + 1
        parts = _by_name([found for found in view.reached if self._may_repair(found.path)])
        whole = [path for path in view.shown if view.is_whole(path) and self._may_repair(path)]
        missing = [path for path in failure.missing_modules(output) if self._may_create(path)]
        files: Targets = dict.fromkeys(self._rewritable(whole) + missing + self._new_in_task())
        wants_file = number % WHOLE_FILE_EVERY == 0 or (failure.lacks_code(output) and number % 2 == 1)
        targets = (files or parts) if wants_file else (parts or files)
        if not targets:
            reason = "Guided mode found no source file to change. Name one in the task, or use a stronger seat."
            raise Ending("agent_blocked", reason)
        if number % 2 == 0:
            targets = _untried(targets, tried) or targets
        return Offer(turn.REPAIR, targets)

    def for_task(self, tried: list[str], read: list[str], retrying: bool, has_answered: bool) -> Offer:
        view = self._view
        readable = [path for path in self.unseen() if path not in read]
        if self._brief.read_only or QUESTION.match(self._brief.task) or len(tried) >= MAX_WRITES:
            return Offer(turn.CHANGE, {}, readable, answer=True, short_answer=bool(tried))
        texts = view.shown | {path: view.files[path] for path in read if len(view.files[path]) < view.budget}
        open_files = [path for path in texts if not is_test(path) and self._may_write(path)]
        found = [
            one for path in filter(relevance.CODE.search, open_files) for one in definitions(path, view.files[path])
        ]
        whole = self._rewritable([path for path in open_files if texts[path] == view.files[path]])
        targets = _by_name([one for one in found if one.text in texts[one.path]])
        targets |= dict.fromkeys(whole + self._new_in_task())
        untried = _untried(targets, tried)
        extendable = [path for path in untried if any(one.path == path for one in found)]
        # A small model would rather describe a change than make it again, or make one after it has been answering.
        is_due = retrying or (has_answered and not tried and ORDER.search(self._brief.task))
        may_answer = not (is_due and untried)
        return Offer(turn.CHANGE, untried, readable, extendable, not targets, may_answer, short_answer=bool(tried))

    def unseen(self) -> list[str]:
        return [path for path, text in self._view.files.items() if path not in self._view.shown and text][:MAX_READABLE]

    def _may_repair(self, path: str) -> bool:
        """Neither a test nor what runs the tests. A script that checks itself is the exception."""
        if is_test(path) or is_runner_config(path) or BUILD_CONFIG.search(path) or not self._may_write(path):
            return False
        return path not in self._runners or set(self._view.shown) <= set(self._runners)

    def _rewritable(self, paths: list[str]) -> list[str]:
        """A whole new version could drop tests that sit beside the code, and would end at the file's first fence."""
        return [
            path for path in paths if path not in self._runners and not UNSAFE_TO_REWRITE.search(self._view.files[path])
        ]

    def _new_in_task(self) -> list[str]:
        paths = (match[0] for word in relevance.path_like(self._brief.task) for match in turn.NEW_PATH.finditer(word))
        named = filter(relevance.FILE_NAME.search, paths)
        known = {os.path.basename(path) for path in self._view.files}
        return [path for path in named if path not in known and self._may_create(path)]

    def _may_create(self, path: str) -> bool:
        return not os.path.lexists(self._root / path) and self._may_write(path)


def _by_name(found: list[Definition]) -> Targets:
    names = [one.name for one in found]
    return {
        one.name if names.count(one.name) == 1 else f"{one.name} ({one.path}:{one.start + 1})": one
        for one in found
        if not TEST_NAME.match(one.name)
    }


def _untried(targets: Targets, tried: list[str]) -> Targets:
    return {name: target for name, target in targets.items() if name not in tried}
