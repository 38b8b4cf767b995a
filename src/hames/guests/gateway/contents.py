"""What a guest's request holds, in each wire: its instructions, its tools and the results that it brings."""

from collections.abc import Iterator
from typing import Any

import msgspec

from hames.core.events import Json, Reply, ToolCall, ToolResult, ToolSpec, ToolStarted
from hames.core.text import one_line
from hames.guests.gateway.passing import Passing
from hames.models.wires.base import NO_OUTPUT, portable_name
from hames.tools.toolbox import subject_of

INSTRUCTING_ROLES = ("system", "developer")


class Contents:
    """A guest may send anything, so whatever has another shape than expected counts as absent."""

    def __init__(self, request: Passing) -> None:
        try:
            self._body: Json = msgspec.json.decode(request.body)
        except (ValueError, RecursionError):  # such as a number out of range, which is the provider's to judge
            self._body = {}
        self._messages = _tables(self._body.get("input" if request.wire == "responses" else "messages"))
        lists = [self._body.get("tools"), *(one.get("tools") for one in self._messages)]
        self.tools = {tool.name: tool for listed in lists for tool in _tools(listed)}

    @property
    def system(self) -> str:
        texts = [_text(self._body.get("system") or self._body.get("instructions"))]
        for message in self._messages:
            if message.get("role") == "user":
                break
            texts.append(_text(message.get("content")) if message.get("role") in INSTRUCTING_ROLES else "")
        return "\n\n".join(filter(None, texts))

    @property
    def other_text(self) -> str:
        """All that the messages say, besides `system`."""
        first = next((place for place, one in enumerate(self._messages) if one.get("role") == "user"), 0)
        return "\n\n".join(filter(None, (_text(message.get("content")) for message in self._messages[first:])))

    def results(self) -> Iterator[ToolResult]:
        for message in self._messages:
            if message.get("role") == "tool":
                yield _result(message.get("tool_call_id"), message.get("content"))
            elif str(message.get("type")).endswith("_output"):
                yield _result(message.get("call_id"), message.get("output"))
            for block in _tables(message.get("content")):
                if block.get("type") == "tool_result":
                    yield _result(block.get("tool_use_id"), block.get("content"), bool(block.get("is_error")))

    def problems_with(self, calls: list[ToolCall]) -> dict[str, str]:
        """Of those that are not valid, by id."""
        return {call.id: problem for call in calls if (problem := self._problem_with(call))}

    def _problem_with(self, call: ToolCall) -> str:
        """Empty for a valid call."""
        import jsonschema
        from referencing import Registry

        if call.name not in self.tools:
            return "no such tool was offered"
        if call.arguments is None:
            return "its arguments are not a JSON object"
        schema = self.tools[call.name].parameters
        try:
            kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
            error = next(kind(schema, registry=Registry()).iter_errors(call.arguments), None)  # which fetches nothing
        except Exception:  # the schema is the guest's, and one that is broken says nothing about the call
            return ""
        return one_line(f"{error.json_path}: {error.message}", 200) if error else ""


def calls_of(reply: Reply) -> list[ToolCall]:
    """With those whose argument is free text, which our own loop never offers."""
    custom = (item for item in reply.native if item.get("type") == "custom_tool_call")
    return reply.calls + [
        ToolCall(str(item.get("call_id")), portable_name(str(item.get("name"))), {"input": item.get("input")})
        for item in custom
    ]


def start_of(call: ToolCall, problems: dict[str, str]) -> ToolStarted:
    problem = problems.get(call.id, "")
    return ToolStarted(call.id, call.name, subject_of(call), not problem, problem)


def _tools(listed: Any) -> Iterator[ToolSpec]:
    for entry in _tables(listed):
        tool = entry["function"] if isinstance(entry.get("function"), dict) else entry
        if tool.get("type") == "namespace":
            yield from _tools(tool.get("tools"))
        else:
            schema = tool.get("parameters") or tool.get("input_schema")
            name = portable_name(str(tool.get("name") or tool.get("type")))
            yield ToolSpec(name, str(tool.get("description") or ""), schema if isinstance(schema, dict) else {})


def _result(call_id: object, content: Any, failed: bool = False) -> ToolResult:
    return ToolResult(str(call_id), _text(content).strip() or NO_OUTPUT, failed)


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in _tables(content) if isinstance(block.get("text"), str))


def _tables(value: Any) -> list[Json]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []
