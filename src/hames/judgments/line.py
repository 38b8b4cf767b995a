"""The line to one seat, which many threads share: paid replies first, then paced, metered attempts."""

import hashlib
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import msgspec
from msgspec import Struct

from hames.core.deadline import Deadline
from hames.core.events import Reply
from hames.core.outcome import Ending
from hames.core.seat import Seat
from hames.core.text import one_line
from hames.judgments.answers import Reading, UnansweredError
from hames.judgments.backend import Backend, Call, Heard, Server
from hames.judgments.items import State
from hames.judgments.labels import no_logprobs
from hames.judgments.pacing import Pace
from hames.judgments.paid import Paid, PaidReplies
from hames.judgments.questions import Question
from hames.ledger.meter import Meter
from hames.models.client import MAX_ERROR_CHARACTERS, without_key
from hames.models.endings import ending_for
from hames.models.errors import ProviderError
from hames.models.retries import LONGEST_RETRY_AFTER, pause_before, wait_before_retry
from hames.models.slots import slot

PATIENCE_SECONDS = 300  # with a rate limit, since the last reply
MOST_FAILURES_IN_A_ROW = 5


class Job(Struct, frozen=True):
    """What the lines of one job share."""

    state: Path
    paid: PaidReplies
    paid_since: float
    deadline: Deadline
    tell: Callable[[str], None]


class Judged(Struct, frozen=True):
    """With what it cost and took when it was first asked."""

    readings: dict[str, Reading]
    cost_usd: float | None
    seconds: float


class Line:
    def __init__(self, job: Job, seat: Seat, backend: Backend, server: Server, meter: Meter, concurrency: int) -> None:
        self.seat, self.concurrency = seat, concurrency
        self.reused = 0
        self.failure: str | None = None  # of the provider, once it has been given up on
        self.last_reply: float | None = None
        self._job, self._backend, self._server, self._meter = job, backend, server, meter
        self._pace = Pace(concurrency, job.deadline)
        self._began, self._has_answered, self._failures_in_a_row = time.monotonic(), False, 0
        self._under_way = WeakValueDictionary[bytes, threading.Lock]()
        self._lock = threading.Lock()

    def judge(self, state: State, questions: Mapping[str, Question]) -> Judged:
        replies: list[Paid] = []
        keys: list[bytes] = []

        def send(call: Call) -> Any:
            keys.append(hashlib.sha256(self._server.identity.encode() + b"\0" + call.body).digest()[:20])
            replies.append(self._reply_to(call, keys[-1]))
            if replies[-1].content is None:
                if not self._has_answered:
                    raise no_logprobs(self.seat, "returned none")
                raise UnansweredError("bad_answer", f"Seat '{self.seat.name}' returned no log-probabilities for it.")
            return replies[-1].content

        try:
            readings = self._backend.ask(state, questions, send)
        except UnansweredError as error:
            self._job.paid.forget(keys[-1])  # so that the next job asks again
            self._stop_if_the_seat_is_at_fault(error)
            raise
        self._has_answered, self._failures_in_a_row = True, 0
        costs = [one.cost_usd for one in replies if one.cost_usd is not None]
        return Judged(readings, sum(costs) if len(costs) == len(replies) else None, sum(one.seconds for one in replies))

    def _stop_if_the_seat_is_at_fault(self, error: UnansweredError) -> None:
        """Once it has answered, only an outage is. Anything else would stop every resumed job at the same rows."""
        is_outage = error.code == "server_error"
        if is_outage or not (self._has_answered or error.code == "too_long"):
            self._failures_in_a_row += 1
        if self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
            self.failure = str(error) if is_outage else None
            problem = f"{MOST_FAILURES_IN_A_ROW} items in a row got no answer. {error}"
            raise Ending("provider_down" if is_outage else "provider_refused", problem)

    def _reply_to(self, call: Call, key: bytes) -> Paid:
        with self._lock:
            same_request = self._under_way.setdefault(key, threading.Lock())
        with same_request:
            if paid := self._job.paid.get(key, self._job.paid_since):
                self.reused += 1
                return paid
            return self._ask_until_answered(call, key)

    def _ask_until_answered(self, call: Call, key: bytes) -> Paid:
        retries = 0
        while True:
            with self._pace.turn(), slot(self.seat, self._job.state, self._job.deadline, lambda: None):
                self._server.prepare()
                try:
                    return self._attempt(call, key)
                except ProviderError as error:
                    error.message = one_line(without_key(error.message, self.seat), MAX_ERROR_CHARACTERS)
                    wait = self._wait_after(error, retries)
                    if self._pace.back_off(wait):
                        self._job.tell(f"Slowing down, after a pause of {wait:.1f} s: {error.message}")
            retries += 1

    def _attempt(self, call: Call, key: bytes) -> Paid:
        heard, started = list[Heard](), time.monotonic()

        def send(call: Call) -> Reply:
            reply = self._server.answer(call)
            try:
                heard.append(one := self._backend.read(reply))
                msgspec.msgpack.encode(one.content)
            except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
                raise ProviderError("invalid", f"the answer has another shape: {one_line(str(reply), 150)}") from None
            return Reply("", [], "end", self.seat.wire, self.seat.model, [], one.usage, one.cost_usd, one.tier)

        cost = self._meter.call(call, send, self._job.deadline.sleep).cost_usd
        self.last_reply = time.monotonic()
        paid = Paid(heard[0].content, cost, self.last_reply - started)
        if paid.content is not None:
            self._job.paid.put(key, paid)
            self._pace.succeeded()
        return paid

    def _wait_after(self, error: ProviderError, retries: int) -> float:
        """Raises, if there is to be no retry: UnansweredError where the item may be at fault."""
        seat = self.seat
        is_patient = time.monotonic() < (self.last_reply or self._began) + PATIENCE_SECONDS
        if error.status == 429 and error.kind == "transient" and seat.retries and is_patient:
            return min(LONGEST_RETRY_AFTER, pause_before(retries) if error.retry_after is None else error.retry_after)
        if (wait := wait_before_retry(seat, error, retries, self.last_reply is not None)) is not None:
            return wait
        if error.kind == "overflow":
            raise UnansweredError("too_long", f"It is too long for seat '{seat.name}' ({error.message}).")
        if error.kind == "invalid" and "logprob" in error.message.lower():
            fix = "; if it allows fewer, set the seat's top_logprobs" if "top_logprobs" in error.message else ""
            raise no_logprobs(seat, f"refused them ({error.message.rstrip('.')}{fix})")
        if error.kind == "invalid" and error.status not in (404, 405):
            raise UnansweredError("refused", f"Seat '{seat.name}' refused it ({error.message}).")
        if error.kind == "transient" and error.status != 429:
            raise UnansweredError("server_error", f"Seat '{seat.name}' kept failing on it ({error.message}).")
        if error.kind in ("transient", "unreachable"):
            self.failure = error.message
        ending = ending_for(error, seat, refused_to_wait=retries < seat.retries)
        raise Ending(ending.cause, ending.reason.removesuffix(" Try later with --continue."))
