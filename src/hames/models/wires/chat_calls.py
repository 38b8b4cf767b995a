"""Assembles streamed tool calls. Servers disagree on indexes, ids and names, so none of them is trusted alone."""

from hames.core.events import Json, ToolCall
from hames.models.wires import base


class _OpenCall:
    def __init__(self, index: object) -> None:
        self.index = index
        self.id = self.name = self.arguments = ""
        self.extras: Json = {}  # such as Gemini's signature


class CallAssembler:
    def __init__(self) -> None:
        self._calls: list[_OpenCall] = []

    def add(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        piece = function.get("arguments") or ""
        if not isinstance(piece, str):
            piece = base.arguments_text(base.cleaned(piece))
        call = self._call_for(fragment.get("index"), str(fragment.get("id") or ""), function.get("name"), piece)
        call.id = call.id or str(fragment.get("id") or "")
        call.name = str(function.get("name") or call.name)
        if call.arguments == "{}" and piece.strip():  # a placeholder before the real arguments
            call.arguments = ""
        call.arguments += piece
        call.extras |= {k: v for k, v in fragment.items() if v and k not in ("index", "id", "type", "function")}

    def _call_for(self, index: object, call_id: str, name: str | None, piece: str) -> _OpenCall:
        at_index = next((call for call in reversed(self._calls) if call.index == index), None)
        with_id = next((call for call in reversed(self._calls) if call_id and call.id == call_id), None)
        if name and at_index:
            new_id = bool(call_id and at_index.id and not with_id)
            # With no id to tell them apart, a second object after a whole one is a second call.
            second_object = piece.startswith("{") and not call_id and bool(base.parse_arguments(at_index.arguments))
            opens = new_id or second_object
        else:
            opens = bool(name) or not self._calls
        if opens:
            self._calls.append(_OpenCall(index))
            return self._calls[-1]
        if with_id and (not at_index or with_id.index == index):
            return with_id
        return at_index or self._calls[-1]

    def finish(self) -> tuple[list[ToolCall], list[Json]]:
        """The calls, and the same calls as they will be replayed."""
        calls: list[ToolCall] = []
        native = []
        for call in self._calls:
            call_id, name = base.unique_id(call.id, calls), base.portable_name(call.name)
            arguments = base.parse_arguments(call.arguments)
            calls.append(ToolCall(call_id, name, arguments))
            function = {"name": name, "arguments": base.replayable_arguments(call.arguments, arguments)}
            native.append({"id": call_id, "type": "function", "function": function} | call.extras)
        return calls, native
