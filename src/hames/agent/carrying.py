"""What outlives a compaction. Code carries the user's words and the standing instructions; a summary only adds."""

from hames.agent.prompt import prompt, terms
from hames.core.events import Compacted, Message, Reply, ToolCall, ToolResult, UserMessage
from hames.core.text import BYTES_PER_TOKEN, count, listed, one_line
from hames.sessions.conversation import Conversation, Said, clipped, compacted, size_of
from hames.tools.shelf import unwrapped
from hames.tools.toolbox import subject_of

# Shares of the room that the prefix and the current task leave, and the most bytes that each may take.
UNFINISHED = (0.50, 400_000)  # taken first; the others share what it leaves
LOADED = (0.35, 200_000)
PAST = (0.15, 80_000)
SUMMARY = (0.10, 16_000)
STEPS = (0.04, 4_000)
TAIL = (0.20, 80_000)
FULLEST = 0.80  # when results that the model has not yet seen take up what the others leave
SHORTEST_CLIP = 200
LABEL_BYTES = 40


class Carrying:
    """`usable` is the size in tokens at which the next compaction would come."""

    def __init__(
        self, conversation: Conversation, size: int, usable: int, can_search: bool, keeps_tail: bool = True
    ) -> None:
        self.remarks: list[str] = []
        self._conversation = conversation
        self._size = size
        self._can_search = can_search
        self._bytes_per_token = min(BYTES_PER_TOKEN, (conversation.prefix_size + conversation.size) / max(1, size))
        self._terms = terms(conversation.brief) if conversation.brief else ""
        current = sum(len(said.text.encode()) for said in conversation.said if self._is_current(said))
        self._room = max(0, usable * self._bytes_per_token - conversation.prefix_size - current)
        unfinished = sum(
            len(said.text.encode()) + LABEL_BYTES for said in conversation.said if self._is_unfinished(said)
        )
        self._unfinished_bytes = min(unfinished, self._share(UNFINISHED))
        self._room -= self._unfinished_bytes
        self.summary_bytes = self._share(SUMMARY)
        self._loaded_text = self._loaded()
        self._keep, self._clip = self._tail() if keeps_tail else (0, None)
        self._words = self._carried()
        self.most_tokens_after = self._tokens(self._text("x" * self.summary_bytes))

    def compacted(self, summary: str) -> Compacted:
        """With no new summary, the one before stands."""
        kept = _cut(summary or self._conversation.summary, self.summary_bytes)
        text = self._text(kept)
        return Compacted(
            text, self._keep, kept, "model" if summary else "code", self._size, self._tokens(text), self._clip
        )

    def _share(self, share: tuple[float, int]) -> int:
        return int(min(share[0] * self._room, share[1]))

    def _tokens(self, text: str) -> int:
        messages = compacted(self._conversation.messages, text, self._keep, self._clip)
        return int((self._conversation.prefix_size + sum(map(size_of, messages))) / self._bytes_per_token)

    def _is_current(self, said: Said) -> bool:
        return said.run == self._conversation.run and not said.ending

    def _is_unfinished(self, said: Said) -> bool:
        return said.effort == self._conversation.effort and said.run != self._conversation.run

    def _tail(self) -> tuple[int, int | None]:
        """How many messages stay, never parting a call from its result, and what they are clipped to."""
        messages = self._conversation.messages
        keep = total = 0
        unseen: int | None = None  # the last reply's calls and results, and whatever came after it
        for number, message in enumerate(reversed(messages[1:]), 1):
            total += size_of(message)
            if not isinstance(message, ToolResult) and total <= self._share(TAIL):
                keep = number
            if isinstance(message, Reply) and unseen is None:
                unseen = number if message.calls else number - 1
        if unseen is None or keep >= unseen:
            return keep, None
        past = sum(
            len(said.text.encode()) for said in self._conversation.said if said.effort != self._conversation.effort
        )
        taken = len(self._loaded_text.encode()) + min(past, self._share(PAST)) + self.summary_bytes + self._share(STEPS)
        room = max(self._share(TAIL), int(FULLEST * self._room) - taken)
        return _squeezed(messages[-unseen:], room) or (keep, None)

    def _carried(self) -> list[str]:
        messages = self._conversation.messages
        in_tail = sum(isinstance(m, UserMessage) and m.sender == "user" for m in messages[len(messages) - self._keep :])
        said = self._conversation.said[: len(self._conversation.said) - in_tail]
        over = [one for one in said if not self._is_current(one) and not self._is_unfinished(one)]
        past = self._first_and_latest(over, self._share(PAST))
        unfinished = self._first_and_latest(list(filter(self._is_unfinished, said)), self._unfinished_bytes)
        current = "\n\n".join(one.text for one in said if self._is_current(one))
        return [
            prompt("compacted_past", messages=past) if past else "",
            prompt("compacted_unfinished", messages=unfinished) if unfinished else "",
            prompt("compacted_current", messages=f"{current}\n\n{self._terms}".strip()) if current else "",
        ]

    def _loaded(self) -> str:
        room, kept, left = self._share(LOADED), list[str](), list[str]()
        newest_first = list(self._conversation.loaded.values())[::-1]
        for one in sorted(newest_first, key=lambda one: one.kind == "skill"):
            if (size := len(one.text.encode())) <= room:
                room -= size
                kept.append(one.text)
            else:
                left.append(one.name)
        if left:
            self.remarks.append(f"The compacted conversation had no room for: {listed(left)}")
            kept.append(prompt("compacted_left_out", names=listed(left)))
        return "\n\n".join(kept)

    def _first_and_latest(self, messages: list[Said], room: int) -> str:
        """The first tends to set the rules. Of the others, as many stay as fit."""
        lines = [f"[ended: {said.ending or 'unfinished'}] {said.text}" for said in messages]
        if sum(len(said.text.encode()) + LABEL_BYTES for said in messages) <= room:
            return "\n\n".join(lines)
        most, kept = max(SHORTEST_CLIP, room // min(2, len(lines))), dict[int, str]()
        for position in [0, *range(len(lines) - 1, 0, -1)]:
            line = _cut(lines[position], most)
            if (room := room - len(line.encode())) < 0 and kept:
                break
            kept[position] = line
        if shortened := len(lines) - sum(line == lines[position] for position, line in kept.items()):
            self.remarks.append(f"{count(shortened, 'earlier message')} of yours no longer fit whole. The log has all.")
        if left_out := len(lines) - len(kept):
            kept[0] += f"\n\n[{count(left_out, 'message')} left out]"
        return "\n\n".join(line for _, line in sorted(kept.items()))

    def _text(self, summary: str) -> str:
        past, unfinished, current = self._words
        heading = prompt("compacted", number=self._conversation.compactions + 1)
        steps = _last_steps(self._conversation.messages[: -self._keep or None], self._share(STEPS))
        parts = [
            f"{heading} {prompt('compacted_search')}" if self._can_search else heading,
            self._loaded_text,
            past,
            prompt("compacted_summary", summary=summary) if summary else "",
            prompt("compacted_steps", steps=steps) if steps else "",
            unfinished,
            current,
        ]
        return "\n\n".join(filter(None, parts))


def _squeezed(turn: list[Message], room: int) -> tuple[int, int | None] | None:
    """The model has not seen these yet, so they are cut short rather than dropped. None if even that can't fit."""
    limit = room
    while sum(size_of(clipped(message, limit)) for message in turn) > room and limit > SHORTEST_CLIP:
        limit = int(limit * 0.9)
    fits = sum(size_of(clipped(message, limit)) for message in turn) <= room + 2 * SHORTEST_CLIP * len(turn)
    return (len(turn), max(limit, SHORTEST_CLIP)) if fits else None


def _last_steps(messages: list[Message], room: int) -> str:
    lines: list[str] = []
    failed: set[str] = set()
    for_calls = room  # messages from other sessions have as much again, since they can't be read a second time
    for message in reversed(messages):
        if isinstance(message, ToolResult) and message.failed:
            failed.add(message.call_id)
        elif isinstance(message, UserMessage) and message.sender == "session" and room > 0:
            lines.append(f"- received: {one_line(message.text, 500)}")
            room -= len(lines[-1])
        elif isinstance(message, Reply):
            new = [_step(unwrapped(call), failed) for call in reversed(message.calls)]
            new = new or [f"- said: {one_line(message.text, 400)}"]
            if (for_calls := for_calls - sum(map(len, new))) >= 0:
                lines += new
    return "\n".join(reversed(lines))


def _step(call: ToolCall, failed: set[str]) -> str:
    line = f"- {call.name} {one_line(subject_of(call), 100)}"
    return f"{line} (failed)" if call.id in failed else line


def _cut(text: str, most_bytes: int) -> str:
    data = text.encode()
    return text if len(data) <= most_bytes else data[:most_bytes].decode(errors="ignore") + " […]"
