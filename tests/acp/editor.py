"""The official package's client, on a loop of its own, talking to the real `hames acp`."""

import asyncio
import json
import os
import sys
import threading
from pathlib import Path

import pytest
from acp import RequestError, connect_to_agent, schema
from acp.connection import StreamDirection

PATIENCE_SECONDS = 60


class CheckedReader(asyncio.StreamReader):
    """Keeps every byte, since the package would pass over a line that is not protocol."""

    def __init__(self):
        super().__init__(limit=2**26)
        self.everything = bytearray()

    async def relay(self, source):
        while data := await source.read(2**16):
            self.everything += data
            self.feed_data(data)
        self.feed_eof()


class Editor:
    """`answers` are the kinds of option to choose, in turn. With none left, a question stays open."""

    def __init__(self, pit, folder, flags, capabilities=None):
        self.pit, self.answers, self.questions, self.received = pit, [], [], []
        self._stderr = folder / f"stderr-{os.urandom(4).hex()}"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.wait(self._spawn(folder, flags))
        self.hello = self.call("initialize", protocol_version=1, client_capabilities=capabilities)

    async def session_update(self, **_):
        pass

    async def request_permission(self, tool_call, options, **_):
        self.questions.append((tool_call, options))
        if not self.answers:
            await asyncio.Event().wait()
        if (kind := self.answers.pop(0)) == "error":
            raise RequestError.internal_error()
        chosen = next(option.option_id for option in options if option.kind == kind)
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=chosen))

    def start(self, method, **params):
        return asyncio.run_coroutine_threadsafe(getattr(self.connection, method)(**params), self._loop)

    def call(self, method, **params):
        return self.start(method, **params).result(PATIENCE_SECONDS)

    def wait(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(PATIENCE_SECONDS)

    def new(self, servers=()):
        self.opened = self.call("new_session", cwd=str(self.pit.root), mcp_servers=list(servers))
        self.session = self.opened.session_id
        return self.session

    def begin(self, *blocks, steps=(), session=None):
        self.pit.server.script(*steps)
        blocks = [schema.TextContentBlock(text=block) if isinstance(block, str) else block for block in blocks]
        return self.start("prompt", session_id=session or self.session, prompt=blocks)

    def prompt(self, *blocks, **options):
        self.received.clear()
        return self.begin(*blocks, **options).result(PATIENCE_SECONDS)

    def updates(self, kind=None, session=None):
        """As they came on the wire."""
        sent = [message["params"] for message in list(self.received) if message.get("method") == "session/update"]
        updates = [params["update"] for params in sent if session in (None, params["sessionId"])]
        return [update for update in updates if kind in (None, update["sessionUpdate"])]

    def text(self, kind="agent_message_chunk", session=None):
        return "".join(update["content"].get("text", "") for update in self.updates(kind, session))

    def cards(self):
        """Each tool call as it stands now, by its title."""
        cards = {}
        for update in self.updates():
            if update["sessionUpdate"] == "tool_call":
                cards[update["toolCallId"]] = dict(update)
            elif update["sessionUpdate"] == "tool_call_update":
                cards[update["toolCallId"]] |= update
        return {card["title"]: card for card in cards.values()}

    def hang_up(self):
        self._loop.call_soon_threadsafe(self.process.stdin.close)
        return self.wait(self.process.wait())

    def close(self):
        try:
            assert self.hang_up() == 0
        finally:
            self.wait(self._end())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
        assert "Traceback" not in self.stderr, self.stderr
        assert all(json.loads(line)["jsonrpc"] == "2.0" for line in self._reader.everything.splitlines())

    @property
    def stderr(self):
        return self._stderr.read_text()

    async def _spawn(self, folder, flags):
        program, pipe = Path(sys.executable).with_name("hames"), asyncio.subprocess.PIPE
        with self._stderr.open("w") as stderr:
            self.process = await asyncio.create_subprocess_exec(
                program, "acp", *flags, cwd=folder, stdin=pipe, stdout=pipe, stderr=stderr
            )
        self._reader = CheckedReader()
        self._relay = asyncio.create_task(self._reader.relay(self.process.stdout))
        self.connection = connect_to_agent(self, self.process.stdin, self._reader, observers=[self._observe])

    def _observe(self, event):
        if event.direction == StreamDirection.INCOMING:
            self.received.append(event.message)

    async def _end(self):
        if self.process.returncode is None:
            self.process.kill()
        await self._relay
        await self.connection.close()


def outcome_of(response):
    return response.field_meta["hames"]["outcome"]


def output_of(card):
    return "\n".join(part["content"]["text"] for part in card["content"] if part["type"] == "content")


def refused(words):
    return pytest.raises(RequestError, match=words)
