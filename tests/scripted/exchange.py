"""A request and its reply, in the terms that all three wires share."""

import json
import secrets
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from tests.scripted.steps import Call, Json, Turn, Usage


class InvalidRequestError(Exception):
    """A provider would refuse this request, or would lose its cache over it."""


def require(holds: object, reason: str) -> None:
    if not holds:
        raise InvalidRequestError(reason)


def require_unique(call_ids: list[str]) -> None:
    repeated = [call_id for call_id, count in Counter(call_ids).items() if count > 1]
    require(not repeated, f"duplicate call ids: {repeated}")


def require_paired(call_ids: list[str], result_ids: list[str]) -> None:
    unanswered, unasked = Counter(call_ids) - Counter(result_ids), Counter(result_ids) - Counter(call_ids)
    require(not unanswered, f"tool call without its result: {list(unanswered)}")
    require(not unasked, f"tool result without its call: {list(unasked)}")


def parse_json(text: str) -> Any:
    """Parse as a provider does. Python alone would accept NaN and lone surrogates."""
    value = json.loads(text)
    json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    return value


def blocks_of(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(content: str | list[Json] | None) -> str:
    return "\n".join(block["text"] for block in blocks_of(content) if "text" in block)


def fragments(text: str) -> list[str]:
    size = max(1, len(text) // 3)
    return [text[start : start + size] for start in range(0, len(text), size)]


@dataclass
class Received:
    """One request. The times are `time.monotonic()`; `answered_at` is None until the reply is sent."""

    path: str
    wire: str
    headers: dict[str, str]
    body: Json
    received_at: float
    answered_at: float | None = None

    @property
    def messages(self) -> list[Json]:
        """The messages as sent; on Responses, the input items."""
        messages = self.body.get("input" if self.wire == "responses" else "messages") or []
        return [{"role": "user", "content": messages}] if isinstance(messages, str) else messages

    @property
    def text(self) -> str:
        """All the system, user and tool-result text."""
        return "\n".join(text for _, text in self._inputs())

    @property
    def results(self) -> list[str]:
        return [text for role, text in self._inputs() if role == "tool"]

    @property
    def last(self) -> str:
        """The text of the last user message or tool result."""
        return next((text for role, text in reversed(self._inputs()) if role in ("user", "tool")), "")

    def _inputs(self) -> list[tuple[str, str]]:
        system = self.body.get("system") or self.body.get("instructions")
        inputs = [("system", text_of(system))] if system else []
        for message in self.messages:
            role = message.get("role")
            if message.get("type") == "function_call_output":
                inputs.append(("tool", text_of(message["output"])))
            elif role not in (None, "assistant"):
                blocks = blocks_of(message.get("content"))
                results = [block for block in blocks if block.get("type") == "tool_result"]
                inputs += [("tool", text_of(result.get("content"))) for result in results]
                if not results or text_of(blocks):
                    inputs.append((role, text_of(blocks)))
        return inputs


@dataclass(frozen=True)
class Reply:
    """A scripted turn, with the ids that the server gave it."""

    turn: Turn
    request: Json
    id: str = field(default_factory=lambda: secrets.token_hex(6))

    @property
    def model(self) -> str:
        return self.request.get("model", "")

    @property
    def calls(self) -> dict[str, Call]:
        return {f"call_{self.id}{index}": call for index, call in enumerate(self.turn.calls)}

    @property
    def seal(self) -> str:
        """The opaque token that goes with the reasoning: a signature, or encrypted content."""
        return f"sealed+{self.id}/=="


@dataclass(frozen=True)
class Replayed:
    """An assistant turn as the client sent it back. `seal` is None on a wire that has none."""

    text: str
    call_ids: list[str]
    reasoning: str
    seal: str | None


def openai_usage(usage: Usage, input_name: str, output_name: str) -> Json:
    """Both OpenAI wires count cached tokens inside the prompt, under different names."""
    prompt = usage.input + usage.cache_read + usage.cache_write
    return {
        input_name: prompt,
        f"{input_name}_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
        output_name: usage.output,
        f"{output_name}_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": prompt + usage.output,
    }


def openai_error(status: int, message: str) -> Json:
    kind = "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
    code = {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(status)
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}
