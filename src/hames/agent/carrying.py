"""What outlives a compaction. Code carries the user's words and the standing instructions; a summary only adds."""

from hames.agent.prompt import prompt
from hames.core.events import Compacted, Message, Reply, ToolResult, UserMessage
from hames.core.text import BYTES_PER_TOKEN, count, listed, one_line
from hames.sessions.conversation import Conversation, Said, clipped, compacted, size_of
from hames.tools.shelf import unwrapped
from hames.tools.toolbox import subject_of

# Shares of the room that the prefix and the current task leave, and the most bytes that each may take.
LOADED = (0.35, 200_000)
PAST = (0.15, 80_000)
SUMMARY = (0.10, 16_000)
STEPS = (0.04, 4_000)
TAIL = (0.20, 80_000)
SHORTEST_CLIP = 200


class Carrying:
    """`usable` is the size in tokens at which the next compaction would come."""

    def __init__(self, conversation: Conversation, size: int, usable: int, can_search: bool) -> None:
        self.remarks: list[str] = []
        self._conversation = conversation
        self._size = size
        self._can_search = can_search
        self._bytes_per_token = min(BYTES_PER_TOKEN, (conversation.prefix_size + conversation.size) / max(1, size))
        current = sum(len(said.text.encode()) for said in conversation.said if self._is_current(said))
        self._room = max(0, usable * self._bytes_per_token - conversation.prefix_size - current)
        self.summary_bytes = self._share(SUMMARY)
        self._keep, self._clip = self._tail()
        self._standing = self._carried()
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

    def _tail(self) -> tuple[int, int | None]:
        """How many messages stay, never parting a call from its result, and what they are clipped to."""
        messages, room = self._conversation.messages, self._share(TAIL)
        keep = total = 0
        for number, message in enumerate(reversed(messages[1:]), 1):
            total += size_of(message)
            if isinstance(message, ToolResult):
                continue
            if total > room:
                return (keep, None) if keep else _squeezed(messages[-number:], room)
            keep = number
        return keep, None

    def _carried(self) -> list[str]:
        messages = self._conversation.messages
        in_tail = sum(isinstance(m, UserMessage) and m.sender == "user" for m in messages[len(messages) - self._keep :])
        said = self._conversation.said[: len(self._conversation.said) - in_tail]
        past = self._past([one for one in said if not self._is_current(one)])
        current = "\n\n".join(one.text for one in said if self._is_current(one))
        return [
            self._loaded(),
            prompt("compacted_past", messages=past) if past else "",
            prompt("compacted_current", messages=current) if current else "",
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

    def _past(self, past: list[Said]) -> str:
        """The first message, which tends to set the rules, and then the latest that fit."""
        room = self._share(PAST)
        lines: dict[int, str] = {}
        for position in [0, *range(len(past) - 1, 0, -1)] if past else ():
            said, most = past[position], max(SHORTEST_CLIP, self._share(PAST) // (1 if len(past) == 1 else 2))
            line = f"[ended: {said.ending or 'unfinished'}] {_cut(said.text, most)}"
            if (room := room - len(line.encode())) < 0 and lines:
                break
            lines[position] = line
        if missing := len(past) - len(lines):
            self.remarks.append(f"{count(missing, 'earlier message')} of yours no longer fit. The log has them all.")
            lines[0] += f"\n\n[{count(missing, 'message')} left out]"
        return "\n\n".join(line for _, line in sorted(lines.items()))

    def _text(self, summary: str) -> str:
        loaded, past, current = self._standing
        heading = prompt("compacted", number=self._conversation.compactions + 1)
        steps = _last_steps(self._conversation.messages[: -self._keep or None], self._share(STEPS))
        parts = [
            heading + f" {prompt('compacted_search')}" * self._can_search,
            loaded,
            past,
            prompt("compacted_summary", summary=summary) if summary else "",
            prompt("compacted_steps", steps=steps) if steps else "",
            current,
        ]
        return "\n\n".join(filter(None, parts))


def _squeezed(turn: list[Message], room: int) -> tuple[int, int | None]:
    """The model has not seen the last results yet, so they are cut short rather than dropped."""
    limit = max(SHORTEST_CLIP, (room - size_of(turn[0]) * isinstance(turn[0], Reply)) // len(turn))
    fits = sum(size_of(clipped(message, limit)) for message in turn) <= 2 * room + SHORTEST_CLIP * len(turn)
    return (len(turn), limit) if fits else (0, None)


def _last_steps(messages: list[Message], room: int) -> str:
    lines: list[str] = []
    failed: set[str] = set()
    for message in reversed(messages):
        if isinstance(message, ToolResult) and message.failed:
            failed.add(message.call_id)
        elif isinstance(message, Reply):
            calls = [unwrapped(call) for call in reversed(message.calls)]
            new = [f"- {one.name} {one_line(subject_of(one), 100)}" + " (failed)" * (one.id in failed) for one in calls]
            new = new or [f"- said: {one_line(message.text, 400)}"]
            if (room := room - sum(map(len, new))) < 0:
                break
            lines += new
    return "\n".join(reversed(lines))


def _cut(text: str, most_bytes: int) -> str:
    data = text.encode()
    return text if len(data) <= most_bytes else data[:most_bytes].decode(errors="ignore") + " […]"
