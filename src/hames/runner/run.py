"""One brief, worked to its outcome: brief -> worker -> checks -> outcome."""

import contextlib
import sqlite3
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from hames.agent.caller import Caller
from hames.agent.loop import Loop
from hames.agent.mode import FreeMode, Mode
from hames.agent.prompt import MAX_INSTRUCTION_CHARACTERS, instructions, prompt
from hames.config.paths import config_file
from hames.config.schema import Config
from hames.core.brief import Deadline
from hames.core.events import Diff, Reply, RunEnded, RunStarted, UserMessage
from hames.core.outcome import Ending, Outcome
from hames.core.project import Project
from hames.core.text import clean, listed
from hames.ledger.breaker import Breaker
from hames.ledger.meter import Meter
from hames.ledger.store import Account, Ledger
from hames.models.client import Client
from hames.runner.verdict import Verifier
from hames.sessions.session import Session
from hames.tools.base import Context
from hames.tools.toolbox import Toolbox
from hames.workspace.changes import Changes
from hames.workspace.checks import CheckRunner
from hames.workspace.shell import Shell
from hames.workspace.snapshots import Snapshots

AGENT = "hames"
MAX_OUTPUT_CHARACTERS = 24_000


class Workshop(Struct, frozen=True):
    """What lasts for a whole session."""

    project: Project
    state: Path
    config: Config
    session: Session
    shell: Shell
    snapshots: Snapshots
    ledger: Ledger


class Run:
    def __init__(self, shop: Workshop, started: RunStarted, client: Client, *, has_task: bool) -> None:
        self._project, self._session, self._seat = shop.project, shop.session, client.seat
        self._started = started
        self._brief = brief = started.brief
        self._has_task = has_task
        session, seat, limits = shop.session, client.seat, brief.limits

        deadline = Deadline(limits.seconds)
        # As many characters as the context has tokens is about a quarter of it.
        output_limit = min(MAX_OUTPUT_CHARACTERS, seat.context or MAX_OUTPUT_CHARACTERS)
        self._changes = Changes(shop.snapshots, session.record, session.starting_tree if started.continues else None)
        self._checks = checks = CheckRunner(
            shop.project.root,
            shop.shell,
            session.record,
            session.show,
            deadline,
            shop.config.check_timeout,
            output_limit,
        )
        self._verifier = Verifier(brief, self._changes, checks)

        project_name = clean(str(shop.project.root))
        account = Account(AGENT, session.id, self._started.id, project_name, seat.name, seat.provider, seat.model)
        self._meter = Meter(shop.ledger, account, seat, shop.state, limits)
        self._mode = self._choose_mode()
        caller = Caller(client, self._meter, Breaker(shop.ledger, seat), session, shop.state, deadline)
        context = Context(
            shop.project.start, shop.shell, deadline, session.show, output_limit, seat.images, self._changes.note_write
        )
        toolbox = Toolbox(self._mode.tools, context)
        self._loop = Loop(session, self._mode, caller, toolbox, limits.turns, self._changes.starting_tree)

    def complete(self) -> Outcome:
        """However the work ends, the outcome is made and logged."""
        ending = self._attempt(self._work)
        assert ending
        changed = None if self._attempt(lambda: self._settle(ending)) else [clean(p) for p in self._changes.paths]
        evidence = self._verifier.evidence
        outcome = Outcome(
            session=self._session.id,
            agent=AGENT,
            seat=self._seat.name,
            state=ending.state,
            cause=ending.cause,
            verified=ending.state in ("success", "no-op") and bool(evidence),
            reason=clean(ending.reason),
            answer=self._loop.answer,
            changed=changed,
            checks=evidence,
            **asdict(self._meter.totals.final()),
        )
        with contextlib.suppress(OSError):  # a full disk must not cost the caller the outcome too
            self._session.answer_open_calls()
            self._session.record(RunEnded(outcome))
        return outcome

    def _work(self) -> None:
        self._session.record(self._started)
        self._changes.begin()
        for check in self._brief.checks:
            self._checks.warn_if_missing(check)
        self._open()
        failed_claims = 0
        while True:
            self._loop.work()
            failures = self._verifier.failures()
            failed_claims += bool(failures)
            if message := self._mode.after_checks(failures):
                self._session.record(message)
            elif not failures:
                raise self._verifier.accept()
            if failed_claims == self._mode.claims_allowed:
                raise self._verifier.reject(failures, failed_claims)

    def _open(self) -> None:
        conversation = self._session.conversation
        switched = conversation.prefix is None or self._seat.guided == bool(conversation.prefix.tools)
        if switched:
            limit = min(MAX_INSTRUCTION_CHARACTERS, self._seat.context or MAX_INSTRUCTION_CHARACTERS)
            loaded = instructions(self._project, config_file().parent, limit, self._session.notice)
            self._session.record(self._mode.prefix(loaded))
        if self._has_task or switched or self._mode.checks_first or not conversation.messages:
            failures = self._verifier.failures() if self._mode.checks_first and self._has_goal() else []
            self._session.record(self._mode.opening(failures))
        elif isinstance(last := conversation.messages[-1], Reply) and not last.calls:
            self._session.record(UserMessage(prompt("resume"), "harness"))

    def _has_goal(self) -> bool:
        return any(check.goal for check in self._brief.checks)

    def _choose_mode(self) -> Mode:
        if not self._seat.guided:
            return FreeMode(self._project, self._brief)
        from hames.agent.guided.mode import GuidedMode

        return GuidedMode(self._project, self._seat, self._session, self._changes, self._brief)

    def _settle(self, ending: Ending) -> None:
        """An accepted claim was judged on the final tree. Any other ending may have left it anywhere."""
        if ending.state not in ("success", "no-op"):
            self._changes.update("end")
        if ignored := self._changes.ignored_writes:
            self._session.notice(f"Also changed, but ignored by git and so not in the diff: {listed(ignored)}")
        if self._changes.paths:
            self._session.show(Diff(self._changes.patch()))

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
