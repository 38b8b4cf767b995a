"""What the three wires share. Each has a `body` function and a `Reader` for its stream."""

import json
import math
import os
import re
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import msgspec

from hames.core.events import Json, Reply, TextDelta, ToolCall
from hames.core.seat import Seat
from hames.core.text import clean
from hames.core.usage import Usage
from hames.models.request import Request

OnDelta = Callable[[TextDelta], None]

MAX_NESTING = 100

# Providers refuse a message that is empty.
NO_TEXT = "(no reply)"
NO_OUTPUT = "(no output)"


class StreamReader(Protocol):
    closed: bool  # the stream's last event has come
    complete: bool  # the reply is whole, though its usage may still be to come

    def feed(self, event: Json) -> None: ...

    def reply(self) -> Reply: ...


class WireModule(Protocol):
    PATH: str

    def body(self, seat: Seat, request: Request) -> Json: ...

    @property
    def Reader(self) -> Callable[[Seat, OnDelta], StreamReader]: ...  # noqa: N802


def native_form(reply: Reply, seat: Seat) -> list[Json]:
    """Signatures mean something only to the model that made them."""
    return reply.native if (reply.wire, reply.model) == (seat.wire, seat.model) else []


def parse_arguments(text: str) -> Json | None:
    """Strictly: a repaired fragment could pass for a whole file."""
    try:
        arguments = json.loads(text.strip() or "{}", parse_constant=_not_finite, parse_float=_finite)
        return cleaned(arguments) if isinstance(arguments, dict) else None
    except (ValueError, RecursionError):
        return None


def arguments_text(arguments: Json | None) -> str:
    return msgspec.json.encode(arguments or {}).decode()


def replayable_arguments(text: str, arguments: Json | None) -> str:
    """The model's own bytes, unless they were cut or held half a character: that would spoil every later request."""
    return text if arguments and json.loads(text) == arguments else arguments_text(arguments)


def portable_name(name: str) -> str:
    """A model may call a tool by a name that no provider, its own included, takes back."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unnamed"


def cleaned(value: Any, depth: int = 0) -> Any:
    """Rejoin surrogate pairs that were split between events, and replace the halves that remain."""
    if depth > MAX_NESTING:
        raise ValueError(f"it is nested over {MAX_NESTING} deep")
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, list):
        return [cleaned(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {clean(key): cleaned(item, depth + 1) for key, item in value.items()}
    return value


def new_call_id() -> str:
    return f"call_{os.urandom(8).hex()}"


def unique_id(given: object, earlier: Sequence[ToolCall]) -> str:
    call_id = clean(str(given or ""))
    return call_id if call_id and all(call.id != call_id for call in earlier) else new_call_id()


def tokens(usage: Json, *path: str) -> int:
    value: Any = usage
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return int(value) if isinstance(value, int | float) and 0 < value < 2**40 else 0


def openai_usage(usage: Json, prompt_word: str, output_word: str) -> Usage | None:
    """Both OpenAI wires count cached tokens inside the prompt. A prompt of none means that nothing was counted."""
    prompt = tokens(usage, f"{prompt_word}_tokens")
    if not prompt or (usage.get(f"{output_word}_tokens") is None and usage.get("total_tokens") is None):
        return None
    read = tokens(usage, f"{prompt_word}_tokens_details", "cached_tokens") or tokens(usage, "prompt_cache_hit_tokens")
    written = tokens(usage, f"{prompt_word}_tokens_details", "cache_write_tokens")
    # Some gateways leave thinking out of the output count, but not out of the total.
    output = max(tokens(usage, f"{output_word}_tokens"), tokens(usage, "total_tokens") - prompt)
    reasoning = tokens(usage, f"{output_word}_tokens_details", "reasoning_tokens")
    return Usage(max(0, prompt - read - written), read, written, output, min(reasoning, output))


def tier(holder: Json) -> str | None:
    """The tier that served a request, which may be another than it asked for."""
    served = holder.get("service_tier")
    return served if isinstance(served, str) and served.isidentifier() else None


def reported_cost(seat: Seat, usage: Json) -> float | None:
    cost = usage.get("cost")
    known = seat.provider == "openrouter" and isinstance(cost, int | float) and 0 <= cost < math.inf
    return cost if known else None


def _not_finite(text: str) -> float:
    raise ValueError(f"{text} is not a JSON number")


def _finite(text: str) -> float:
    return float(text) if math.isfinite(float(text)) else _not_finite(text)
