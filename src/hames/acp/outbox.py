"""Carries one session's updates and questions from any thread to the editor, in order."""

import asyncio
import logging
from concurrent.futures import Future

from acp import Client, schema

Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AvailableCommandsUpdate
    | schema.CurrentModeUpdate
    | schema.ConfigOptionUpdate
    | schema.UsageUpdate
    | schema.SessionUpdateNotice
)


class Outbox:
    """It holds what it is sent until `open`. `send` and `ask` are for other threads, and the rest for the loop's."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[Update] = asyncio.Queue()
        self._courier: asyncio.Task[None] | None = None

    def send(self, update: Update) -> None:
        self._loop.call_soon_threadsafe(self._queue.put_nowait, update)

    def ask(
        self, call: schema.ToolCallUpdate, options: list[schema.PermissionOption]
    ) -> Future[schema.RequestPermissionResponse]:
        async def request() -> schema.RequestPermissionResponse:
            await self.flush()
            return await self._client.request_permission(session_id=self._session_id, tool_call=call, options=options)

        return asyncio.run_coroutine_threadsafe(request(), self._loop)

    def open(self, session_id: str) -> None:
        self._session_id = session_id
        self._courier = self._loop.create_task(self._deliver())

    async def flush(self) -> None:
        if self._courier:
            await self._queue.join()

    async def close(self) -> None:
        await self.flush()
        if courier := self._courier:
            self._courier = None
            courier.cancel()

    async def _deliver(self) -> None:
        while True:
            update = await self._queue.get()
            try:
                await self._client.session_update(session_id=self._session_id, update=update)
            except ConnectionError:
                pass  # the editor has gone, and the run must still reach its end in the log
            except Exception:
                logging.getLogger(__name__).exception("An update could not be sent.")
            finally:
                self._queue.task_done()
