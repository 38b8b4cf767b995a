"""Checks a call against its tool and runs it. Whatever goes wrong comes back as a result that the model can act on."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import msgspec

from hames.core.events import ToolCall, ToolResult
from hames.core.text import clean, one_line
from hames.tools.base import Context, Tool, ToolError
from hames.tools.bash import BASH
from hames.tools.blocked import BLOCKED
from hames.tools.edit import EDIT
from hames.tools.read import READ
from hames.tools.shelf import Shelf, unwrapped
from hames.tools.write import WRITE
from hames.workspace.gate import RefusedError

BUILT_IN = (READ, EDIT, WRITE, BASH, BLOCKED)

CUT_OFF = "Not run: the arguments were cut off or are not valid JSON. Send the call again, and write less at once."


class Watcher(Protocol):
    """Sees every call. `before` may change it, or refuse it by raising RefusedError."""

    def before(self, call: ToolCall) -> ToolCall: ...

    def after(self, call: ToolCall, result: ToolResult) -> ToolResult: ...


class Toolbox:
    """A tool on the shelf can be called by its own name too, as models often do once they know it."""

    def __init__(
        self, tools: Iterable[Tool], context: Context, shelf: Shelf | None = None, watchers: Sequence[Watcher] = ()
    ) -> None:
        self._tools = {tool.spec.name: tool for tool in tools}
        self._context = context
        self._shelf = shelf
        self._watchers = watchers

    def run(self, call: ToolCall) -> ToolResult:
        self._context.deadline.enforce()
        call = as_sent = unwrapped(call)
        try:
            tool = self._tool_for(call)
            _arguments(call, tool)  # so that no watcher sees a malformed call
            for watcher in self._watchers:
                call = watcher.before(call)
            output = tool.run(_arguments(call, tool), self._context)
        except ToolError as error:
            is_a_hooks_doing = error.flaw == "malformed_call" and call != as_sent
            return ToolResult(call.id, clean(str(error)), failed=True, flaw=None if is_a_hooks_doing else error.flaw)
        except RefusedError as error:
            return ToolResult(call.id, clean(str(error)), failed=True)
        finally:
            self._context.gate.grants.approvals.stand_in = None
        result = ToolResult(
            call.id, output.text + self._unseen_guidance(tool), output.failed, output.image, output.flaw
        )
        for watcher in self._watchers:
            result = watcher.after(call, result)
        return result

    def _unseen_guidance(self, tool: Tool) -> str:
        """A plugin's or a server's, if the model called the tool without finding it, or a compaction has been since."""
        conversation = self._context.session.conversation
        if not tool.guidance or tool.arguments or not conversation.prefix:
            return ""
        texts = (conversation.prefix.system, *(message.text for message in conversation.messages))
        return "" if any(tool.guidance in text for text in texts) else f"\n\n[About this tool] {tool.guidance}"

    def _tool_for(self, call: ToolCall) -> Tool:
        if call.name in self._tools:
            return self._tools[call.name]
        if self._shelf and (tool := self._shelf.get(call.name, self._context)):
            return tool
        hint = self._shelf.nearest(call.name, self._context) if self._shelf else ""
        problem = f"There is no tool '{one_line(call.name, 64)}'.{hint} The tools are {', '.join(self._tools)}."
        raise ToolError(problem, "malformed_call")


def subject_of(call: ToolCall) -> str:
    """What the call is about, for its line on the screen."""
    arguments = call.arguments or {}
    named = (arguments.get(key) for key in ("command", "path", "reason", "url", "query", "name"))
    first_text = next((value for value in (*named, *arguments.values()) if value and isinstance(value, str)), "")
    return one_line(first_text, 200)


def _arguments(call: ToolCall, tool: Tool) -> object:
    if call.arguments is None:
        raise ToolError(CUT_OFF, "malformed_call")
    if tool.arguments is None:
        return call.arguments
    try:
        return msgspec.convert(call.arguments, tool.arguments, strict=False)
    except msgspec.ValidationError as error:
        signature = ", ".join(tool.arguments.__struct_fields__)
        hint = "" if call.arguments else " If the arguments were cut off, write less at once."
        problem = f"Not run: {one_line(str(error), 200)}. {call.name} takes {signature}.{hint}"
        raise ToolError(problem, "malformed_call") from None
