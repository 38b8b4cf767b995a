"""What waits for a person."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct

from hames.config.schema import Config
from hames.core.brief import Brief
from hames.core.errors import HamesError
from hames.core.outcome import Outcome
from hames.core.project import Project
from hames.core.text import clean, listed, one_line
from hames.notebook.tasks.store import Notebook
from hames.notebook.tasks.task import Task
from hames.notebook.tasks.trust import TrustedChecks
from hames.runner.lanes import Lanes
from hames.runner.policy import Policy
from hames.upkeep.status.runs import LastRun
from hames.workspace.history import History

LONGEST_TEXT = 300
LEAST_RAISED_USD = 1
FOR_LACK_OF_TRUST = ("untrusted_checks", "hook_broken")  # the second, where a guard hook's file has changed


class Waiting(Struct, frozen=True):
    kind: Literal["question", "run", "task", "pick", "worktree"]
    id: str  # of the session, task or lane, or the worktree's branch
    project: str | None
    since: datetime | None
    title: str
    why: str
    command: str | None


def command_in(folder: str, command: str) -> str:
    """Status covers every project, so a command has to work from anywhere."""
    return f"cd {shlex.quote(folder)} && {command}"


def questions(runs: Sequence[LastRun]) -> Iterator[Waiting]:
    for one in runs:
        if one.open and one.question:
            why = f"It asks: {one_line(one.question, LONGEST_TEXT)}?"
            yield Waiting("question", one.parent or one.session, one.project, one.updated, one.title, why, None)


def unfinished_runs(runs: Sequence[LastRun], state: Path) -> Iterator[Waiting]:
    """A later run of the same task takes an earlier one's place. A notebook's task speaks for its own runs."""
    in_order = sorted(runs, key=lambda one: one.started)
    for one in {(one.project, one.tasks): one for one in in_order if one.run and not one.parent}.values():
        outcome, why, flags = one.outcome, "It was killed.", []
        # A pause is no failure: the person was there to interrupt, and a lane itself says whether it awaits a pick.
        if one.open or (outcome and (not outcome.is_failure or outcome.task)):
            continue
        if outcome and one.run:
            flags = _flags_to_go_on(outcome, one.run.brief)
            reason = outcome.reason.partition(" hames run --continue")[0] if flags else outcome.reason
            why = f"{outcome.state}: {one_line(reason, LONGEST_TEXT)}"
        if one.project and os.path.isdir(one.project) and not _is_dealt_with(one, Path(one.project), state):
            command = command_in(one.project, " ".join(["hames run --resume", one.session, *flags]))
            yield Waiting("run", one.session, one.project, one.updated, one.title, why, command)


def tasks(root: Path) -> Iterator[Waiting]:
    for task in Notebook(Project(root, root)).tasks():
        if why := _why_it_waits(task):
            since, title = task.entries[-1].time, one_line(task.title, LONGEST_TEXT)
            folder = clean(str(root))
            yield Waiting("task", task.id, folder, since, title, why, command_in(folder, f"hames task show {task.id}"))


def picks(config: Config, project: Project, state: Path) -> Iterator[Waiting]:
    lanes = Lanes(config, project, state)
    for name in lanes.configs:
        if (offer := lanes.offer(name)).directions and not offer.picked:
            folder, names = clean(str(project.root)), [one.name for one in offer.directions]
            why = f"Pick one of {listed(names)}. For the first:"
            command = command_in(folder, shlex.join(["hames", "lane", "pick", names[0], "--lane", name]))
            yield Waiting("pick", name, folder, None, f"The {name} lane", why, command)


def _is_dealt_with(run: LastRun, root: Path, state: Path) -> bool:
    """Whether a person has since given the trust that it lacked, or undone it. If that can't be read, they haven't."""
    project = Project(root, root)
    with suppress(HamesError, OSError):
        if run.outcome and run.outcome.cause in FOR_LACK_OF_TRUST and "hames trust" in run.outcome.reason:
            return not _lacks_trust(project, state, run.run.brief.task_id if run.run else None)
        if (state / "undo" / project.key).is_dir():  # which History would make
            undone = (one.undone for one in History(project, state).entries(run.session) if one.run in run.run_ids)
            return any(one and one.time > run.started.timestamp() for one in undone)
    return False


def _lacks_trust(project: Project, state: Path, task: str | None) -> bool:
    if task and TrustedChecks(state, project).lacking([Notebook(project).task(task)]):
        return True
    policy = Policy(project, state)
    return policy.holds_checks or bool(policy.lapsed_guards())


def _flags_to_go_on(outcome: Outcome, brief: Brief) -> list[str]:
    """Without which it would end the same way again."""
    if outcome.cause == "cost_limit" and "this run's" in outcome.reason:  # and not a shared budget
        return [f"--max-usd {max(2 * (brief.limits.usd or 0), LEAST_RAISED_USD):g}"]
    if outcome.cause == "permission_refused":
        return [*dict.fromkeys(one.allow_with for one in outcome.refused)]
    return ["--allow-test-changes"] if outcome.cause == "tests_weakened" else []


def _why_it_waits(task: Task) -> str | None:
    if not task.entries or (status := task.status) == "accepted":
        return None
    last = task.entries[-1]
    if status == "claimed":
        return f"{last.agent} claims that it is done."
    if status == "blocked":
        blockers = [blocker for head in task.heads for blocker in head.blockers]
        return f"blocked: {one_line('; '.join(blockers), LONGEST_TEXT)}"
    return f"It {task.doubt}. Question its premise." if task.doubt else None
