"""Goes back through the history, and stops early if the check is at fault and not the commits."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct, field

from hames.bench.mining.candidate import Candidate
from hames.bench.mining.folder import Folder, open_folder
from hames.bench.mining.history import Commit, History
from hames.bench.mining.reasons import PassedOver
from hames.bench.mining.trial import Trial, name_of
from hames.bench.yard import Ran, Yard, open_yard
from hames.core.errors import HamesError
from hames.core.text import last_lines, one_line
from hames.workspace.checks import CANNOT_START, MISSING_TOOL

MAX_DOUBTS = 3  # commits on which the check is useless, before it has worked on any
MAX_FAILURES_IN_A_ROW = 10
OUTPUT_CHARACTERS = 600
FIX_PROGRAM = (
    "Install the program, and put it on PATH or give its absolute path. The copy has no .venv or node_modules."
)
FIX_TIME = "Raise --timeout, or put {files} in the check, so that only the commit's own tests run."
FIX_IMPORT = (
    "Make the check load the code from the folder that it runs in, as PYTHONPATH=src does, since an installed or "
    "editable copy is not the commit's."
)
FIX_FAILURE = f"It runs at the top of a copy of the commit, with no network: install what the tests need. {FIX_IMPORT}"


class Made(Struct, frozen=True):
    scenario: str
    commit: str
    title: str
    tests_shown: bool
    acceptance: bool


class Mined(Struct):
    folder: str
    commits: int  # in the history that was asked for
    looked_at: int = 0
    made: list[Made] = field(default_factory=list)
    made_earlier: int = 0
    passed_over: dict[str, int] = field(default_factory=dict)
    stopped: str = "end"  # or "limit", or "failures"


def mine(
    folder: Path, check: str, revisions: Sequence[str], limit: int, seconds: float, show: Callable[[Mined], None]
) -> Mined:
    history = History(Path.cwd())
    commits = history.commits(revisions)
    with open_folder(folder, check, seconds) as target, open_yard([check]) as yard:
        return Miner(history, target, yard).mine(commits, limit, show)


class Miner:
    def __init__(self, history: History, folder: Folder, yard: Yard) -> None:
        self._history, self._folder, self._record, self._yard = history, folder, folder.record, yard
        self._works = False
        self._doubts: list[HamesError] = []
        self._failures = 0

    def mine(self, commits: list[Commit], limit: int, show: Callable[[Mined], None]) -> Mined:
        mined, reasons = Mined(str(self._folder.path), len(commits)), Counter[str]()
        self._check_still_works(commits)
        for commit in commits:
            if len(mined.made) >= limit or self._failures >= MAX_FAILURES_IN_A_ROW:
                mined.stopped = "limit" if len(mined.made) >= limit else "failures"
                break
            try:
                if made := self._take(commit):
                    mined.made.append(made)
                else:
                    mined.made_earlier += 1
            except PassedOver as passed:
                reasons[passed.reason] += 1
            mined.looked_at += 1
            show(mined)
        if self._doubts and not self._works:
            raise self._doubts[0]
        mined.passed_over = dict(reasons.most_common())
        return mined

    def _check_still_works(self, commits: list[Commit]) -> None:
        """Or a shell without the tests' dependencies would have good commits recorded as failing."""
        if commit := next((one for one in commits if one.hash == self._record.works_on), None):
            trial = self._trial(commit)
            if (ran := trial.run_solved()).exit_code != 0 and (ran := trial.run_solved()).exit_code != 0:
                raise _unusable(trial, ran)
            self._works = True

    def _take(self, commit: Commit) -> Made | None:
        """None if an earlier run made it."""
        if commit.hash in self._record.made:
            return None
        if reason := self._record.passed_over.get(commit.hash):
            raise PassedOver(reason)
        trial, made = self._trial(commit), None
        name = name_of(trial.candidate)
        if not os.path.lexists(self._folder.path / name):
            try:
                made = self._make(trial)
            except PassedOver as passed:
                self._record.passed_over[commit.hash] = passed.reason
                if self._works:
                    self._folder.save()
                raise
        self._record.made[commit.hash] = name
        if self._works:
            self._folder.save()
        return made

    def _trial(self, commit: Commit) -> Trial:
        return Trial(Candidate.of(commit, self._history), self._record.check, self._record.timeout, self._yard)

    def _make(self, trial: Trial) -> Made:
        commit = trial.candidate.commit.hash
        if (solved := trial.run_solved()).exit_code != 0:
            self._failures += 1
            self._doubt(_unusable(trial, solved), is_certain=_cannot_start(solved))
            raise PassedOver("timed_out" if solved.exit_code is None else "fails_after")
        self._failures, unsolved = 0, trial.run_unsolved()
        if not self._works and (unsolved.exit_code != 0 or trial.tests_the_copy()):
            self._works, self._record.works_on = True, commit
        if unsolved.exit_code == 0:
            self._doubt(_unusable(trial, unsolved))
        if not unsolved.exit_code:
            raise PassedOver("timed_out" if unsolved.exit_code is None else "passes_before")
        scenario, why_shown = trial.scenario()
        tests = f"The worker sees the tests, since {why_shown}." if why_shown else "The tests are hidden."
        self._folder.add(scenario, [f"Mined from commit {commit}.", tests])
        return Made(scenario.name, commit, scenario.script.title, bool(why_shown), bool(scenario.script.acceptance))

    def _doubt(self, error: HamesError, is_certain: bool = False) -> None:
        if not self._works:
            self._doubts.append(error)
            if is_certain or len(self._doubts) >= MAX_DOUBTS:
                raise error if is_certain else self._doubts[0]


def _cannot_start(ran: Ran) -> bool:
    return ran.exit_code in CANNOT_START or bool(re.fullmatch(MISSING_TOOL, ran.output.strip()))


def _unusable(trial: Trial, ran: Ran) -> HamesError:
    if ran.exit_code == 0:
        problem, fix = "passes even with the code ruined, so it tests some other copy, or nothing", FIX_IMPORT
    elif ran.exit_code is None:
        problem, fix = "ran out of time", FIX_TIME
    else:
        problem, fix = ("can't start", FIX_PROGRAM) if _cannot_start(ran) else (f"exits {ran.exit_code}", FIX_FAILURE)
    output = last_lines(ran.output, OUTPUT_CHARACTERS) or "(none)"
    where = f"On commit {trial.candidate.commit.hash[:10]}, `{one_line(trial.command, 200)}`"
    return HamesError("check_unusable", f"{where} {problem}. {fix} Its output ends: {output}")
