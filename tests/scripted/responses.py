"""OpenAI Responses, used without stored state."""

import time
from collections.abc import Iterator
from itertools import pairwise, takewhile

from tests.scripted.exchange import (
    Received,
    Replayed,
    Reply,
    fragments,
    openai_error,
    openai_usage,
    require,
    require_paired,
    require_unique,
    text_of,
)
from tests.scripted.steps import Json

PATH = "/responses"
INCOMPLETE_REASONS = {"length": "max_output_tokens", "refusal": "content_filter"}
error = openai_error


def whole(reply: Reply) -> Json:
    turn = reply.turn
    return {
        "id": f"resp_{reply.id}",
        "object": "response",
        "created_at": int(time.time()),
        "model": reply.model,
        "status": "incomplete" if turn.stop else "completed",
        "incomplete_details": turn.stop and {"reason": INCOMPLETE_REASONS[turn.stop]},
        "output": _items(reply),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": reply.request.get("tools", []),
        "usage": turn.usage and openai_usage(turn.usage, "input_tokens", "output_tokens"),
    }


def _items(reply: Reply) -> list[Json]:
    turn, items = reply.turn, []
    if turn.reasoning:
        summary = [{"type": "summary_text", "text": turn.reasoning}]
        items.append({"type": "reasoning", "id": f"rs_{reply.id}", "summary": summary, "encrypted_content": reply.seal})
    if turn.text:
        message = {"type": "message", "id": f"msg_{reply.id}", "status": "completed", "role": "assistant"}
        content = [{"type": "output_text", "text": turn.text, "annotations": []}]
        items.append({**message, "phase": "commentary" if turn.calls else "final_answer", "content": content})
    for call_id, call in reply.calls.items():
        head = {"type": "function_call", "id": call_id.replace("call", "fc"), "status": "completed"}
        items.append({**head, "call_id": call_id, "name": call.name, "arguments": call.arguments_text})
    if turn.stop and items:
        items[-1]["status"] = "incomplete"
    return items


def events(reply: Reply) -> Iterator[Json | bytes]:
    for number, (kind, fields) in enumerate(_events(whole(reply))):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def _events(response: Json) -> Iterator[tuple[str, Json]]:
    opened = {**response, "status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
    yield "created", {"response": opened}
    yield "in_progress", {"response": opened}
    for index, item in enumerate(response["output"]):
        yield "output_item.added", {"output_index": index, "item": _opened(item)}
        for kind, fields in _filling(item):
            yield kind, {"output_index": index, "item_id": item["id"], **fields}
        yield "output_item.done", {"output_index": index, "item": item}
    yield response["status"], {"response": response}


def _opened(item: Json) -> Json:
    if item["type"] == "reasoning":
        return {**item, "summary": [], "encrypted_content": item["encrypted_content"][:8]}
    empty = {"content": []} if item["type"] == "message" else {"arguments": ""}
    return {**item, **empty, "status": "in_progress"}


def _filling(item: Json) -> Iterator[tuple[str, Json]]:
    if item["type"] == "function_call":
        yield from (("function_call_arguments.delta", {"delta": piece}) for piece in fragments(item["arguments"]))
        yield "function_call_arguments.done", {"arguments": item["arguments"]}
    elif item["type"] == "message":
        yield from _part(item["content"][0], "content_part", "output_text", {"content_index": 0}, logprobs=[])
    else:
        yield from _part(item["summary"][0], "reasoning_summary_part", "reasoning_summary_text", {"summary_index": 0})


def _part(part: Json, part_event: str, text_event: str, at: Json, **extra: object) -> Iterator[tuple[str, Json]]:
    yield f"{part_event}.added", {**at, "part": {**part, "text": ""}}
    yield from ((f"{text_event}.delta", {**at, **extra, "delta": piece}) for piece in fragments(part["text"]))
    yield f"{text_event}.done", {**at, **extra, "text": part["text"]}
    yield f"{part_event}.done", {**at, "part": part}


def check(received: Received) -> None:
    require(received.body.get("store") is False, "store must be false")
    items = received.messages
    asked: list[str] = []
    answered: list[str] = []
    for item in items:
        if item.get("type") == "function_call":
            asked.append(item["call_id"])
        elif item.get("type") == "function_call_output":
            require(item["call_id"] in asked, f"tool result without its call: {item['call_id']}")
            answered.append(item["call_id"])
    require_unique(asked)
    require_paired(asked, answered)
    for item, following in pairwise([*items, {}]):
        if item.get("type") == "reasoning":
            require(_from_model(following), f"reasoning item without the item that followed it: {item.get('id')}")


def _from_model(item: Json) -> bool:
    return item.get("role") == "assistant" or item.get("type") in ("reasoning", "function_call")


def entries(received: Received) -> list[Json]:
    return received.messages


def replayed(added: list[Json]) -> Replayed:
    items = list(takewhile(_from_model, added))
    reasoning = items[0] if items and items[0].get("type") == "reasoning" else {}
    return Replayed(
        text="".join(text_of(item["content"]) for item in items if "role" in item),
        call_ids=[item["call_id"] for item in items if "call_id" in item],
        reasoning=text_of(reasoning.get("summary")),
        seal=reasoning.get("encrypted_content") or "",
    )
