"""The rules that span requests: a conversation only grows, and reasoning comes back as it was issued."""

from dataclasses import dataclass
from typing import Any

from tests.scripted.exchange import Received, Reply, require
from tests.scripted.steps import compact
from tests.scripted.wires import WIRES

# The model reads these as written, so the order of their keys counts and nothing in them is a cache marker.
VERBATIM_KEYS = ("input", "input_schema", "parameters")


def canonical(value: Any) -> Any:
    """Drop what does not change the prompt: cache markers, and whether text is a string or one block."""
    if isinstance(value, list):
        items = [canonical(item) for item in value]
        lone_text = len(items) == 1 and isinstance(items[0], dict) and items[0].keys() == {"type", "text"}
        return items[0]["text"] if lone_text else items
    if isinstance(value, dict):
        kept = {key: item for key, item in value.items() if key != "cache_control"}
        return {key: compact(item) if key in VERBATIM_KEYS else canonical(item) for key, item in kept.items()}
    return value


def entries(received: Received) -> list[Any]:
    return WIRES[received.wire].entries(received)


def first_rewrite(before: Received, after: Received) -> str | None:
    """Name the first part of `before` that `after` does not repeat."""
    for key in ("tools", "system", "instructions"):
        if canonical(before.body.get(key)) != canonical(after.body.get(key)):
            return key
    later = entries(after)
    for index, entry in enumerate(entries(before)):
        if index >= len(later) or canonical(entry) != canonical(later[index]):
            return f"entry {index}, which was {compact(entry)[:200]}"
    return None


@dataclass
class Exchange:
    request: Received
    reply: Reply | None = None


class History:
    """Knows a conversation by its wire, its model and its first user message."""

    def __init__(self) -> None:
        self._latest: dict[str, Exchange] = {}
        self._signed: dict[str, Received] = {}

    def forget(self) -> None:
        self._latest.clear()

    def check(self, received: Received) -> None:
        if latest := self._latest.get(_conversation(received)):
            rewrite = first_rewrite(latest.request, received)
            require(not rewrite, f"rewritten history: {rewrite}")
            if latest.reply and latest.reply.turn.reasoning:
                _check_reasoning(received, latest.request, latest.reply)
        if received.wire == "messages":
            self._check_signatures(received)

    def record(self, received: Received) -> None:
        self._latest[_conversation(received)] = Exchange(received)

    def record_reply(self, received: Received, reply: Reply) -> None:
        self._signed[reply.seal] = received
        for exchange in self._latest.values():
            if exchange.request is received:
                exchange.reply = reply

    def _check_signatures(self, received: Received) -> None:
        """A signature is bound to all that came before it, so a new history must drop its thinking blocks."""
        for entry in entries(received):
            signed = self._signed.get(entry.get("signature"))
            if signed and signed.body["model"] == received.body["model"]:
                require(not first_rewrite(signed, received), "a thinking block is bound to a different history")


def _conversation(received: Received) -> str:
    opening = next((message for message in received.messages if message.get("role") == "user"), {})
    return compact([received.wire, received.body["model"], canonical(opening.get("content"))])


def _check_reasoning(received: Received, previous: Received, reply: Reply) -> None:
    """Only the last reply needs this: the earlier ones are by now part of a history that must be repeated."""
    back = WIRES[received.wire].replayed(entries(received)[len(entries(previous)) :])
    same_reasoning = back.reasoning == reply.turn.reasoning
    same_text = back.text and back.text == reply.turn.text
    if same_reasoning or same_text or back.seal == reply.seal or reply.calls.keys() & back.call_ids:
        require(back.reasoning or back.seal, "reasoning is missing from a replayed turn")
        require(same_reasoning and back.seal in (None, reply.seal), "reasoning came back changed")
