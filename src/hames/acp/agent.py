"""The protocol's methods. They all run on the event loop, and hand the work to each session's thread."""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from acp import PROTOCOL_VERSION, Client, RequestError, schema
from acp.connection import StreamDirection, StreamEvent
from msgspec.structs import replace

from hames.acp import menus
from hames.acp.content import Block, Server, servers_of
from hames.acp.listing import page_of_sessions
from hames.acp.outbox import Outbox
from hames.acp.session import EditorSession
from hames.core.errors import HamesError, UsageError, system_error
from hames.core.outcome import Ending
from hames.core.text import one_line, printable
from hames.core.version import VERSION
from hames.runner.options import Options

INVALID_PARAMS, INTERNAL_ERROR = -32602, -32603
CAPABILITIES = schema.AgentCapabilities(
    load_session=True,
    prompt_capabilities=schema.PromptCapabilities(image=True, audio=False, embedded_context=True),
    mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
    session_capabilities=schema.SessionCapabilities(
        list=schema.SessionListCapabilities(),
        resume=schema.SessionResumeCapabilities(),
        close=schema.SessionCloseCapabilities(),
    ),
)


class EditorAgent:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._sessions: dict[str, EditorSession] = {}
        self._unclosed: set[EditorSession] = set()  # with those that are still opening
        self._shows_notices = self._is_closing = False

    def on_connect(self, client: Client) -> None:
        self._client = client

    def observe(self, event: StreamEvent) -> None:
        """An editor drops updates for a session until it has been given the id."""
        result = event.message.get("result") if event.direction == StreamDirection.OUTGOING else None
        if result and (session := self._sessions.get(result.get("sessionId"))):
            session.outbox.open(result["sessionId"])

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        offered = client_capabilities.session if client_capabilities else None
        self._shows_notices = bool(offered and offered.notices)
        about = schema.Implementation(name="hames", version=VERSION)
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION, agent_capabilities=CAPABILITIES, auth_methods=[], agent_info=about
        )

    async def new_session(self, cwd: str, mcp_servers: Sequence[Server], **_: Any) -> schema.NewSessionResponse:
        session_id, menu = await self._open(cwd, mcp_servers)
        return schema.NewSessionResponse(session_id=session_id, modes=menu.modes, config_options=[*menu.options])

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[Server], **_: Any
    ) -> schema.LoadSessionResponse:
        menu = await self._reopen(cwd, mcp_servers, session_id, replay=True)
        return schema.LoadSessionResponse(modes=menu.modes, config_options=[*menu.options])

    async def resume_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[Server] | None, **_: Any
    ) -> schema.ResumeSessionResponse:
        menu = await self._reopen(cwd, mcp_servers or (), session_id, replay=False)
        return schema.ResumeSessionResponse(modes=menu.modes, config_options=[*menu.options])

    async def list_sessions(self, cwd: str | None, cursor: str | None, **_: Any) -> schema.ListSessionsResponse:
        with _as_request_errors():
            return await asyncio.to_thread(page_of_sessions, None if cwd is None else _folder(cwd), cursor)

    async def close_session(self, session_id: str, **_: Any) -> None:
        with _as_request_errors():
            session = self._session(session_id)
            del self._sessions[session_id]
            await self._close(session)

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        await self.set_config_option(menus.ROLE, session_id, mode_id)

    async def set_config_option(
        self, config_id: str, session_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        with _as_request_errors():
            menu = await self._session(session_id).choose(config_id, str(value))
        return schema.SetSessionConfigOptionResponse(config_options=[*menu.options])

    async def prompt(self, session_id: str, prompt: Sequence[Block], **_: Any) -> schema.PromptResponse:
        with _as_request_errors():
            return await self._session(session_id).prompt(prompt)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            session.cancel()

    async def close(self) -> None:
        self._is_closing = True
        self._sessions.clear()
        await asyncio.gather(*map(self._close, self._unclosed), return_exceptions=True)

    async def _open(
        self, cwd: str, servers: Sequence[Server], resume: str | None = None, replay: bool = False
    ) -> tuple[str, menus.Menu]:
        with _as_request_errors():
            if self._is_closing:
                raise HamesError("closing", "hames is closing. Start it again.")
            options = replace(self._options, folder=_folder(cwd), mcp=servers_of(servers), resume=resume)
            session = EditorSession(options, Outbox(self._client), self._shows_notices)
            self._unclosed.add(session)
            try:
                session_id, menu = await session.open(replay)
            except BaseException:
                await self._close(session)
                raise
        self._sessions[session_id] = session
        return session_id, menu

    async def _reopen(self, cwd: str, servers: Sequence[Server], session_id: str, replay: bool) -> menus.Menu:
        if earlier := self._sessions.get(session_id):
            with _as_request_errors():
                earlier.require_idle()
            await self.close_session(session_id)
        _, menu = await self._open(cwd, servers, session_id, replay)
        outbox = self._sessions[session_id].outbox
        outbox.open(session_id)
        await outbox.flush()
        return menu

    async def _close(self, session: EditorSession) -> None:
        await session.close()
        self._unclosed.discard(session)

    def _session(self, session_id: str) -> EditorSession:
        if session_id not in self._sessions:
            raise UsageError("no_session", f"The session '{one_line(session_id, 60)}' is not open. Load it first.")
        return self._sessions[session_id]


def _folder(cwd: str) -> Path:
    if not Path(cwd).is_absolute() or not Path(cwd).is_dir():
        raise UsageError("bad_usage", f"cwd must be a folder's absolute path, and '{one_line(cwd, 200)}' is not.")
    return Path(cwd)


@contextlib.contextmanager
def _as_request_errors() -> Iterator[None]:
    try:
        yield
    except HamesError as error:
        raise _request_error(error) from None
    except Ending as ending:
        raise _request_error(HamesError(ending.cause, ending.reason)) from None
    except OSError as error:
        raise _request_error(system_error(error)) from None


def _request_error(error: HamesError) -> RequestError:
    number = INVALID_PARAMS if isinstance(error, UsageError) else INTERNAL_ERROR
    return RequestError(number, printable(error.message), {"code": error.code})
