"""One connection to one server, from the attempt to its end. It lives on the background thread."""

import asyncio
import contextlib
import math
import time
from collections.abc import Iterator
from typing import Any

import anyio
import mcp_types as types
from mcp import Client
from mcp.client.oauth import OAuthError
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from hames.core.events import Json
from hames.core.text import clean
from hames.core.version import VERSION
from hames.extensions.mcp.catalogue import Catalogue
from hames.extensions.mcp.failures import explain, innermost, is_bad_json, is_broken_message, words_of
from hames.extensions.mcp.remote import RemoteResult, RemoteTool, ServerError, UnusableError
from hames.extensions.mcp.settings import Settings
from hames.extensions.mcp.transports import Transport

RETRY_SECONDS = 60
GARBLED = "sent a message that is not valid JSON-RPC, and no answer that could be read. Fix the server."


class Connection:
    def __init__(self, settings: Settings) -> None:
        self.instructions = ""
        self._settings = settings
        self._transport = Transport(settings)
        self._catalogue: Catalogue | None = None  # once connected
        self._is_modern = False
        self._settled = asyncio.Event()
        self._failure: ServerError | None = None
        self._failed_at = math.inf
        self._list_again_at = math.inf
        self._requests = 0
        self._broken_messages = 0
        self._is_broken = False
        self._scope = anyio.CancelScope()
        self.task = asyncio.create_task(self._live())

    @property
    def is_spent(self) -> bool:
        """Whether the next request needs a new connection."""
        if not self._catalogue:
            return time.monotonic() >= self._failed_at + RETRY_SECONDS
        if self._transport.has_exited:
            self._break()
        return self._is_broken or self._failure is not None

    async def tools(self) -> list[RemoteTool]:
        catalogue = await self._connected()
        if time.monotonic() >= self._list_again_at:
            self._list_again_at = math.inf
            try:
                with self._request(), anyio.fail_after(self._settings.config.connect_timeout):
                    await catalogue.refresh()
            except asyncio.CancelledError:
                self._list_again_at = 0
                raise
            except Exception as error:
                if self._is_lost(error):
                    raise self._lost(error) from None
                self._list_again_at = time.monotonic() + RETRY_SECONDS  # it may be busy; the old list serves till then
        return catalogue.tools

    async def call(self, name: str, arguments: Json) -> RemoteResult:
        catalogue, seconds = await self._connected(), self._settings.config.timeout
        broken_before = self._broken_messages
        try:
            with self._request(), anyio.move_on_after(seconds):
                return await catalogue.call(name, arguments)
        except Exception as error:
            if self._is_lost(error):
                raise self._lost(error) from None
            text = error.message if isinstance(error, MCPError) else words_of(error, self._settings)
            text = self._settings.secrets.redact(clean(text))
            return RemoteResult(text, failed=True, flaw="bad_json" if is_bad_json(error) else None)
        if self._broken_messages > broken_before:
            raise self._error(GARBLED, bad_json=True)
        raise self._error(
            f"did not answer the call of '{name}' in {seconds:g} s. If it needs longer, raise its timeout."
        )

    def end(self, problem: str, bad_json: bool = False) -> None:
        if not self._failure:
            self._failure, self._failed_at = self._error(problem, bad_json), time.monotonic()
        self._settled.set()
        self._scope.cancel()

    async def _connected(self) -> Catalogue:
        await self._settled.wait()
        if self._failure:
            raise self._failure.with_traceback(None)
        assert self._catalogue
        return self._catalogue

    async def _live(self) -> None:
        """The SDK's contexts must be entered and left by one task, which outlives any one caller."""
        seconds = self._settings.config.connect_timeout
        timer = asyncio.get_running_loop().call_later(seconds, self._give_up, seconds)
        try:
            if not self._settings.config.enabled:
                raise UnusableError("is switched off. Set enabled = true to use it.")
            with self._scope:
                try:
                    await self._hold("legacy" if self._transport.kind == "sse" else "auto", timer)
                except Exception as error:
                    has_exited = self._transport.kind == "stdio" and isinstance(innermost(error), ConnectionClosedError)
                    if self._settled.is_set() or not has_exited:
                        raise
                    await self._hold("legacy", timer)  # some older servers exit unless `initialize` comes first
        except Exception as error:
            self.end(explain(error, self._settings, self._transport.status), is_bad_json(error))
        finally:
            timer.cancel()

    def _give_up(self, seconds: float) -> None:
        late = f"did not answer in {seconds:g} s. If it is only slow to start, raise its connect_timeout."
        self.end(GARBLED if self._broken_messages else late, bad_json=bool(self._broken_messages))

    async def _hold(self, mode: str, timer: asyncio.TimerHandle) -> None:
        client = Client(
            self._transport.open(),
            mode=mode,
            client_info=types.Implementation(name="hames", version=VERSION),
            list_roots_callback=self._roots,  # with no callback for them, sampling and elicitation are declined
            message_handler=self._notice,
            validate_tool_results=False,  # the tool has acted, so its result is wanted whatever its shape
            cache=None,
        )
        async with client:
            catalogue = Catalogue(client, self._settings)
            await catalogue.refresh()
            timer.cancel()
            self.instructions = self._settings.secrets.redact(clean(client.instructions or ""))
            self._catalogue, self._is_modern = catalogue, client.protocol_version in MODERN_PROTOCOL_VERSIONS
            self._settled.set()
            if self._is_modern and (tools := client.server_capabilities.tools) and tools.list_changed:
                await self._listen(client)
            await anyio.sleep_forever()

    async def _listen(self, client: Client) -> None:
        """A stateless server tells of changes only those who ask."""
        while True:
            with contextlib.suppress(Exception):  # a call will find out if the server has gone
                async with client.listen(tools_list_changed=True) as changes:
                    self._list_again_at = 0  # for what changed while nobody listened
                    async for _ in changes:
                        self._list_again_at = 0
            await anyio.sleep(RETRY_SECONDS)

    async def _notice(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._list_again_at = 0
        elif isinstance(message, ValidationError):
            self._broken_messages += is_broken_message(message)

    async def _roots(self, context: Any) -> types.ListRootsResult:
        return types.ListRootsResult.model_validate({"roots": [{"uri": self._settings.folder.absolute().as_uri()}]})

    @contextlib.contextmanager
    def _request(self) -> Iterator[None]:
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1
            if self._is_broken:
                self._break()

    def _is_lost(self, error: Exception) -> bool:
        # Only a stateless server sends protocol errors as HTTP errors. From an older one, 400 can mean a lost session.
        is_refused = self._transport.status not in ((None, 400, 404) if self._is_modern else (None,))
        return is_refused or self._failure is not None or isinstance(error, ConnectionClosedError | OAuthError)

    def _lost(self, error: Exception) -> ServerError:
        self._break()
        if self._transport.status in (400, 404) and not self._is_modern:
            return self._error("no longer accepts this session. Try again, which starts a new one.")
        return self._failure or self._error(explain(error, self._settings, self._transport.status))

    def _break(self) -> None:
        """Other threads' requests may yet be answered, so the connection ends with the last of them."""
        self._is_broken = True
        if not self._requests:
            self._scope.cancel()

    def _error(self, problem: str, bad_json: bool = False) -> ServerError:
        last_words = self._transport.last_words()
        error = self._settings.error(f"{problem} Its stderr ends: {last_words}" if last_words else problem)
        error.flaw = "bad_json" if bad_json else None
        return error
