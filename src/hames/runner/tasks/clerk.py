"""A write from the command line: the rules, the checks, the secrets, and then the file."""

import contextlib

from msgspec.structs import replace

from hames.config.paths import state_folder
from hames.core.errand import Errand
from hames.core.errors import HamesError, UsageError
from hames.core.events import Listener, Notice
from hames.core.globs import from_top, matching
from hames.core.outcome import Ending
from hames.core.text import clean, one_line
from hames.notebook.redaction import known_secrets, redacted
from hames.notebook.tasks.code import Code
from hames.notebook.tasks.entry import HUMAN, REVIEWER, Entry
from hames.notebook.tasks.moves import Refused, agent_named, require_allowed, require_sense
from hames.notebook.tasks.sessions import bind_session, sessions_around
from hames.notebook.tasks.stats import remember_project
from hames.notebook.tasks.store import Notebook
from hames.notebook.tasks.task import Task
from hames.notebook.tasks.telling import advice_on, verdict_of
from hames.notebook.tasks.trust import TrustedChecks
from hames.runner.options import Options
from hames.runner.policy import Policy
from hames.runner.tasks.writing import checks_of, evidence_of, fit_for_git, how_to_replace_checks, with_advice
from hames.workspace.location import find_project


class Clerk:
    """On an `errand` it acts for a run's worker, which can't take another name or trust its own checks."""

    def __init__(self, options: Options, errand: Errand | None, show: Listener) -> None:
        self._options, self._errand, self._show = options, errand, show
        self._state = state_folder()
        self._project = project = find_project(options.folder, self._state)
        self._notebook, self._trusted = Notebook(project), TrustedChecks(self._state, project)
        self._config = Policy(project, self._state, options.trust_project).layers.config
        self._secrets = known_secrets(project.root, self._config)

    def start(self, entry: Entry) -> Task:
        project = self._project
        require_sense(entry)
        scope = tuple(clean(from_top(pattern.strip(), project)) for pattern in entry.scope)
        matching(scope, [])
        entry = replace(self._with_checks(entry), scope=scope)
        entry.agent = self._errand.agent if self._errand else next(iter(sessions_around()), HUMAN)
        task = self._notebook.start(self._finished(entry))
        if self._untrusted(task):
            self._show(Notice("Its checks will run once a person has reviewed them, with: hames trust"))
        self._note(task, wrote=False)
        return task

    def add(self, id: str, entry: Entry, expected: int | None) -> Task:
        """The checks and the advice come outside the lock, so the rules are applied again afterwards."""
        entry.agent = self._author(entry.agent)
        require_sense(entry)
        task = self._notebook.task(id)
        expected = task.revision if expected is None else expected
        require_allowed(task, entry, expected)
        if entry.done or entry.kind == "accept":
            entry = self._proved(task, entry)
        entry = self._finished(self._with_checks(entry))
        entry = with_advice(entry, self._config, self._project, lambda text: self._show(Notice(text)))
        with self._notebook.locked():
            task = self._notebook.task(task.id)
            require_allowed(task, entry, expected)
            self._notebook.append(task, entry, task.heads)
        self._note(task, wrote=True)
        for text in advice_on(entry):
            self._show(Notice(text))
        return task

    def _with_checks(self, entry: Entry) -> Entry:
        if not entry.checks:
            return entry
        if any(redacted(command, self._secrets) != clean(command) for command in entry.checks):
            raise UsageError("bad_usage", "A check holds a secret, which would go into git. Use a variable instead.")
        folder = clean(str(self._project.start.relative_to(self._project.root)))
        entry = replace(entry, folder=folder, checks=tuple(map(clean, entry.checks)))
        if not self._errand:
            with contextlib.suppress(OSError):  # as in another agent's sandbox
                self._trusted.add(entry.checks)
        return entry

    def _author(self, name: str) -> str:
        name = agent_named(name)
        if not self._errand:
            return name
        if name in (HUMAN, REVIEWER):
            raise HamesError("wrong_agent", f"This run's worker is {self._errand.agent}, and can't write as {name}.")
        return self._errand.agent

    def _proved(self, task: Task, entry: Entry) -> Entry:
        from hames.runner.tasks.proving import prove

        branch = None if entry.done else Code(self._project, self._state).other_branch(task.heads[0])
        elsewhere = f"It was claimed in the branch {branch}, and the code here differs." if branch else ""
        if not (checks := checks_of(task, self._project)):
            self._show(Notice(f"This task has no check, so nothing verifies that. {elsewhere}".strip()))
            return entry
        if untrusted := self._untrusted(task):
            problem = f"Task {task.id} has a check that you have not trusted: `{one_line(untrusted[0], 200)}`."
            raise HamesError("untrusted_checks", f"{problem} A person reviews it with `hames trust`.")
        try:
            tree, results = prove(checks, self._options, self._show)
        except Ending as ending:
            fix = f" {how_to_replace_checks(task)}" if ending.cause == "check_cannot_start" else ""
            raise Ending(ending.cause, ending.reason + fix) from None
        entry = replace(entry, tree=tree, evidence=evidence_of(results))
        shown = fit_for_git(entry, self._secrets)
        if failed := [one for one in shown.evidence if one.exit_code != 0]:
            what, fix = (
                ("claim", "Mend it, or hand off without --done.") if entry.done else ("acceptance", "Reject it.")
            )
            fix = f"{elsewhere} Accept it there, or merge that first." if elsewhere else fix
            message = f"{verdict_of(failed[0])}, so the {what} is refused and nothing was written. {fix}"
            raise Refused("checks_failed", message, evidence=failed)
        return entry

    def _untrusted(self, task: Task) -> list[str]:
        lacking = [] if self._options.trust_project else self._trusted.lacking([task]).get(task.id, [])
        return [command for command in lacking if not (self._errand and command in self._errand.trusted_checks)]

    def _finished(self, entry: Entry) -> Entry:
        code, errand = Code(self._project, self._state), self._errand
        session, run = (errand.session, errand.run) if errand else (sessions_around().get(entry.agent), None)
        entry = replace(entry, tree=entry.tree or code.tree, commit=code.commit, branch=code.branch)
        entry = replace(entry, session=session, run=run)
        return fit_for_git(entry, self._secrets)

    def _note(self, task: Task, wrote: bool) -> None:
        remember_project(self._state, self._project)
        if session := task.entries[-1].session:
            bind_session(self._state, session, task.id, wrote)
