"""The ways to reach a server. Each keeps what it saw of a failure, which the SDK's errors leave out."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from hames.core.programs import bare_python
from hames.core.text import decode, last_lines
from hames.extensions.mcp.oauth import stored_login
from hames.extensions.mcp.settings import Settings, transport_of

KEEPER = Path(__file__).with_name("keeper.py")
MAX_EVENT_BYTES = 32 * 2**20  # the SDK's 1 MiB would refuse most screenshots
KEPT_STDERR_BYTES = 2**16


class Transport:
    def __init__(self, settings: Settings) -> None:
        self.kind = transport_of(settings.config)
        self.has_exited = False
        self.status: int | None = None  # of the latest message, if HTTP refused it
        self._settings = settings
        self._stderr: int | None = None
        self._stderr_tail = b""

    def open(self) -> contextlib.AbstractAsyncContextManager[Any]:
        return self._stdio() if self.kind == "stdio" else self._http()

    def last_words(self) -> str:
        self._read_stderr()
        return self._settings.quote(last_lines(self._settings.secrets.redact(decode(self._stderr_tail)), 300))

    @contextlib.asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Any]:
        variables, folder = self._settings.variables(), self._settings.folder
        keeper = [*bare_python(KEEPER), self._settings.program(), *self._settings.command()[1:]]
        parameters = StdioServerParameters(command=keeper[0], args=keeper[1:], env=variables, cwd=folder)
        self._stderr, writing = os.pipe()
        os.set_blocking(self._stderr, False)
        self.has_exited, self._stderr_tail = False, b""
        asyncio.get_running_loop().add_reader(self._stderr, self._read_stderr)
        try:
            with open(writing, "w") as stderr:
                async with stdio_client(parameters, stderr) as streams:
                    stderr.close()  # so that the pipe ends when the processes do
                    yield streams
        finally:
            self._read_stderr()
            self._close_stderr()

    def _read_stderr(self) -> None:
        if self._stderr is not None:
            with contextlib.suppress(BlockingIOError):
                chunk = os.read(self._stderr, 2**20)
                self._stderr_tail = (self._stderr_tail + chunk)[-KEPT_STDERR_BYTES:]
                if not chunk:
                    self._close_stderr()

    def _close_stderr(self) -> None:
        if self._stderr is not None:
            asyncio.get_running_loop().remove_reader(self._stderr)
            os.close(self._stderr)
            self._stderr, self.has_exited = None, True

    @contextlib.asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        url, headers = self._settings.url(), self._settings.headers()
        has_credentials = "authorization" in map(str.lower, headers) or urlsplit(url).username
        client = httpx2.AsyncClient(
            headers=headers,
            auth=None if has_credentials else await stored_login(self._settings),
            timeout=None,  # each request has its own limit, and a stream may be silent for hours
            event_hooks={"response": [self._note_status]},
        )
        if self.kind == "sse":
            async with sse_client(
                url, httpx_client_factory=lambda *_, **__: client, max_sse_event_size=MAX_EVENT_BYTES
            ) as streams:
                yield streams
            return
        transport = streamable_http_client(
            url, http_client=client, max_sse_event_size=MAX_EVENT_BYTES, keep_open_on_network_error=True
        )
        async with client, transport as streams:
            try:
                yield streams
            finally:
                client.timeout = httpx2.Timeout(1)  # for the request that ends the session

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST" or self.kind == "sse":
            self.status = response.status_code if response.is_error else None
