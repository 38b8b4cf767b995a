"""The MCP servers of a session, for synchronous callers on any thread. Each is connected when it is first needed."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Iterable, Mapping
from concurrent.futures import CancelledError
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from hames.config.schema import McpServer
from hames.core.deadline import Deadline
from hames.core.events import Json
from hames.core.secrets import Secrets
from hames.extensions.mcp.background import Background, result_of
from hames.extensions.mcp.remote import RemoteResult, RemoteTool, ServerError
from hames.extensions.mcp.settings import Settings, server_error

if TYPE_CHECKING:
    from hames.extensions.mcp.connection import Connection

__all__ = ["RemoteResult", "RemoteTool", "ServerError", "Servers"]

T = TypeVar("T")
CLOSE_SECONDS = 5
CLOSED = "was closed with its session. Start another session to use it."


class Servers:
    def __init__(
        self,
        configs: Mapping[str, McpServer],
        folder: Path,
        state: Path,
        environment: Mapping[str, str],
        secrets: Secrets,
        objection: Callable[[str], str | None] = lambda command: None,
    ) -> None:
        self._objection = objection  # to running a command now
        self._settings = {
            name: Settings(name, config, folder, state, environment, secrets) for name, config in configs.items()
        }
        self._lock = threading.Lock()
        self._background: Background | None = None
        self._is_closed = False
        # Only the background thread changes these.
        self._current: dict[str, Connection] = {}
        self._open: list[Connection] = []

    def tools(self, names: Iterable[str], deadline: Deadline) -> tuple[list[RemoteTool], list[ServerError]]:
        if not (wanted := list(dict.fromkeys(names))):
            return [], []
        try:
            found = self._run(lambda: self._tools_of_each(wanted), deadline)
        except CancelledError:
            return [], [server_error(name, CLOSED) for name in wanted]
        tools = [tool for listing in found if isinstance(listing, list) for tool in listing]
        return tools, [error for error in found if isinstance(error, ServerError)]

    def instructions(self, name: str) -> str:
        connection = self._current.get(name)
        return connection.instructions if connection else ""

    def call(self, tool: RemoteTool, arguments: Json, deadline: Deadline) -> RemoteResult:
        async def work() -> RemoteResult:
            return await self._connection(tool.server).call(tool.name, arguments)

        try:
            return self._run(work, deadline)
        except CancelledError:
            raise server_error(tool.server, CLOSED) from None

    def close(self) -> None:
        with self._lock:
            was_closed, self._is_closed = self._is_closed, True
            if self._background and not was_closed:
                self._background.close_after(self._background.start(self._end_all()))
        if self._background:
            self._background.join(CLOSE_SECONDS)

    def _run(self, work: Callable[[], Coroutine[Any, Any, T]], deadline: Deadline) -> T:
        deadline.enforce()
        with self._lock:
            if self._is_closed:
                raise CancelledError
            self._background = self._background or Background()
            future = self._background.start(work())
        return result_of(future, deadline)

    async def _tools_of_each(self, names: list[str]) -> list[list[RemoteTool] | ServerError]:
        async def tools_of(name: str) -> list[RemoteTool] | ServerError:
            try:
                return await self._connection(name).tools()
            except ServerError as error:
                return error

        return await asyncio.gather(*map(tools_of, names))

    def _connection(self, name: str) -> "Connection":
        from hames.extensions.mcp.connection import Connection  # slow, so here, where no caller's deadline waits on it

        if self._is_closed:
            raise server_error(name, CLOSED)
        if name not in self._settings:
            raise server_error(name, "is not in the config. See: hames mcp list")
        if name not in self._current or self._current[name].is_spent:
            if problem := self._objection(self._settings[name].config.line):
                raise server_error(name, f"can't start: {problem}.")
            self._current[name] = Connection(self._settings[name])
            self._open = [*(one for one in self._open if not one.task.done()), self._current[name]]
        return self._current[name]

    async def _end_all(self) -> None:
        for connection in self._open:
            connection.end(CLOSED)
        if self._open:
            await asyncio.wait([connection.task for connection in self._open], timeout=CLOSE_SECONDS)
