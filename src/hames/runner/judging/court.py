"""One job's seats, under one budget."""

import os
import sqlite3
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from types import TracebackType
from typing import TYPE_CHECKING, Self, cast

from msgspec import Struct

from hames.config.paths import state_folder
from hames.config.schema import Config
from hames.core.deadline import Deadline
from hames.core.errors import HamesError, UsageError
from hames.core.outcome import Ending
from hames.core.project import Project
from hames.core.role import AGENT
from hames.core.seat import Seat
from hames.core.text import listed
from hames.core.usage import Totals
from hames.judgments.backend import Server
from hames.judgments.http_server import HttpServer
from hames.judgments.line import Job, Line
from hames.judgments.paid import PaidReplies
from hames.judgments.questions import Question
from hames.ledger.breaker import Breaker
from hames.ledger.store import Ledger
from hames.runner.judging.seats import backend_for, judging_seat, require_downloaded
from hames.runner.payer import Payer

if TYPE_CHECKING:
    from hames.judgments.classifier import Classifier

ROLE = "judge"
CONCURRENCY, MOST_CONCURRENCY = 8, 256
MOST_ROTATIONS = 26


class Terms(Struct, frozen=True, kw_only=True):
    max_usd: float | None = None
    max_seconds: float | None = None
    concurrency: int | None = None
    rotations: int = 1
    fresh: bool = False
    advisory: bool = False  # nobody asked for it, so it downloads no model and opens no breaker

    def __post_init__(self) -> None:
        if self.max_usd is not None and not 0 <= self.max_usd <= 1e9:
            raise UsageError("bad_usage", "The dollar limit must be a number from 0 up.")
        if not 1 <= self.rotations <= MOST_ROTATIONS:
            raise UsageError("bad_usage", f"Rotations run from 1 to {MOST_ROTATIONS}.")
        if self.concurrency is not None and not 1 <= self.concurrency <= MOST_CONCURRENCY:
            raise UsageError("bad_usage", f"Concurrency runs from 1 to {MOST_CONCURRENCY}.")


class Court:
    """A `with` block closes its seats, and turns whatever ended the job into a HamesError."""

    def __init__(self, config: Config, project: Project, terms: Terms, tell: Callable[[str], None]) -> None:
        self.id = os.urandom(6).hex()
        self.deadline = Deadline(terms.max_seconds)
        self.lines: list[tuple[Line, Totals]] = []
        self.classifiers: list[Classifier] = []
        self._config, self._terms, self._tell = config, terms, tell
        self._state = state_folder()
        usd = config.budget.run_usd if terms.max_usd is None else terms.max_usd
        self._payer = Payer(AGENT, ROLE, project, self._state, config.budget, usd)
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        paid = self._stack.enter_context(closing(PaidReplies(self._state)))
        self._job = Job(self._state, paid, time.time() if self._terms.fresh else 0, self.deadline, self._tell)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._stack.close()
        if isinstance(error, Ending):
            raise HamesError(error.cause, error.reason) from None
        if isinstance(error, sqlite3.Error):
            raise HamesError("system_error", f"Can't keep the records in {self._state}: {error}.") from None

    @property
    def totals(self) -> Totals:
        whole = Totals()
        for _, totals in self.lines:
            whole.add(totals)
        return whole.final()

    def open(self, name: str, questions: Mapping[str, Question]) -> Line:
        """Refuses whatever it can before a call is made."""
        seat = judging_seat(self._config, name)
        if self._terms.advisory and seat.provider == "local":
            require_downloaded(seat.model)
        for title, question in questions.items():
            if (others := list(question.temperatures)) and seat.name not in others:
                self._tell(f"'{title}' has a temperature for {listed(others)}, and none for '{seat.name}'.")
        backend = backend_for(seat, questions, self._terms.rotations)
        self._payer.vet(seat)
        usual = 1 if seat.provider in ("local", "classifier") else CONCURRENCY
        concurrency = min(self._terms.concurrency or seat.concurrency or usual, seat.concurrency or MOST_CONCURRENCY)
        ledger = self._stack.enter_context(closing(Ledger(self._state)))
        ledger.expect_many_writes()
        breaker = Breaker(ledger, seat)
        breaker.refuse_if_open()
        server: Server
        if seat.wire == "classifier":
            server = classifier = cast("Classifier", backend)
            self.classifiers.append(classifier)
        else:
            server = self._stack.enter_context(closing(HttpServer(seat, backend.path, self._starter(seat))))
        totals = Totals()
        meter = self._payer.meter(ledger, self.id, seat, totals)
        line = Line(self._job, seat, backend, server, meter, concurrency)
        self._stack.callback(self._tell_breaker, breaker, line)
        self.lines.append((line, totals))
        return line

    def _starter(self, seat: Seat) -> Callable[[], Seat]:
        def start() -> Seat:
            from hames.models.local.server import embedded

            return self._stack.enter_context(embedded(seat, self._tell, many_prompts=True))

        return start if seat.provider == "local" else lambda: seat

    def _tell_breaker(self, breaker: Breaker, line: Line) -> None:
        with suppress(sqlite3.Error):
            if line.failure and not self._terms.advisory:
                breaker.failed(line.failure)
            elif line.last_reply:
                breaker.succeeded()
