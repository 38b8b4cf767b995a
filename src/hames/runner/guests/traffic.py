"""Watches what a guest sends through the gateway, and holds it to the run's limits."""

from queue import SimpleQueue
from typing import Literal

from hames.agent.repetition import CallWatch
from hames.agent.turns import Turns
from hames.core.events import Reply, RequestStarted, TextDelta, ToolCall, ToolResult
from hames.core.outcome import Ending
from hames.core.seat import Seat
from hames.core.text import count
from hames.guests.gateway.effort import effort_in
from hames.guests.gateway.relay import Exchange
from hames.guests.gateway.trajectory import Trajectory
from hames.ledger.breaker import Breaker
from hames.models.endings import ending_for
from hames.models.errors import ProviderError
from hames.sessions.session import Session

REFUSALS_ALLOWED = 4  # Claude Code drops a feature at each, to suit an older server


class Traffic:
    """The gateway's watcher. What its threads see is queued, and `attend` acts on it in the run's own."""

    def __init__(self, session: Session, agent: str, seat: Seat, turns: Turns, breaker: Breaker) -> None:
        self.trajectory = Trajectory(session, agent, self._watch_for_loop)
        self.replies = 0
        self._session, self._agent, self._seat, self._turns, self._breaker = session, agent, seat, turns, breaker
        self._news: SimpleQueue[tuple[Exchange, TextDelta | Literal["asked", "ended"]]] = SimpleQueue()
        self._calls = CallWatch()
        self._failures_in_a_row = 0
        self._refusals = 0
        self._ending: Ending | None = None

    def asked(self, exchange: Exchange) -> None:
        self._news.put((exchange, "asked"))
        if self._ending:
            self._refusals += 1
            raise self._ending
        if exchange.request.has_tools:
            self._turns.take()

    def streamed(self, exchange: Exchange, delta: TextDelta) -> None:
        self._news.put((exchange, delta))

    def ended(self, exchange: Exchange) -> None:
        """The run's end is decided here, so that not one more request gets through."""
        result = exchange.result
        self._failures_in_a_row = self._failures_in_a_row + 1 if isinstance(result, ProviderError) else 0
        if isinstance(result, Ending) and result.cause != "interrupted":
            self._ending = self._ending or result
        elif isinstance(result, ProviderError) and self._failures_in_a_row > self._failures_allowed(result):
            self._ending = self._ending or ending_for(result, self._seat)
        self._news.put((exchange, "ended"))

    def attend(self) -> bool:
        """A guest that has its answer is left to finish, unless it keeps asking."""
        ending, has_news = self._ending, self.log()
        if ending and (not self.trajectory.has_answer or self._refusals > REFUSALS_ALLOWED):
            raise ending
        return has_news

    def log(self) -> bool:
        has_news = not self._news.empty()
        for _ in range(self._news.qsize()):
            exchange, news = self._news.get()
            if isinstance(news, TextDelta):
                if self.trajectory.is_main(exchange):
                    self._session.show(news)
            elif news == "ended":
                if isinstance(exchange.result, Reply):
                    self.replies += 1
                self.trajectory.ended(exchange)
            else:
                self.trajectory.asked(exchange)
                request = exchange.request
                self._session.record(RequestStarted(request.max_output, effort=effort_in(request.fields)))
        return has_news

    def obstacle(self, claims_done: bool = False) -> Ending | None:
        """Once the guest has gone. Some exit 0 on a provider's error, and some can do without a last summary."""
        failure = self.trajectory.failure
        ending = self._ending or (ending_for(failure, self._seat) if failure else None)
        if claims_done and self.trajectory.has_answer:
            ending = None
        if ending and ending.cause == "provider_down":
            self._breaker.failed(failure.message if failure else ending.reason)
        elif self.replies:
            self._breaker.succeeded()
        return ending

    def _failures_allowed(self, error: ProviderError) -> int:
        if error.kind in ("auth", "quota"):
            return 0
        return self._seat.retries if error.kind in ("transient", "unreachable") else REFUSALS_ALLOWED

    def _watch_for_loop(self, calls: list[ToolCall], results: list[ToolResult]) -> None:
        self._calls.see(calls, results)
        if self._calls.stalled and not self._ending:
            problem = f"{self._agent} kept making the same {count(len(calls), 'call')}, with the same results"
            self._ending = Ending("loop", f"{problem}. The last was: {calls[-1].name}")
