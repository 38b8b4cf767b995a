"""A guest's request on its way through. Only its top-level fields are looked at, and the rest goes on as it came."""

import json
import re
from collections import Counter
from functools import cached_property
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import replace

from hames.core.outcome import Ending
from hames.core.seat import Seat, Wire
from hames.core.text import clean
from hames.guests.gateway.effort import with_effort
from hames.models.client import CAP_FIELDS
from hames.models.request import TOKENS_AROUND_MESSAGE, TOKENS_AROUND_TOOLS, TOKENS_PER_IMAGE, Terms

OTHER_MODELS = ("models", "fallbacks")  # what a provider may fall back to
UNBOUNDED = ("previous_response_id", "conversation", "prompt", "background")  # their size or cost is out of our sight
LINKS = (re.compile(rb'url"\s*:\s*"http'), re.compile(rb'file_id"'))
LEAST_THINKING_BUDGET = 1024
CONVERSATIONS_KEPT = 16
MOST_DROPPED = 0.1  # of a prompt's pieces, by the next one in its conversation

Fields = dict[str, Any]  # each still as JSON text, unless it has been replaced
Pieces = dict[int, int]  # the most tokens of a prompt's messages and other fields, by hash
Cap = Annotated[int, Meta(le=2**40)]
KINDS: dict[str, Any] = {
    "stream": bool,
    "n": int,
    "tools": list[Raw],
    "speed": str,
    "service_tier": str,
    "thinking": dict,
}
# Any shape will do, if it can be decoded: these are read again on the run's thread, where nothing can be refused.
KINDS |= dict.fromkeys(("tool_choice", "reasoning", "reasoning_effort", "output_config"), Any)


class Counted:
    """Recent prompts with the provider's count of each. One that repeats most of another is hardly larger."""

    def __init__(self) -> None:
        self._prompts: list[tuple[Pieces, int]] = []

    def add(self, pieces: Pieces, tokens: int) -> None:
        """It takes the place of those that it carries on. Should two threads add at once, one estimate is looser."""
        others = [old for old in self._prompts if len(old[0].keys() - pieces.keys()) > len(old[0]) * MOST_DROPPED]
        self._prompts = [(pieces, tokens), *others][:CONVERSATIONS_KEPT]

    def most_tokens(self, pieces: Pieces) -> int:
        """No token is shorter than a byte."""
        most = TOKENS_AROUND_TOOLS + sum(pieces.values())
        for known, tokens in self._prompts:
            if tokens < most:
                most = min(most, tokens + sum(map(pieces.__getitem__, pieces.keys() - known)))
        return most


class Passing(Struct, frozen=True, dict=True):
    wire: Wire
    fields: Fields
    cap_fields: tuple[str, ...]  # those that the provider is known to heed, the usual one first
    counted: Counted

    @classmethod
    def pinned(cls, wire: Wire, body: bytes, seat: Seat, counted: Counted) -> "Passing":
        """To the seat's model, effort and cap. Raises ValueError for what is no request."""
        if not body.isascii():
            body.decode()  # which a field that is kept as text would never be
        try:
            fields: Fields = msgspec.json.decode(body, type=dict[str, Raw])
        except msgspec.DecodeError:  # half an emoji, at best
            fields = msgspec.json.decode(clean(json.dumps(json.loads(body), ensure_ascii=False)), type=dict[str, Raw])
        fields = {name: value for name, value in fields.items() if name not in OTHER_MODELS}
        fields = with_effort(fields, wire, seat)
        fields |= (seat.body if wire == seat.wire else {}) | {"model": seat.model}
        request = cls(wire, fields, _cap_fields(wire, seat), counted)
        for name, kind in (KINDS | dict.fromkeys(CAP_FIELDS, Cap)).items():
            try:
                request.get(name, kind)
            except msgspec.ValidationError as error:
                raise ValueError(f"'{name}': {error}") from None
        if wire == "chat" and request.get("stream", bool):  # or the reply would not say what it cost
            fields["stream_options"] = (request.get("stream_options", dict) or {}) | {"include_usage": True}
        return request.capped(seat.max_output) if seat.max_output else request

    def get(self, name: str, kind: Any) -> Any:
        value = self.fields.get(name)
        return msgspec.json.decode(value, type=kind | None) if isinstance(value, Raw) else value

    @property
    def body(self) -> bytes:
        return msgspec.json.encode(self.fields)

    @property
    def has_tools(self) -> bool:
        """The agent's own steps do. A title or a summary mostly doesn't, or leaves the model no choice of them."""
        choice = self.get("tool_choice", Any)
        if choice == "none" or (isinstance(choice, dict) and choice.get("type") in ("none", "function", "tool")):
            return False
        is_listed = bool(self.get("tools", list[Raw]))
        return is_listed or (self.wire == "responses" and b'"additional_tools"' in bytes(self.fields.get("input", b"")))

    @property
    def max_output(self) -> int | None:
        """To some servers, a cap below 1 means none."""
        return max((cap for name in CAP_FIELDS if (cap := self.get(name, int) or 0) > 0), default=None)

    def capped(self, max_output: int) -> "Passing":
        """It is never raised."""
        max_output = min(max_output, self.max_output or max_output)
        names = [name for name in self.cap_fields if self.get(name, int) is not None] or self.cap_fields[:1]
        fields = {name: value for name, value in self.fields.items() if name in names or name not in CAP_FIELDS}
        fields |= dict.fromkeys(names, max_output)
        thinking = self.get("thinking", dict) or {}
        budget, is_lowered = thinking.get("budget_tokens"), max_output != self.max_output
        if is_lowered and isinstance(budget, int) and budget >= max_output:  # it must fit the cap
            fits = max_output > LEAST_THINKING_BUDGET
            fields["thinking"] = thinking | {"budget_tokens": max_output - 1} if fits else {"type": "disabled"}
        return replace(self, fields=fields)

    def terms(self, seat: Seat) -> Terms:
        unbounded = [name for name in UNBOUNDED if self.get(name, Any)]
        if (self.get("n", int) or 1) > 1:
            unbounded.append("n")
        if unbounded:
            raise Ending("cost_limit", f"A request with '{unbounded[0]}' can't be held to a budget.")
        body = self.body
        linked_images = sum(len(link.findall(body)) for link in LINKS)
        most = self.counted.most_tokens(self.pieces) + TOKENS_PER_IMAGE * linked_images
        return Terms(most, self.tier, b'"1h"' in body)

    @property
    def tier(self) -> str | None:
        tier: str | None = "fast" if self.get("speed", str) == "fast" else self.get("service_tier", str)
        return tier

    @cached_property
    def pieces(self) -> Pieces:
        texts: list[bytes] = []
        for name, value in self.fields.items():
            text = msgspec.json.encode(value)
            is_history = name in ("messages", "input") and text.startswith(b"[")
            texts += map(bytes, msgspec.json.decode(text, type=list[Raw])) if is_history else [text]
        pieces = Pieces()
        for text, times in Counter(texts).items():
            pieces[hash((self.wire, text, times))] = (len(text) + TOKENS_AROUND_MESSAGE) * times
        return pieces


def _cap_fields(wire: Wire, seat: Seat) -> tuple[str, ...]:
    if wire != "chat":
        return ("max_output_tokens",) if wire == "responses" else ("max_tokens",)
    if seat.provider == "openai":
        return "max_completion_tokens", "max_tokens"
    return ("max_tokens",) if seat.provider else ("max_tokens", "max_completion_tokens")
