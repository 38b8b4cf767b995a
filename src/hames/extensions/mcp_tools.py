"""MCP servers' tools, as the toolbox takes them. Nothing connects until the model looks for a tool."""

import threading
from collections.abc import Mapping
from functools import partial

import msgspec
from msgspec import Struct

from hames.config.schema import McpServer
from hames.config.tuned import place_of
from hames.core.events import Json, ServerFailed, ToolSpec
from hames.core.text import clip
from hames.extensions.mcp.servers import RemoteTool, ServerError, Servers
from hames.extensions.tool_names import mcp_prefix, plain_name
from hames.tools.base import Context, Output, Tool, ToolError

MAX_INSTRUCTION_CHARACTERS = 1500


class Use(Struct):
    """How a server has served. A tool's own error is an answer, and a list of tools is neither."""

    place: str
    answers: int = 0
    failures: int = 0


class McpTools:
    def __init__(self, servers: Servers, configs: Mapping[str, McpServer]) -> None:
        self.servers = servers
        self._configs = configs
        self._reported: list[ServerError] = []
        self._uses: dict[str, Use] = {}
        self._lock = threading.Lock()

    def take_uses(self) -> dict[str, Use]:
        """By server, since they were last taken."""
        with self._lock:
            uses, self._uses = self._uses, {}
        return uses

    def tools(self, name: str, context: Context) -> list[Tool]:
        tools, errors = self.servers.tools([name], context.deadline)
        if errors:
            raise self._failure(errors[0], context)
        self._count(name)
        guidance = clip(self.servers.instructions(name), MAX_INSTRUCTION_CHARACTERS)
        return [
            Tool(_spec(tool), None, partial(self._call, tool), writes=not tool.read_only, guidance=guidance)
            for tool in tools
        ]

    def _call(self, tool: RemoteTool, arguments: Json, context: Context) -> Output:
        context.gate.tool(_spec(tool).name, msgspec.json.encode(arguments).decode(), tool.destructive)
        try:
            result = self.servers.call(tool, arguments, context.deadline)
        except ServerError as error:
            raise self._failure(error, context) from None
        is_garbled = result.flaw == "bad_json"
        self._count(tool.server, answers=not is_garbled, failures=is_garbled)
        text, image = result.text, result.image
        if image and not context.images:
            text, image = f"{text}\n[An image was left out: this seat takes none.]", None
        return Output(context.fitted(text), result.failed, image, result.flaw)

    def _count(self, server: str, answers: int = 0, failures: int = 0) -> None:
        with self._lock:
            use = self._uses.setdefault(server, Use(place_of(msgspec.to_builtins(self._configs[server]))))
            use.answers += answers
            use.failures += failures

    def _failure(self, error: ServerError, context: Context) -> ToolError:
        self._count(error.server, failures=1)
        if error not in self._reported:
            self._reported.append(error)
            context.session.record(ServerFailed(error.server, error.message))
        return ToolError(error.message, error.flaw)


def _spec(tool: RemoteTool) -> ToolSpec:
    return ToolSpec(mcp_prefix(tool.server) + plain_name(tool.name), tool.description, tool.parameters)
