"""One brief, worked to its outcome: brief -> worker -> checks -> scrutiny -> outcome."""

import contextlib
import sqlite3
from collections.abc import Callable

from msgspec.structs import asdict, replace

from hames.config.schema import RoutingConfig
from hames.core.errors import HamesError
from hames.core.events import CheckFinished, Diff, Notice, RunEnded
from hames.core.globs import missing_starts
from hames.core.outcome import Ending, Outcome
from hames.core.role import AGENT
from hames.core.text import clean, listed
from hames.runner.assignment import Assignment
from hames.runner.books import Books
from hames.runner.errands import taking_errands
from hames.runner.scrutiny import Scrutiny
from hames.runner.verdict import Verifier
from hames.runner.wording import tally
from hames.runner.worker import Worker, choose_mode, start_worker
from hames.runner.workshop import Tab, Workshop, make_context, output_limit
from hames.sessions.session import Session
from hames.workspace.changes import Changes, Earlier
from hames.workspace.checks import CheckRunner
from hames.workspace.gate import Gate
from hames.workspace.history import Journal
from hames.workspace.irreplaceable import Irreplaceable
from hames.workspace.snapshots import Snapshots


class Run:
    def __init__(self, shop: Workshop, tab: Tab, job: Assignment) -> None:
        self._shop, self._tab, self._job, self._session = shop, tab, job, shop.session
        self._brief = brief = replace(job.started.brief, read_only=shop.read_only)
        self._worker: Worker | None = None
        session, parent = shop.session, job.parent
        self._books = Books(shop, tab, brief, is_child=bool(parent))

        history = None if parent else shop.history
        title = session.secrets.redact(brief.task).partition("\n\n")[0]
        journal = Journal(history, session.id, job.started.id, title)
        its_own = parent.is_the_childs if parent else lambda path: True
        snapshots = Snapshots(shop.project, shop.state)
        self._changes = changes = Changes(snapshots, session.record, _earlier_work(session, job), journal, its_own)
        self._checks = checks = CheckRunner(
            shop.shell,
            shop.grants,
            session.record,
            session.show,
            tab.deadline,
            shop.config.check_timeout,
            output_limit(job.seat),
            lambda: changes.paths,
        )
        self._verifier = Verifier(brief, changes, checks)
        self._scrutiny = Scrutiny(shop, tab, job, changes, checks)
        irreplaceable = None if brief.read_only else Irreplaceable(shop.shell.sandbox, changes)
        fence = parent.objection if parent else self._scrutiny.fence
        self._gate = Gate(shop.shell, shop.rules, shop.grants, brief.scope, irreplaceable, fence)

    @property
    def failing_output(self) -> str:
        return "\n".join(check.output for check in self._verifier.evidence if not check.result.passed)

    def complete(self, obstacle: Ending | None = None, after: Callable[[], None] = lambda: None) -> Outcome:
        """However the work ends, the outcome is made and logged. With an `obstacle`, it never begins."""
        ending = self._attempt(lambda: self._work(obstacle))
        assert ending
        changed: list[str] | None = []
        if not obstacle:
            trouble = self._attempt(lambda: self._settle(ending, after))
            changed = None if trouble else [clean(path) for path in self._changes.paths]
            if trouble and trouble.cause != ending.cause:
                self._attempt(lambda: self._session.notice(f"The last snapshot failed, so undo may too: {trouble}"))
        return self._conclude(self._with_scope(self._scrutiny.with_holds(ending)), changed)

    def _with_scope(self, ending: Ending) -> Ending:
        """Work that the scope kept from being done is no no-op."""
        if ending.state != "no-op" or not (self._brief.scope and self._gate.last_objection):
            return ending
        fix = "To widen it: hames run --continue --scope GLOB"
        return Ending("permission_refused", f"{ending.reason} {clean(self._gate.last_objection)}. {fix}")

    def _conclude(self, ending: Ending, changed: list[str] | None) -> Outcome:
        evidence, shop = [check.result for check in self._verifier.evidence], self._shop
        guest, children, lane, reason = self._job.guest, dict(self._tab.children), self._job.lane, ending.reason
        if lane and lane.has_directions and ending.state == "success":
            reason = lane.reason()
        if children.keys() - {"success", "no-op"}:
            reason += f" Its subagents: {tally(children)}."
        outcome = Outcome(
            session=self._session.id,
            agent=guest.name if guest else AGENT,
            seat=self._job.seat.name or None,
            state=ending.state,
            cause=ending.cause,
            verified=ending.state in ("success", "no-op") and bool(evidence),
            reason=self._session.secrets.redact(clean(reason)),
            answer=self._worker.answer if self._worker else "",
            changed=changed,
            checks=evidence,
            sandbox=shop.shell.sandbox.backend.name,
            refused=shop.grants.approvals.refused,
            review=self._scrutiny.review,
            worktree=clean(str(shop.project.root)) if shop.project.root.parent == shop.state / "worktrees" else None,
            children=children,
            moves=[] if self._job.parent else [*self._tab.moves],
            compactions=self._books.compactions,
            mcp_failures=self._books.mcp_failures,
            **asdict(self._tab.totals.final()),
        )
        if outcome.is_failure:
            outcome = self._with_fault(outcome)
        if self._worker:
            outcome = self._with_handoff(outcome)
        with contextlib.suppress(OSError):  # a full disk must not cost the caller the outcome too
            self._session.answer_open_calls()
            self._session.record(RunEnded(outcome))
        with contextlib.suppress(sqlite3.Error):
            if self._worker:
                self._books.end_stint(self._job, ending, outcome.verified)
            self._books.close(outcome)
        return outcome

    def _with_fault(self, outcome: Outcome) -> Outcome:
        from hames.notebook.faults.diagnosis import diagnose

        return replace(outcome, fault=diagnose(outcome, self._session))

    def _with_handoff(self, outcome: Outcome) -> Outcome:
        if not (task := self._job.task):
            return outcome
        try:
            left = task.hand_off(self._shop, self._tab.run.id, outcome, self._changes, self._verifier.evidence)
        except (HamesError, OSError) as error:
            return replace(outcome, reason=f"{outcome.reason} The task's handoff could not be written: {error}")
        return replace(outcome, task=left)

    def _work(self, obstacle: Ending | None) -> None:
        self._session.record(self._job.started)
        if obstacle:
            raise obstacle
        shell = self._shop.shell
        with taking_errands(self._shop, self._tab, shell.sandbox) as way_out:
            shell.environment |= way_out
            for check in self._brief.checks:
                self._checks.warn_if_missing(check)
            # Only a warning, since making it may be the task. A lane's folder always starts out missing.
            for path in [] if self._job.lane else missing_starts(self._brief.scope, self._shop.project):
                self._session.record(Notice(f"The scope's `{path}` doesn't exist. If that is a slip, stop the run."))
            while True:
                try:
                    self._claim_until_judged()
                except Ending as ending:
                    if not self._move_on(self._scrutiny.with_holds(ending)):
                        raise

    def _move_on(self, ending: Ending) -> bool:
        """A review with no verdict says nothing against the worker."""
        review, job = self._scrutiny.review, self._job
        is_routed = self._shop.config.routing != RoutingConfig() and job.seat.name and self._worker
        if not is_routed or ending.state in ("success", "no-op") or (review and not review.has_verdict):
            return False
        from hames.runner.routing import Router

        evidence = review.findings if review and not review.passed else self.failing_output
        if not (moved := Router(self._shop, self._tab, job).move(ending, self._changed_so_far, evidence)):
            return False
        self._books.end_stint(job, ending, verified=False)
        self._job = moved
        self._scrutiny.start_afresh(moved.reviewer)
        return True

    def _changed_so_far(self) -> list[str]:
        self._changes.update("claim")
        return self._changes.paths

    def _claim_until_judged(self) -> None:
        context = make_context(self._shop, self._tab, self._job.seat, self._gate, self._changes)
        mode, is_first = choose_mode(context, self._job, self._brief), not self._worker
        self._worker = worker = start_worker(context, self._job, mode, self._failing_goals)
        if is_first:
            self._changes.begin()  # only now, since what the opening hooks write is not the run's
        failed_claims = 0
        while True:
            worker.work()
            if objection := self._scrutiny.before_checks(worker.answer):
                self._session.record(mode.objection(objection))
                continue
            failures = self._verifier.failures()
            if failures:
                failed_claims += 1
            if message := mode.after_checks(failures):
                self._session.record(message)
            elif not failures:
                if not (objection := self._scrutiny.objection(self._verifier.evidence)):
                    raise self._verifier.accept()
                self._session.record(mode.objection(objection))
            if failed_claims == mode.claims_allowed:
                raise self._verifier.reject(failures, failed_claims)

    def _failing_goals(self) -> list[CheckFinished]:
        return self._verifier.failures() if any(check.goal for check in self._brief.checks) else []

    def _settle(self, ending: Ending, after: Callable[[], None]) -> None:
        """An accepted claim was judged on the final tree. Any other ending may have left it anywhere."""
        changes = self._changes
        if ending.state not in ("success", "no-op"):
            changes.update("end")
        elif self._job.lane:
            self._job.lane.conclude()
        now = changes.snapshots.latest_state()
        changes.journal.close(now)
        if ignored := changes.ignored_changes(now):
            self._session.notice(f"Also changed, but ignored by git, so outside the diff and undo: {listed(ignored)}")
        if changes.paths:
            self._session.show(Diff(self._session.secrets.redact(changes.patch())))
        after()

    def _attempt(self, step: Callable[[], None]) -> Ending | None:
        try:
            step()
        except Ending as ending:
            return ending
        except KeyboardInterrupt:
            return Ending("interrupted", f"Interrupted. Go on with: hames run --resume {self._session.id}")
        except HamesError as error:  # such as a plugin that fails
            return Ending("system_error", error.message)
        except (OSError, sqlite3.Error) as error:
            return Ending("system_error", f"hames could not go on: {error}. Fix that, and use --continue.")
        return None


def _earlier_work(session: Session, job: Assignment) -> Earlier | None:
    if job.started.continues and session.starting_tree:
        return Earlier(session.starting_tree, session.last_tree if session.last_outcome else None)
    return Earlier(job.task.base, job.task.tree_before) if job.task and job.task.base else None
