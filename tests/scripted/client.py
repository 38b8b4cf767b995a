"""A bare client for the server's own tests. Its body is a plain dict, so a test can spoil it."""

import http.client
import json
import ssl
from urllib.parse import urlsplit

from tests.scripted import ScriptedServer
from tests.scripted.steps import Json
from tests.scripted.wires import WIRES


def connect(server: ScriptedServer, context: ssl.SSLContext | None = None) -> http.client.HTTPConnection:
    address = urlsplit(server.url).netloc
    if context:
        return http.client.HTTPSConnection(address, timeout=10, context=context)
    return http.client.HTTPConnection(address, timeout=10)


class Client:
    def __init__(self, server: ScriptedServer, wire: str, task: str = "Hello") -> None:
        self.server, self.wire = server, wire
        self.headers = {"anthropic-version": "2026-10-21"}
        self.messages: list[Json] = [{"role": "user", "content": task}]
        self.body: Json = {
            "chat": {"model": "m", "messages": self.messages, "stream_options": {"include_usage": True}},
            "responses": {"model": "m", "input": self.messages, "store": False},
            "messages": {"model": "m", "messages": self.messages, "max_tokens": 100},
        }[wire]

    def post(self, connection: http.client.HTTPConnection | None = None, **fields: object) -> http.client.HTTPResponse:
        return self.post_bytes(json.dumps(self.body | fields).encode(), connection)

    def post_bytes(self, body: bytes, connection: http.client.HTTPConnection | None = None) -> http.client.HTTPResponse:
        kept = connection or connect(self.server)
        kept.request("POST", f"/v1{WIRES[self.wire].PATH}", body, self.headers)
        response = kept.getresponse()
        if connection is None:
            kept.sock.close()  # the response holds the socket open for as long as it needs it
        return response

    def take_turn(self) -> None:
        """Ask, add the reply to the history unchanged, and answer its calls, or else say "Go on"."""
        reply = json.load(self.post())
        if self.wire == "chat":
            turn = [reply["choices"][0]["message"]]
            calls = turn[0].get("tool_calls", [])
            results = [{"role": "tool", "tool_call_id": call["id"], "content": "ok"} for call in calls]
        elif self.wire == "responses":
            turn = reply["output"]
            calls = [item for item in turn if item["type"] == "function_call"]
            results = [{"type": "function_call_output", "call_id": call["call_id"], "output": "ok"} for call in calls]
        else:
            turn = [{"role": "assistant", "content": reply["content"]}]
            calls = [block for block in reply["content"] if block["type"] == "tool_use"]
            blocks = [{"type": "tool_result", "tool_use_id": call["id"], "content": "ok"} for call in calls]
            results = [{"role": "user", "content": blocks}]
        self.messages += [*turn, *(results if calls else [{"role": "user", "content": "Go on"}])]
