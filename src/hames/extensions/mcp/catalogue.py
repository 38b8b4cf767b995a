"""A connected server's tools, with two more that stand for its resources."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import mcp_types as types
from mcp import Client
from mcp.shared.exceptions import MCPError

from hames.core.events import Json
from hames.core.text import clean, one_line
from hames.extensions.mcp.content import result_from
from hames.extensions.mcp.remote import RemoteResult, RemoteTool, UnusableError
from hames.extensions.mcp.settings import Settings

MAX_ENTRIES, MAX_PAGES = 2000, 100
RESOURCE_TOOLS: dict[str, tuple[str, Json]] = {
    "list_resources": (
        "List this server's resources and URI templates.",
        {"type": "object", "properties": {}},
    ),
    "read_resource": (
        "Read one of this server's resources.",
        {"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]},
    ),
}


class Catalogue:
    def __init__(self, client: Client, settings: Settings) -> None:
        self.tools: list[RemoteTool] = []
        self._client = client
        self._settings = settings
        self._ours: set[str] = set()

    async def refresh(self) -> None:
        offers = self._client.server_capabilities
        listed, is_whole = await _entries(self._client.list_tools, "tools")
        if not is_whole:
            limit = f"{MAX_ENTRIES:,} tools or {MAX_PAGES} pages"
            raise UnusableError(f"lists more than the limit of {limit}. Set it up to offer fewer.")
        tools = {tool.name: tool for tool in map(self._tool, listed)}
        self._ours = RESOURCE_TOOLS.keys() - tools.keys() if offers.resources else set()
        for name in sorted(self._ours):
            tools[name] = RemoteTool(self._settings.name, name, *RESOURCE_TOOLS[name], True, False)
        self.tools = list(tools.values())

    async def call(self, name: str, arguments: Json) -> RemoteResult:
        arguments = json.loads(clean(json.dumps(arguments, ensure_ascii=False)))  # or the SDK's writer would die
        secrets = self._settings.secrets
        if name not in self._ours:
            result = await self._client.call_tool(name, arguments)
            return result_from(result.content, secrets, result.structured_content, failed=bool(result.is_error))
        if name == "list_resources":
            return RemoteResult(secrets.redact(clean(await self._resources())), failed=False)
        if not isinstance(arguments.get("uri"), str):
            return RemoteResult("Give uri, a string. list_resources shows which there are.", failed=True)
        return result_from((await self._client.read_resource(arguments["uri"])).contents, secrets)

    def _tool(self, tool: types.Tool) -> RemoteTool:
        hints = tool.annotations or types.ToolAnnotations()
        return RemoteTool(
            server=self._settings.name,
            name=clean(tool.name),
            description=self._settings.secrets.redact(clean(tool.description or tool.title or "")),
            parameters=tool.input_schema,
            read_only=hints.read_only_hint is True,
            destructive=hints.destructive_hint is True and not hints.read_only_hint,
        )

    async def _resources(self) -> str:
        resources, has_all_resources = await _entries(self._client.list_resources, "resources")
        templates, has_all_templates = await _entries(self._client.list_resource_templates, "resource_templates")
        named = [(one.uri, one) for one in resources] + [(one.uri_template, one) for one in templates]
        redact = self._settings.secrets.redact
        lines = [f"{uri}  {one_line(redact(one.description or one.name), 200)}" for uri, one in named]
        if not (has_all_resources and has_all_templates):
            lines.append(f"[There are more. A list ends at {MAX_ENTRIES:,} entries or {MAX_PAGES} pages.]")
        return "\n".join(lines) or "There are no resources."


async def _entries(fetch: Callable[..., Awaitable[Any]], field: str) -> tuple[list[Any], bool]:
    """A list's entries up to the limits, and whether that is all of them."""
    entries: list[Any] = []
    cursor = None
    for _ in range(MAX_PAGES):
        try:
            page = await fetch(cursor=cursor)
        except MCPError as error:
            if error.code != types.METHOD_NOT_FOUND or type(error) is not MCPError:
                raise
            return entries, True  # it offers none of these
        entries += getattr(page, field)
        if len(entries) > MAX_ENTRIES:
            break
        if not (cursor := page.next_cursor):
            return entries, True
    return entries[:MAX_ENTRIES], False
