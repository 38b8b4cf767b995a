"""Gets one reply from the seat: visible, bounded retries over metered attempts."""

from pathlib import Path

from msgspec.structs import replace

from hames.agent.prompt import prompt
from hames.agent.repetition import TextWatch
from hames.core.deadline import Deadline
from hames.core.events import Reply, RequestFailed, RequestStarted, TextDelta, UserMessage
from hames.core.outcome import Ending
from hames.core.text import clip
from hames.ledger.breaker import Breaker
from hames.ledger.meter import Meter
from hames.models.client import Client
from hames.models.endings import CONTEXT_ADVICE, ending_for
from hames.models.errors import ProviderError
from hames.models.request import Request
from hames.models.retries import wait_before_retry
from hames.models.slots import slot
from hames.sessions.session import Session

LOWEST_OUTPUT_CAP = 256
MAX_RECALLED = 8000
SMALLEST_WINDOW = 500


class Caller:
    def __init__(
        self, client: Client, meter: Meter, breaker: Breaker, session: Session, state: Path, deadline: Deadline
    ) -> None:
        self._client = client
        self._seat = client.seat
        self._meter = meter
        self._breaker = breaker
        self._session = session
        self._state = state
        self._deadline = deadline
        self._max_output, self._compactions = client.max_output, 0
        self._sent_cap: int | None = None  # the meter may send a lower one
        self._is_quiet = self._has_answered = self._warned_of_cut_prompt = self._waited_for_budget = False

    def ask(self, request: Request, quietly: bool = False) -> Reply:
        """`quietly` is for a reply that is not meant for the user, such as a summary."""
        self._is_quiet = quietly
        conversation, size = self._session.conversation, request.likely_prompt_tokens()
        self._refuse_overflow(size)
        size = max(size, conversation.tokens_by_size)
        if conversation.compactions != self._compactions:  # a cap that was lowered for want of room may fit again
            self._max_output, self._compactions = self._client.max_output, conversation.compactions
        self._breaker.refuse_if_open()
        retries = 0
        while True:
            try:
                with slot(self._seat, self._state, self._deadline, self._announce_wait):
                    self._deadline.enforce()
                    cap = self._cap_for(request, size)
                    reply = self._meter.call(replace(request, max_output=cap), self._send, self._wait_for_budget)
            except ProviderError as error:
                if error.kind == "output_cap" and self._sent_cap and self._sent_cap > LOWEST_OUTPUT_CAP:
                    self._max_output = max(LOWEST_OUTPUT_CAP, self._sent_cap // 2)
                    self._session.record(RequestFailed(error.kind, error.message, 0))
                    self._session.notice(f"Lowering the output cap to {self._max_output:,} tokens.")
                    continue
                wait = wait_before_retry(self._seat, error, retries, self._has_answered)
                self._session.record(RequestFailed(error.kind, error.message, wait))
                if wait is None:
                    if error.kind in ("transient", "unreachable"):
                        self._breaker.failed(error.message)
                    raise self._ending(error, retries) from None
                self._deadline.sleep(wait)
                retries += 1
            else:
                self._has_answered = True
                self._breaker.succeeded()
                self._warn_of_cut_prompt(request, reply)
                return reply

    def _send(self, request: Request) -> Reply:
        watch, said = TextWatch(), list[str]()

        def on_delta(delta: TextDelta) -> None:
            self._session.show(TextDelta(delta.text, thinking=True) if self._is_quiet else delta)
            if not delta.thinking and not self._is_quiet:
                said.append(delta.text)
            watch.see(delta)

        self._sent_cap = request.max_output
        self._session.record(RequestStarted(request.max_output, request.shape))
        try:
            return self._client.send(request, on_delta, self._deadline)
        except Ending as ending:
            text = "".join(said).strip()
            if ending.cause == "interrupted" and text:  # the user's next words may be about it
                self._session.record(UserMessage(prompt("interrupted", text=clip(text, MAX_RECALLED)), "harness"))
            raise

    def _announce_wait(self) -> None:
        self._session.notice(f"Waiting for a free slot: seat '{self._seat.name}' allows {self._seat.concurrency}.")

    def _wait_for_budget(self, seconds: float) -> None:
        if not self._waited_for_budget:
            self._waited_for_budget = True
            self._session.notice(
                "Waiting for other runs' calls to settle: they have reserved what is left of a budget."
            )
        self._deadline.sleep(seconds)

    def _cap_for(self, request: Request, size: int) -> int | None:
        """Some servers refuse a prompt and a cap that pass the window together."""
        cap = min(filter(None, (request.max_output, self._max_output)), default=None)
        if not cap or not self._seat.context or self._seat.is_llama_cpp:
            return cap
        return min(cap, max(LOWEST_OUTPUT_CAP, self._seat.context - int(size * 1.1)))

    def _refuse_overflow(self, size: int) -> None:
        """Some servers would drop the task from the prompt and answer anyway."""
        if self._seat.context and size > self._seat.context:
            sizes = f"about {size:,} tokens, and seat '{self._seat.name}' holds {self._seat.context:,}"
            raise Ending("context_limit", f"The conversation is {sizes}. {CONTEXT_ADVICE}")

    def _warn_of_cut_prompt(self, request: Request, reply: Reply) -> None:
        """Some servers, such as Ollama, drop the oldest part of a long prompt. Their count is the only sign."""
        if not reply.usage or self._warned_of_cut_prompt:
            return
        sent, counted = self._session.conversation.tokens_by_size, reply.usage.prompt
        is_ollama = self._seat.provider == "ollama"
        before = (m for m in reversed(request.messages) if isinstance(m, Reply) and m.native and m.model == reply.model)
        last = next(before, None) if is_ollama else None
        has_not_grown = bool(last and last.usage and counted <= last.usage.prompt)
        if has_not_grown or (counted < sent / 2 and (is_ollama or counted >= SMALLEST_WINDOW)):
            self._warned_of_cut_prompt = True
            who, window = ("Ollama", "OLLAMA_CONTEXT_LENGTH") if is_ollama else ("The server", "its context window")
            problem = f"{who} read only {counted:,} tokens of about {sent:,}, so it may have dropped the task."
            self._session.notice(f"{problem} Raise {window}, and set the seat's context to match.")

    def _ending(self, error: ProviderError, retries: int) -> Ending:
        if error.kind == "output_cap" and self._sent_cap:  # even the lowest is too large, so the prompt leaves no room
            error.kind = "overflow"
        return ending_for(error, self._seat, refused_to_wait=retries < self._seat.retries)
