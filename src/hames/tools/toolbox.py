"""Checks a call against its tool and runs it. Whatever goes wrong comes back as a result that the model can act on."""

from collections.abc import Iterable

import msgspec

from hames.core.events import ToolCall, ToolResult
from hames.core.text import one_line
from hames.tools.base import Context, Tool, ToolError
from hames.tools.bash import BASH
from hames.tools.blocked import BLOCKED
from hames.tools.edit import EDIT
from hames.tools.read import READ
from hames.tools.write import WRITE
from hames.workspace.gate import RefusedError

BUILT_IN = (READ, EDIT, WRITE, BASH, BLOCKED)

CUT_OFF = "Not run: the arguments were cut off or are not valid JSON. Send the call again, and write less at once."


class Toolbox:
    def __init__(self, tools: Iterable[Tool], context: Context) -> None:
        self._tools = {tool.spec.name: tool for tool in tools}
        self._context = context

    def run(self, call: ToolCall) -> ToolResult:
        try:
            tool = self._tool_for(call)
            output = tool.run(_arguments(call, tool), self._context)
        except (ToolError, RefusedError) as error:
            return ToolResult(call.id, str(error), failed=True)
        return ToolResult(call.id, output.text, output.failed, output.image)

    def _tool_for(self, call: ToolCall) -> Tool:
        if call.name not in self._tools:
            raise ToolError(f"There is no tool '{one_line(call.name, 64)}'. The tools are {', '.join(self._tools)}.")
        return self._tools[call.name]


def subject_of(call: ToolCall) -> str:
    """What the call is about, for its line on the screen."""
    arguments = call.arguments or {}
    return one_line(str(arguments.get("command") or arguments.get("path") or arguments.get("reason") or ""), 200)


def _arguments(call: ToolCall, tool: Tool) -> object:
    if call.arguments is None:
        raise ToolError(CUT_OFF)
    try:
        return msgspec.convert(call.arguments, tool.arguments, strict=False)
    except msgspec.ValidationError as error:
        signature = ", ".join(tool.arguments.__struct_fields__)
        hint = "" if call.arguments else " If the arguments were cut off, write less at once."
        raise ToolError(f"Not run: {one_line(str(error), 200)}. {call.name} takes {signature}.{hint}") from None
