"""Anthropic Messages."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from tests.scripted.exchange import (
    Received,
    Replayed,
    Reply,
    blocks_of,
    fragments,
    require,
    require_paired,
    require_unique,
    text_of,
)
from tests.scripted.steps import Call, Json

PATH = "/messages"
MOST_CACHE_MARKERS = 4
FIRST_VERSION_WITHOUT_SAMPLING = "2026-10-21"
ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


def error(status: int, message: str) -> Json:
    kind = ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_scripted"}


def whole(reply: Reply) -> Json:
    content = [block for block, _, _ in _blocks(reply)]
    return {**_head(reply), "content": content, **_stop(reply), **_usage(reply)}


def events(reply: Reply) -> Iterator[Json | bytes]:
    opened = {**_head(reply), "content": [], "stop_reason": None, "stop_sequence": None}
    if usage := _usage(reply).get("usage"):
        opened["usage"] = {**usage, "output_tokens": 1, "output_tokens_details": None}
    yield {"type": "message_start", "message": opened}
    yield {"type": "ping"}
    for index, (block, emptied, deltas) in enumerate(_blocks(reply)):
        yield {"type": "content_block_start", "index": index, "content_block": block | emptied}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": _stop(reply), **_usage(reply)}
    yield {"type": "message_stop"}


def _blocks(reply: Reply) -> Iterator[tuple[Json, Json, list[Json]]]:
    """Each block, with the fields that are empty when it opens and the deltas that fill them."""
    turn = reply.turn
    if turn.reasoning:
        yield (
            {"type": "thinking", "thinking": turn.reasoning, "signature": reply.seal},
            {"thinking": "", "signature": ""},
            [
                *({"type": "thinking_delta", "thinking": piece} for piece in fragments(turn.reasoning)),
                {"type": "signature_delta", "signature": reply.seal},
            ],
        )
    if turn.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in fragments(turn.text)]
        yield {"type": "text", "text": turn.text}, {"text": ""}, deltas
    for call_id, call in reply.calls.items():
        pieces = ["", *fragments(call.arguments_text if call.arguments else "")]  # no arguments, no JSON
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        yield {"type": "tool_use", "id": call_id, "name": call.name, "input": _input(call)}, {"input": {}}, deltas


def _input(call: Call) -> Json:
    try:
        return json.loads(call.arguments_text)
    except ValueError:
        return {}


def _head(reply: Reply) -> Json:
    return {"id": f"msg_{reply.id}", "type": "message", "role": "assistant", "model": reply.model}


def _stop(reply: Reply) -> Json:
    reasons = {None: "tool_use" if reply.calls else "end_turn", "length": "max_tokens", "refusal": "refusal"}
    return {"stop_reason": reasons[reply.turn.stop], "stop_sequence": None}


def _usage(reply: Reply) -> Json:
    if not (usage := reply.turn.usage):
        return {}
    counts = {
        "input_tokens": usage.input,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": usage.cache_write,
        "output_tokens": usage.output,
        "output_tokens_details": {"thinking_tokens": usage.reasoning},
    }
    return {"usage": counts}


def check(received: Received) -> None:
    body, version = received.body, received.headers.get("anthropic-version", "")
    require(version, "the anthropic-version header is required")
    require(isinstance(body.get("max_tokens"), int), "max_tokens is required")
    sampling = sorted(body.keys() & {"temperature", "top_p", "top_k"})
    require(not sampling or version < FIRST_VERSION_WITHOUT_SAMPLING, f"version {version} does not take {sampling}")
    require(all(message["content"] for message in received.messages), "a message has empty content")

    blocks = [*blocks_of(body.get("system") or None), *entries(received)]
    blocks += [inner for result in _of_type(blocks, "tool_result") for inner in blocks_of(result.get("content") or [])]
    require(all(block["text"].strip() for block in _of_type(blocks, "text")), "a text block is empty")
    markers = sum(bool(holder.get("cache_control")) for holder in (body, *body.get("tools", []), *blocks))
    require(markers <= MOST_CACHE_MARKERS, f"{markers} cache markers, of at most {MOST_CACHE_MARKERS}")

    calls = _of_type(blocks, "tool_use")
    for call in calls:
        require(re.fullmatch(r"[A-Za-z0-9_-]+", call["id"]), f"bad characters in the tool id {call['id']!r}")
        require(isinstance(call["input"], dict), f"the input of {call['id']} is not an object")
    require_unique([call["id"] for call in calls])
    for earlier, later in pairwise([[], *(blocks_of(message["content"]) for message in received.messages), []]):
        results = _of_type(later, "tool_result")
        require_paired([call["id"] for call in _of_type(earlier, "tool_use")], [r["tool_use_id"] for r in results])
        require(later[: len(results)] == results, "tool results must come first in their message")


def _of_type(blocks: list[Json], kind: str) -> list[Json]:
    return [block for block in blocks if block["type"] == kind]


def entries(received: Received) -> list[Json]:
    """One entry for each block: the provider joins neighbours of one role, so adding to the last message extends it."""
    return [
        {"role": message["role"], **block} for message in received.messages for block in blocks_of(message["content"])
    ]


def replayed(added: list[Json]) -> Replayed:
    blocks = list(takewhile(lambda block: block["role"] == "assistant", added))
    thinking = blocks[0] if blocks and blocks[0]["type"] == "thinking" else {}
    call_ids = [call["id"] for call in _of_type(blocks, "tool_use")]
    return Replayed(text_of(blocks), call_ids, thinking.get("thinking", ""), thinking.get("signature", ""))
