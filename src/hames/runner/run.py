"""One brief, worked to its outcome: brief -> worker -> checks -> scrutiny -> outcome."""

import contextlib
import sqlite3
from collections.abc import Callable

from msgspec.structs import asdict

from hames.agent.loop import Loop
from hames.agent.mode import FreeMode, Mode
from hames.agent.prompt import prompt
from hames.core.deadline import Deadline
from hames.core.events import Diff, Reply, RunEnded, RunStarted, UserMessage
from hames.core.outcome import Ending, Outcome
from hames.core.seat import Seat
from hames.core.text import clean, listed
from hames.ledger.meter import Totals
from hames.runner.scrutiny import Scrutiny
from hames.runner.verdict import Verifier
from hames.runner.workshop import AGENT, Tab, Workshop, load_instructions, make_loop, output_limit
from hames.workspace.changes import Changes
from hames.workspace.checks import CheckRunner
from hames.workspace.gate import Gate
from hames.workspace.history import Journal
from hames.workspace.irreplaceable import Irreplaceable


class Run:
    def __init__(self, shop: Workshop, started: RunStarted, seat: Seat, reviewer: Seat, *, has_task: bool) -> None:
        self._shop, self._session, self._seat = shop, shop.session, seat
        self._brief = brief = started.brief
        self._has_task = has_task
        self._loop: Loop | None = None
        session = shop.session

        self._tab = tab = Tab(session.id, started, Deadline(brief.limits.seconds), Totals())
        journal = Journal(shop.history, session.id, started.id, session.secrets.redact(brief.task))
        earlier_start = session.starting_tree if started.continues else None
        self._changes = changes = Changes(shop.snapshots, session.record, earlier_start, journal)
        irreplaceable = None if brief.read_only else Irreplaceable(shop.shell.sandbox, changes)
        self._gate = Gate(shop.shell, shop.rules, shop.grants, brief.scope, irreplaceable)
        self._checks = checks = CheckRunner(
            shop.shell,
            shop.grants,
            session.record,
            session.show,
            tab.deadline,
            shop.config.check_timeout,
            output_limit(seat),
        )
        self._verifier = Verifier(brief, changes, checks)
        self._scrutiny = Scrutiny(shop, tab, changes, checks, reviewer)
        self._mode = self._choose_mode()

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
        return self._conclude(self._after_refusals(ending), changed)

    def _conclude(self, ending: Ending, changed: list[str] | None) -> Outcome:
        evidence, shop = [check.result for check in self._verifier.evidence], self._shop
        outcome = Outcome(
            session=self._session.id,
            agent=AGENT,
            seat=self._seat.name,
            state=ending.state,
            cause=ending.cause,
            verified=ending.state in ("success", "no-op") and bool(evidence),
            reason=self._session.secrets.redact(clean(ending.reason)),
            answer=self._loop.answer if self._loop else "",
            changed=changed,
            checks=evidence,
            sandbox=shop.shell.sandbox.backend.name,
            refused=shop.grants.approvals.refused,
            review=self._scrutiny.review,
            worktree=clean(str(shop.project.root)) if shop.project.root.parent == shop.state / "worktrees" else None,
            **asdict(self._tab.totals.final()),
        )
        with contextlib.suppress(OSError):  # a full disk must not cost the caller the outcome too
            self._session.answer_open_calls()
            self._session.record(RunEnded(outcome))
        return outcome

    def _work(self, obstacle: Ending | None) -> None:
        self._session.record(self._tab.run)
        if obstacle:
            raise obstacle
        mode, changes = self._mode, self._changes
        undone = self._news_of_undo()
        changes.begin()
        for check in self._brief.checks:
            self._checks.warn_if_missing(check)
        turns = self._brief.limits.turns
        self._loop = make_loop(
            self._shop,
            self._tab,
            self._seat,
            mode,
            mode.tools,
            self._gate,
            turns,
            changes.starting_tree,
            changes.note_write,
        )
        if undone:
            self._session.record(UserMessage(prompt("undone", paths=listed(undone)), "harness"))
        self._open()
        failed_claims = 0
        while True:
            self._loop.work()
            failures = self._verifier.failures()
            failed_claims += bool(failures)
            if message := mode.after_checks(failures):
                self._session.record(message)
            elif not failures:
                if not (objection := self._scrutiny.objection(self._verifier.evidence)):
                    raise self._verifier.accept()
                self._session.record(mode.objection(objection))
            if failed_claims == mode.claims_allowed:
                raise self._verifier.reject(failures, failed_claims)

    def _open(self) -> None:
        conversation = self._session.conversation
        offered = [] if self._seat.guided else [tool.spec.name for tool in self._mode.tools]
        switched = conversation.prefix is None or offered != [tool.name for tool in conversation.prefix.tools]
        if switched:
            self._session.record(self._mode.prefix(load_instructions(self._shop, self._seat, self._gate)))
        if self._has_task or switched or self._mode.checks_first or not conversation.messages:
            failures = self._verifier.failures() if self._mode.checks_first and self._has_goal() else []
            self._session.record(self._mode.opening(failures))
        elif isinstance(last := conversation.messages[-1], Reply) and not last.calls:
            self._session.record(UserMessage(prompt("resume"), "harness"))

    def _news_of_undo(self) -> list[str]:
        """Otherwise the model would build on edits that are gone."""
        history, paths = self._shop.history, []
        for entry in history.entries(self._session.id) if self._session.conversation.messages else ():
            if entry.undone and not entry.undone.told:
                entry.undone.told = True
                paths += entry.undone.paths
                history.save(entry)
        return paths

    def _has_goal(self) -> bool:
        return any(check.goal for check in self._brief.checks)

    def _choose_mode(self) -> Mode:
        if not self._seat.guided:
            return FreeMode(self._shop.project, self._brief, self._shop.tools)
        from hames.agent.guided.mode import GuidedMode

        return GuidedMode(self._shop.project, self._seat, self._session, self._changes, self._gate, self._brief)

    def _settle(self, ending: Ending, after: Callable[[], None]) -> None:
        """An accepted claim was judged on the final tree. Any other ending may have left it anywhere."""
        changes = self._changes
        if ending.state not in ("success", "no-op"):
            changes.update("end")
        now = changes.snapshots.latest_state()
        changes.journal.close(now)
        if ignored := changes.ignored_changes(now):
            self._session.notice(f"Also changed, but ignored by git, so outside the diff and undo: {listed(ignored)}")
        if changes.paths:
            self._session.show(Diff(self._session.secrets.redact(changes.patch())))
        after()

    def _after_refusals(self, ending: Ending) -> Ending:
        refused = self._shop.grants.approvals.refused
        if not refused or ending.state not in ("no-op", "stalled"):
            return ending
        flags = " ".join(dict.fromkeys(one.allow_with for one in refused))
        return Ending(
            "permission_refused", f"{ending.reason} An ask was refused. To allow it: hames run --continue {flags}"
        )

    def _attempt(self, step: Callable[[], None]) -> Ending | None:
        try:
            step()
        except Ending as ending:
            return ending
        except KeyboardInterrupt:
            return Ending("interrupted", f"Interrupted. Go on with: hames run --resume {self._session.id}")
        except (OSError, sqlite3.Error) as error:
            return Ending("system_error", f"hames could not go on: {error}. Fix that, and use --continue.")
        return None
