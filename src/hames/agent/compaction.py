"""When to compact a conversation, and getting its summary. What is kept is decided in carrying.py."""

from collections.abc import Callable

from hames.agent.caller import Caller
from hames.agent.prompt import prompt
from hames.agent.repetition import RunawayTextError
from hames.config.schema import CompactionConfig
from hames.core.events import Overflowed, SummaryAsked, UserMessage
from hames.core.outcome import Ending
from hames.core.seat import Seat
from hames.core.text import BYTES_PER_TOKEN, one_line
from hames.models.endings import CONTEXT_ADVICE
from hames.models.request import Request
from hames.sessions.conversation import Conversation
from hames.sessions.session import Session

SMALLEST_LISTED_WINDOW = 6000  # below it, looking the window up would cost start-up time for nothing
ROOM_FOR_A_REPLY = 4096
LEAST_ROOM = 256
LEAST_SAVING = 0.1
MAX_SUMMARY_TOKENS = 8192
GUIDED_SHARE = 0.4


def tokens_in(conversation: Conversation) -> int:
    """By the provider's last count, unless the text is plainly longer: a server may have cut it."""
    if not conversation.prefix:
        return 0
    counted = Request(conversation.prefix, conversation.messages).likely_prompt_tokens()
    return max(counted, conversation.tokens_by_size)


class Window:
    """A seat's context: as configured or listed, and no more than an overflow has shown."""

    def __init__(self, seat: Seat, look_up: Callable[[], int | None]) -> None:
        self._tokens = seat.context
        self._look_up: Callable[[], int | None] | None = look_up

    @property
    def tokens(self) -> int | None:
        if self._look_up:
            self._tokens, self._look_up = self._tokens or self._look_up(), None
        return self._tokens

    def tokens_for(self, size: int) -> int | None:
        return self.tokens if size > SMALLEST_LISTED_WINDOW else self._tokens

    def shrink_to(self, tokens: int) -> None:
        self._tokens = min(tokens, self.tokens or tokens)


class Compactor:
    """`announce` is told the trigger, just before a compaction. `can_search` is whether the model has `history`."""

    def __init__(
        self,
        session: Session,
        caller: Caller,
        seat: Seat,
        window: Window,
        settings: CompactionConfig,
        can_search: bool,
        announce: Callable[[str], object],
    ) -> None:
        self._session = session
        self._caller = caller
        self._seat = seat
        self._window = window
        self._settings = settings
        self._can_search = can_search
        self._announce = announce
        if not seat.context and (known := session.conversation.windows.get(seat.name)):
            window.shrink_to(known)

    def make_room(self) -> None:
        size = tokens_in(self._session.conversation)
        if not (window := self._window.tokens_for(size)) or size <= self._usable(window):
            return
        if not self._compact(size, self._usable(window), window, "auto") and size > window - LEAST_ROOM:
            fixed = self._session.conversation.prefix_size // BYTES_PER_TOKEN
            sizes = f"The conversation is about {size:,} tokens, and seat '{self._seat.name}' holds {window:,}"
            why = f"the prefix is {fixed:,} (see hames prefix), and the task stays whole"
            raise Ending("context_limit", f"{sizes}. Compacting would free too little: {why}. {CONTEXT_ADVICE}")

    def before_guided_run(self) -> None:
        """Guided mode rewinds by position, so its conversation can be compacted only between runs."""
        size = tokens_in(self._session.conversation)
        if (window := self._window.tokens_for(size)) and size > GUIDED_SHARE * window:
            self._compact(size, int(GUIDED_SHARE * window), None, "auto")

    def after_overflow(self) -> bool:
        """With no model, since the request for a summary would overflow too."""
        size = tokens_in(self._session.conversation)
        window = min(int(size * 0.9), self._window.tokens or size)
        if compacted := self._compact(size, self._usable(window), None, "auto"):
            self._window.shrink_to(window)
            self._session.record(Overflowed(self._seat.name, window))
        return compacted

    def on_request(self, focus: str) -> bool:
        size = tokens_in(self._session.conversation)
        window = self._window.tokens or 2 * size + MAX_SUMMARY_TOKENS
        return self._compact(size, min(size, self._usable(window)), window, "manual", focus)

    def _usable(self, window: int) -> int:
        reply = min(self._seat.max_output or ROOM_FOR_A_REPLY, window // 4)
        return min(int(window * self._settings.at), window - reply)

    def _compact(self, size: int, usable: int, window: int | None, trigger: str, focus: str = "") -> bool:
        """False if it would free too little, which is known before a model is paid. With no `window`, none is asked."""
        from hames.agent.carrying import Carrying

        carrying = Carrying(self._session.conversation, size, usable, self._can_search)
        if carrying.most_tokens_after > min(size * (1 - LEAST_SAVING), self._window.tokens or size):
            return False
        self._announce(trigger)
        carrying = Carrying(self._session.conversation, size, usable, self._can_search)  # a hook may have added to it
        asks_model = self._settings.summarise and not self._seat.guided
        summary = self._summary(carrying.summary_bytes, window - size, focus) if window and asks_model else ""
        self._session.record(carrying.compacted(summary))
        for remark in carrying.remarks:
            self._session.notice(remark)
        return True

    def _summary(self, most_bytes: int, room: int, focus: str) -> str:
        """The request extends the last one, so the provider reads nearly all of it from its cache."""
        conversation = self._session.conversation
        assert conversation.prefix
        if (cap := min(MAX_SUMMARY_TOKENS, room - LEAST_ROOM)) < LEAST_ROOM:
            return ""
        text = f"{prompt('summarise', words=most_bytes // 8)} {focus}".strip()
        self._session.record(SummaryAsked(text))
        messages = [*conversation.for_request(), UserMessage(text, "harness")]
        try:
            reply = self._caller.ask(Request(conversation.prefix, messages, self._session.id, cap), quietly=True)
        except (Ending, RunawayTextError) as trouble:
            if isinstance(trouble, Ending) and trouble.cause in ("interrupted", "time_limit"):
                raise
            self._session.notice(f"There is no summary: {one_line(str(trouble), 200) or 'it kept repeating itself.'}")
            return ""
        return reply.text.strip() if reply.stop in ("end", "length") and not reply.calls else ""
