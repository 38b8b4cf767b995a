"""A conversation with one seat through the real client, and runs in this process."""

import contextlib
import socketserver
import threading

import hames
from hames.core.deadline import Deadline
from hames.core.events import Prefix, ToolResult, ToolSpec, UserMessage
from hames.core.seat import Seat
from hames.models.client import Client
from hames.models.request import Request
from tests.scripted import Raw

PATH_SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
PREFIX = Prefix("Be brief.", [ToolSpec("read", "Read a file.", PATH_SCHEMA)])
DONE = b"data: [DONE]\n\n"


class Talk:
    def __init__(self, base_url, **seat):
        self.client = Client(Seat(**{"name": "test", "model": "test-model", "base_url": base_url} | seat))
        self.prefix = PREFIX
        self.messages = [UserMessage("Look at a.py", "user")]
        self.deltas = []

    def ask(self, seconds=None, **request):
        """Get a reply, and add it to the history with a result for each call, or else with "Go on"."""
        reply = self.client.send(
            Request(self.prefix, self.messages, "key", **request), self.deltas.append, Deadline(seconds)
        )
        results = [ToolResult(call.id, "x = 1") for call in reply.calls]
        self.messages += [reply, *(results or [UserMessage("Go on", "user")])]
        return reply


def work(pit, task="Do the task", **options):
    outcome = hames.run(task, cwd=pit.root, **options)
    assert pit.server.refusals == []
    return outcome


def chunk(delta=None, finish=None, **fields):
    return {"choices": [{"index": 0, "delta": delta or {}, "finish_reason": finish}], **fields}


def chat_stream(*deltas, finish="stop", **last_fields):
    return Raw(*map(chunk, deltas), chunk(finish=finish, **last_fields), DONE)


def messages_stream(*blocks, stop="end_turn", opening_usage=None, usage=None):
    """Each block is its opening form, then its deltas."""
    events = [{"type": "message_start", "message": {"usage": opening_usage}}]
    for index, (block, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    return Raw(
        *events, {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}, {"type": "message_stop"}
    )


def responses_stream(*items, **response):
    done = [{"type": "response.output_item.done", "item": item} for item in items]
    return Raw(*done, {"type": "response.completed", "response": response})


@contextlib.contextmanager
def listening(handler):
    """Serve on loopback with a socketserver handler, for what the scripted server can't do. Yields HOST:PORT."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as listener:
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{listener.server_address[1]}"
        finally:
            listener.shutdown()
