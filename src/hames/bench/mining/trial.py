"""Runs a commit's tests, and makes a scenario of it if they tell the change from its absence."""

import re

from msgspec.structs import replace

from hames.bench.mining.candidate import (
    MAX_COMMAND_BYTES,
    Candidate,
    files_of,
    is_code,
    is_graders,
    is_of_tests,
    removal,
    runnable,
)
from hames.bench.mining.reasons import PassedOver
from hames.bench.mining.wording import request_of, turn_of, why_show_tests
from hames.bench.scenario import Act, Check, Scenario, Script, Turn
from hames.bench.trees import File, Tree, changed, digest
from hames.bench.yard import Ran, Yard
from hames.core.globs import with_files
from hames.core.text import one_line

SUITE = "mined"
OVERTURNS = "the change breaks the old ones, which would mislead"
NONSENSE = File("}) this is not code ({\n")
# How pytest, jest, cargo, mocha, unittest and go say that tests ran. Code that exits when imported exits 0 too.
PASSED = (r"\b[1-9]\d* passed\b", r"\b[1-9]\d* passing\b", r"^OK\b", r"^ok\s")


class Trial:
    def __init__(self, candidate: Candidate, check: str, seconds: float, yard: Yard) -> None:
        self.candidate, self.command = candidate, candidate.command(check)
        self._check, self._seconds, self._yard = check, seconds, yard

    def run_solved(self) -> Ran:
        return self._run(self.command, self.candidate.after)

    def run_unsolved(self) -> Ran:
        return self._run(self.command, self.candidate.unsolved)

    def tests_the_copy(self) -> bool:
        """Not if they pass with its code ruined. Were the code deleted, a harmless installed copy could step in."""
        after = self.candidate.after
        ruined = [path for path in after if not is_graders(path) and (is_code(path) or path in self.candidate.code)]
        return self._run(self.command, after | dict.fromkeys(ruined, NONSENSE)).exit_code != 0

    def scenario(self) -> tuple[Scenario, str]:
        """With why its tests are shown, if they are."""
        if (again := self.run_solved()).exit_code != 0:
            raise PassedOver("flaky")
        one, request = self.candidate, request_of(self.candidate.message)
        why_shown = why_show_tests(one, request) or (OVERTURNS if self._overturns_tests() else "")
        fixture, shown = (one.unsolved, self.command) if why_shown else (one.before, None)
        run = "\n".join(filter(None, (removal(fixture, one.tests), self.command)))
        prints = next((pattern for pattern in PASSED if re.search(pattern, again.output, re.MULTILINE)), None)
        turn, deletes = Turn(turn_of(request, shown), shown), removal(fixture, one.code)
        script = Script(
            suite=SUITE,
            title=one_line(request.partition("\n")[0], 100),
            acceptance=self._acceptance(fixture),
            timeout=self._seconds,
            turns=[replace(turn, solution=Act(run=deletes)) if deletes else turn],
            checks=[Check("the commit's tests pass", run=run, prints=prints)],
        )
        return Scenario(name_of(one), script, fixture, files_of(one.tests), [files_of(one.code)], [{}]), why_shown

    def _overturns_tests(self) -> bool:
        """A message seldom says what the new expectations are."""
        one = self.candidate
        if not (rewritten := [path for path in one.tests if path in one.before and is_of_tests(path)]):
            return False
        every = runnable(one.before)
        command = with_files(self._check, [path for path in every if path in rewritten] or every)
        return (
            len(command.encode()) > MAX_COMMAND_BYTES
            or self._run(command, changed(one.before, one.code)).exit_code != 0
        )

    def _acceptance(self, fixture: Tree) -> str | None:
        trees = (fixture, changed(fixture, self.candidate.code))
        commands = self.candidate.acceptance_commands(self._check)
        return next((one for one in commands if all(self._run(one, tree).exit_code == 0 for tree in trees)), None)

    def _run(self, command: str, tree: Tree) -> Ran:
        try:
            return self._yard.try_out(command, tree, self._seconds)
        except FileExistsError:  # two names that differ in letter case, on a disk that ignores it
            raise PassedOver("unreadable") from None


def name_of(candidate: Candidate) -> str:
    """Its tail tells commits apart, and is no part of their hash."""
    words = re.findall(r"[a-z0-9]+", request_of(candidate.message).partition("\n")[0].lower())
    return "-".join([candidate.commit.day, *(word[:16] for word in words[:5]), digest(candidate.commit.hash)[:6]])
