"""`hames run --task`: the run starts from the briefing, and leaves a handoff however it ends."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from hames.agent.prompt import prompt
from hames.core.asking import Approver, Question
from hames.core.brief import Brief
from hames.core.errors import HamesError, UsageError
from hames.core.events import CheckFinished, Loaded
from hames.core.outcome import Ending, Outcome, TaskState
from hames.core.text import clip
from hames.notebook.tasks.briefing import DEFAULT_TOKENS, Briefing, doubt_of
from hames.notebook.tasks.code import Code
from hames.notebook.tasks.entry import HUMAN, REVIEWER, Entry
from hames.notebook.tasks.moves import MAX_ITEMS, how_to_reopen, require_readable
from hames.notebook.tasks.stats import remember_project
from hames.notebook.tasks.store import Notebook
from hames.notebook.tasks.task import Task, heads_of
from hames.notebook.tasks.telling import advice_on
from hames.notebook.tasks.trust import TrustedChecks
from hames.runner.options import Options
from hames.runner.policy import Policy
from hames.runner.tasks.account import account_of, items
from hames.runner.tasks.writing import checks_of, draft, evidence_of, fit_for_git, with_advice
from hames.runner.workshop import Workshop
from hames.workspace.changes import Changes

MAX_GOAL_CHARACTERS = 4000
NO_TIME_FOR_ADVICE = ("interrupted", "time_limit")


class TaskRun:
    """With --worktree it writes where the user is, since a worktree that stays empty is removed."""

    def __init__(self, id: str, options: Options, policy: Policy, state: Path) -> None:
        self._options, self._policy, self._state = options, policy, state
        self._notebook, self._code = Notebook(policy.project), Code(policy.project, state)
        self.task = task = self._notebook.task(id)
        require_readable(task)
        if task.status == "accepted":
            raise HamesError("already_accepted", f"Task {task.id} has been accepted. {how_to_reopen(task)}")
        self._checks = checks_of(task, policy.project)
        if options.no_check and self._checks:
            raise UsageError("bad_usage", "A task's checks always run. Leave out --no-check.")
        self.tree_before = None if options.worktree else self._code.tree
        self.briefing: Loaded | None = None  # set once it has been opened; a resumed run has had it
        self.base: str | None = None

    def open(self, words: str) -> str:
        """What is asked, which a reviewer sees too. If the code is as a run left it, its changes count as ours."""
        task, last = self.task, self._last_run
        assert task.first
        text = Briefing(task, self._code).text(DEFAULT_TOKENS)
        self.briefing = Loaded("task", "the task's briefing", f"{text}\n\n{prompt('task_run')}")
        self.base = last.base if last and last.tree == self.tree_before else None
        findings = "\n".join(f"- {finding}" for entry in task.open_rejections for finding in entry.findings)
        told = prompt("task_findings", findings=clip(findings, MAX_GOAL_CHARACTERS)) if findings else ""
        return "\n\n".join(filter(None, [task.title, clip(task.first.text, MAX_GOAL_CHARACTERS), told, words.strip()]))

    def shaped(self, brief: Brief, only_reads: bool) -> Brief:
        """A run that can't write can't meet the goal, so it isn't held to it."""
        assert self.task.first
        own = [] if only_reads or brief.read_only else self._checks
        checks = [*own, *(check for check in brief.checks if check not in own and (check.goal or not own))]
        limits = replace(brief.limits, task_usd=self._policy.layers.config.budget.task_usd)
        scope = brief.scope or list(self.task.first.scope)
        return replace(brief, checks=checks, limits=limits, scope=scope, task_id=self.task.id)

    def obstacle(self, approver: Approver | None) -> Ending | None:
        task, trusted, last = self.task, TrustedChecks(self._state, self._policy.project), self._last_run
        if not self._options.trust_project and (commands := trusted.lacking([task]).get(task.id)):
            question = Question("Trust this task's checks, now and in later runs", "\n".join(commands))
            if not (approver and approver(question).granted):
                fix = "Review them with `hames trust`, or pass --trust-project."
                return Ending("untrusted_checks", f"The checks of task {task.id} are not trusted. {fix}")
            trusted.add(commands)
        would_hide_it = self.briefing and not self.base and not self._options.allow_test_changes
        if last and last.cause == "tests_weakened" and would_hide_it:
            fix = f"Look at the tests, then pass --allow-test-changes or hand off with --agent {HUMAN}."
            return Ending("tests_weakened", f"The last run on task {task.id} passed only by changing tests. {fix}")
        if task.doubt and not (approver and approver(Question(f"This task {task.doubt}. Go on all the same")).granted):
            return Ending("premise_in_doubt", doubt_of(task))
        return None

    def hand_off(
        self, shop: Workshop, run: str, outcome: Outcome, changes: Changes, checks: list[CheckFinished]
    ) -> TaskState | None:
        """It follows what the run had read and written. If others wrote meanwhile, that shows as a divergence."""
        if self._has_nothing_to_say(outcome, changes, shop.read_only):
            return None
        code, proof, tree = Code(shop.project, self._state), evidence_of(checks), changes.tree or None
        base = changes.starting_tree() if tree else None
        written = partial(draft, session=outcome.session, run=run, tree=tree, commit=code.commit, branch=code.branch)
        account = account_of(outcome, self.task, shop.read_only)
        entries = [
            written(kind="handoff", agent=outcome.agent, evidence=proof, cause=outcome.cause, base=base, **account)
        ]
        saw_it_all = all(base in (entry.base, entry.tree) or entry.run == run for entry in self.task.handoffs)
        if (review := outcome.review) and entries[0].done and not review.passed:
            entries.append(written(kind="reject", agent=REVIEWER, findings=tuple(items(review.findings)[:MAX_ITEMS])))
        elif review and entries[0].done and saw_it_all:
            entries.append(written(kind="accept", agent=REVIEWER, evidence=proof))
        elif entries[0].done and (review or self._options.review):
            shop.session.notice("No reviewer has seen the work from before this run, so the task is not accepted.")
        entries = [fit_for_git(entry, shop.session.secrets) for entry in entries]
        if outcome.answer.strip() and outcome.cause not in NO_TIME_FOR_ADVICE:
            entries[0] = with_advice(entries[0], shop.config, self._policy.project, partial(_mention, shop))
        task = self._write(run, entries)
        for text in advice_on(entries[0]):
            _mention(shop, text)
        shop.session.notice(_standing(task))
        return TaskState(task.id, task.revision, task.status)

    @property
    def _last_run(self) -> Entry | None:
        """The handoff of the last run, unless a person has spoken or the task has been accepted since."""
        for entry in reversed(self.task.entries):
            if entry.cause or entry.kind == "accept" or (entry.kind, entry.agent) == ("handoff", HUMAN):
                return entry if entry.cause else None
        return None

    def _has_nothing_to_say(self, outcome: Outcome, changes: Changes, only_read: bool) -> bool:
        """Then the last handoff, or the claim, still stands."""
        if only_read and self.task.status == "claimed":
            return True
        has_changed = changes.tree not in ("", self.tree_before) if self.tree_before else bool(outcome.changed)
        return not (has_changed or outcome.answer or outcome.exit_code == 0 or outcome.cause == "agent_blocked")

    def _write(self, run: str, entries: list[Entry]) -> Task:
        with self._notebook.locked():
            task, known = self._notebook.task(self.task.id), {entry.name for entry in self.task.entries}
            for entry in entries:
                heads = heads_of([one for one in task.entries if one.name in known or one.run == run])
                self._notebook.append(task, entry, heads)
        remember_project(self._state, self._policy.project)
        return task


def _mention(shop: Workshop, advice: str) -> None:
    with suppress(OSError):  # a log that can't be written must not cost the handoff
        shop.session.notice(advice)


def _standing(task: Task) -> str:
    text = f"Task {task.id} is {task.status}, at revision {task.revision}."
    if len(task.heads) > 1:
        return f"{text} Another wrote to it during the run, so its history has diverged. See: hames task show {task.id}"
    return f"{text} To accept it: hames task accept {task.id} --agent human" if task.status == "claimed" else text
