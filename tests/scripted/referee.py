"""Holds a request to the parameter types of the vendors' own SDKs. Importing them is slow, so it happens on use."""

import functools
import importlib
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails, SchemaValidator

from tests.scripted.exchange import Received

PARAMS = {
    "chat": ("openai.types.chat.completion_create_params", "CompletionCreateParams"),
    "responses": ("openai.types.responses.response_create_params", "ResponseCreateParams"),
    "messages": ("anthropic.types.message_create_params", "MessageCreateParams"),
}


def check_request(received: Received) -> None:
    """Raise AssertionError unless the body fits. Unknown keys pass below the top level, where dialects put theirs."""
    known_keys, validator = _params(received.wire, bool(received.body.get("stream")))
    if unknown := sorted(received.body.keys() - known_keys):
        raise AssertionError(f"keys that the {received.wire} SDK does not know: {unknown}")
    try:
        validator.validate_python(received.body, strict=True)
    except ValidationError as error:
        problems = "\n".join(_telling(error.errors()))
        raise AssertionError(f"the {received.wire} SDK's types reject this request:\n{problems}") from None


def _telling(problems: list[ErrorDetails]) -> list[str]:
    """A union fails once for each member. Leave out the members meant for another `type` or `role`."""
    mistagged = [problem["loc"][:-1] for problem in problems if problem["loc"][-1] in ("type", "role")]
    others = {place for place in mistagged if str(place[-1])[0].isupper()}  # a member goes by its class name
    kept = [problem for problem in problems if not any(problem["loc"][: len(other)] == other for other in others)]
    return [
        ".".join(str(place).split("[")[0] for place in problem["loc"]) + f": {problem['msg']}"
        for problem in (kept or problems)[:10]
    ]


@functools.cache
def _params(wire: str, streamed: bool) -> tuple[set[str], SchemaValidator]:
    module, name = PARAMS[wire]
    params = getattr(importlib.import_module(module), name + ("Streaming" if streamed else "NonStreaming"))
    return set(params.__annotations__), SchemaValidator(_eager(TypeAdapter(params).core_schema))


def _eager(schema: Any) -> Any:
    """Turn each Iterable into a list. Pydantic checks an Iterable only as it is read, so any union member would fit."""
    if isinstance(schema, list | tuple):
        return type(schema)(map(_eager, schema))
    if isinstance(schema, dict):
        eager = {key: _eager(value) for key, value in schema.items()}
        return {**eager, "type": "list"} if eager.get("type") == "generator" else eager
    return schema
