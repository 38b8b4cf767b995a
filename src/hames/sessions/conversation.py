"""The conversation as a function of the events so far. A live session and a resumed one both build it here."""

from msgspec.structs import replace

from hames.core.events import Event, Message, Prefix, Reply, Rewound, ToolCall, ToolResult, ToolStarted, UserMessage

EFFECT_UNKNOWN = "Interrupted; the effect is unknown. Check the state before you repeat this call."
NOT_RUN = "Interrupted before this call ran."
LOST_MESSAGE = "(This message was lost from the log.)"


class Conversation:
    def __init__(self) -> None:
        self.prefix: Prefix | None = None
        self.messages: list[Message] = []
        self._unanswered: list[ToolCall] = []
        self._started: set[str] = set()

    def apply(self, event: Event) -> None:
        match event:
            case Prefix():
                self.prefix = event
                # Signed reasoning is bound to everything before it, so it can't outlive a new prefix.
                self.messages = [replace(m, native=[]) if isinstance(m, Reply) else m for m in self.messages]
            case Rewound():
                del self.messages[event.keep :]
                self._unanswered = []
            case ToolStarted():
                self._started.add(event.call_id)
            case ToolResult() if answered := [call for call in self._unanswered if call.id == event.call_id]:
                self._unanswered.remove(answered[0])
                self.messages.append(event)
            case UserMessage() | Reply():
                # Both additions are needed only where damage took a record from the middle of the log.
                self.messages += [ToolResult(call.id, EFFECT_UNKNOWN, failed=True) for call in self._unanswered]
                if isinstance(event, Reply) and (not self.messages or isinstance(self.messages[-1], Reply)):
                    self.messages.append(UserMessage(LOST_MESSAGE, "harness"))
                self.messages.append(event)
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
