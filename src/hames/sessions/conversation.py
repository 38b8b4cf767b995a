"""The conversation as a function of the events so far. A live session and a resumed one both build it here."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hames.core.brief import Brief
from hames.core.events import (
    Compacted,
    Event,
    Loaded,
    Message,
    Overflowed,
    Prefix,
    Reply,
    Rewound,
    RunEnded,
    RunStarted,
    ToolCall,
    ToolResult,
    ToolStarted,
    UserMessage,
    images_in,
)
from hames.core.outcome import Outcome
from hames.core.role import PLAN
from hames.core.text import BYTES_PER_TOKEN, clip

EFFECT_UNKNOWN = "Interrupted; the effect is unknown. Check the state before you repeat this call."
NOT_RUN = "Interrupted before this call ran."
CUT_TO_FIT = "\n[Cut to fit the context. Ask for less at once.]"
LOST_MESSAGE = "(This message was lost from the log.)"
BYTES_PER_IMAGE = 1500 * BYTES_PER_TOKEN


class Said(Struct):
    """The user's own words, and how their run ended, if it has."""

    text: str
    run: str
    effort: str  # the first of the runs that each took up the one before
    ending: str | None = None


class Conversation:
    def __init__(self) -> None:
        self.prefix: Prefix | None = None
        self.messages: list[Message] = []
        self.prefix_size = self.size = 0  # in bytes; the second is of the messages
        # What outlives a compaction:
        self.said: list[Said] = []
        self.loaded: dict[tuple[str, str], Loaded] = {}
        self.summary = ""
        self.run = self.effort = ""
        self.brief: Brief | None = None
        self.windows: dict[str, int] = {}  # by seat, as overflows have shown them
        self.compactions = 0
        self._unanswered: list[ToolCall] = []
        self._started: set[str] = set()

    @property
    def tokens_by_size(self) -> int:
        return (self.prefix_size + self.size) // BYTES_PER_TOKEN

    def apply(self, event: Event) -> None:
        match event:
            case Prefix():
                self.prefix, self.prefix_size = event, len(msgspec.json.encode(event))
                self._replace(_unsigned(self.messages))
            case Rewound():
                self._replace(self.messages[: event.keep])
                self._unanswered = []
            case Compacted():
                self._replace(compacted(self.messages, event.text, event.keep, event.clip))
                self.loaded = {key: one for key, one in self.loaded.items() if one.text in event.text}
                self.summary, self._unanswered = event.summary, []
                if event.method != "move":
                    self.compactions += 1
            case Loaded():
                self.loaded.pop((event.kind, event.name), None)
                self.loaded[event.kind, event.name] = event
            case RunStarted():
                self.run, self.brief = event.id, event.brief
                self.effort = self.effort if event.continues else event.id
                self._mark(None)
            case RunEnded():
                self._mark(f"{event.outcome.state}, {event.outcome.cause}")
                self._follow_plan(event.outcome)
            case Overflowed():
                self.windows[event.seat] = event.window
            case ToolStarted():
                self._started.add(event.call_id)
            case ToolResult() if answered := [call for call in self._unanswered if call.id == event.call_id]:
                self._unanswered.remove(answered[0])
                self._append(event)
            case UserMessage() | Reply():
                # Both additions are needed only where damage took a record from the middle of the log.
                for call in self._unanswered:
                    self._append(ToolResult(call.id, EFFECT_UNKNOWN, failed=True))
                if isinstance(event, Reply) and (not self.messages or isinstance(self.messages[-1], Reply)):
                    self._append(UserMessage(LOST_MESSAGE, "harness"))
                if isinstance(event, UserMessage) and event.sender == "user":
                    self.said.append(Said(event.words or event.text, self.run, self.effort))
                self._append(event)
                self._unanswered = list(event.calls) if isinstance(event, Reply) else []
                self._started = set()

    def mentions(self, task: str) -> bool:
        return any(isinstance(message, UserMessage) and task in message.text for message in self.messages)

    def missing_results(self, log_is_whole: bool = True) -> list[ToolResult]:
        """A result for each call that an interruption left without one. Such a call is never run again."""
        return [
            ToolResult(call.id, NOT_RUN if log_is_whole and call.id not in self._started else EFFECT_UNKNOWN, True)
            for call in self._unanswered
        ]

    def for_request(self) -> list[Message]:
        """A prefix with no tools has no place for calls either: they stay in the text, and results come as messages."""
        assert self.prefix, "the prefix is logged before the first request"
        assert not self._unanswered, "a call is never sent without its result"
        if self.prefix.tools:
            return self.messages
        plain: list[Message] = []
        for message in self.messages:
            if isinstance(message, Reply):
                plain.append(replace(message, calls=[]))
            elif plain and isinstance(plain[-1], UserMessage):
                plain[-1] = replace(plain[-1], text=f"{plain[-1].text}\n\n{message.text}")
            else:
                plain.append(message if isinstance(message, UserMessage) else UserMessage(message.text, "harness"))
        return plain

    def _append(self, message: Message) -> None:
        self.messages.append(message)
        self.size += size_of(message)

    def _replace(self, messages: list[Message]) -> None:
        self.messages, self.size = messages, sum(map(size_of, messages))

    def _follow_plan(self, outcome: Outcome) -> None:
        """A plan is carried until a change has been made."""
        if self.brief and self.brief.role == PLAN and outcome.state == "no-op" and outcome.answer:
            self.loaded["plan", "the plan"] = Loaded("plan", "the plan", f"# Your plan\n\n{outcome.answer}")
        elif outcome.state == "success":
            self.loaded.pop(("plan", "the plan"), None)

    def _mark(self, ending: str | None) -> None:
        for said in reversed(self.said):
            if said.run != self.run:
                break
            said.ending = ending


def size_of(message: Message) -> int:
    calls = len(msgspec.json.encode(message.calls)) if isinstance(message, Reply) else 0
    return len(message.text.encode()) + calls + BYTES_PER_IMAGE * images_in(message)


def compacted(messages: list[Message], text: str, keep: int, limit: int | None) -> list[Message]:
    tail = messages[max(0, len(messages) - keep) :]
    while tail and isinstance(tail[0], ToolResult):  # after damage, the count may no longer fit the log
        del tail[0]
    return [UserMessage(text, "harness"), *(clipped(one, limit) if limit else one for one in _unsigned(tail))]


def clipped(message: Message, limit: int) -> Message:
    if isinstance(message, Reply) or (isinstance(message, UserMessage) and message.sender == "user"):
        return message
    return replace(message, text=clip(message.text, limit) + CUT_TO_FIT) if len(message.text) > limit else message


def _unsigned(messages: list[Message]) -> list[Message]:
    """Signed reasoning is bound to everything before it, so it can't outlive a change to that."""
    return [replace(message, native=[]) if isinstance(message, Reply) else message for message in messages]
