"""What a session's events say of the model's steps, and of what the harness sent it."""

import re

import msgspec
from msgspec import Struct, field

from hames.bench.records import Call, Step
from hames.bench.scenario import Task
from hames.core import events
from hames.core.events import Event, Progress
from hames.core.text import clip

RESULT_CHARACTERS = 2000
NAMES_FOR_A_MAP = 2


class Seen(Struct):
    """The first three are of the first request."""

    tools: int | None = None
    prefix_bytes: int | None = None
    preloads_map: bool | None = None
    max_output: int | None = None
    efforts: list[str] = field(default_factory=list)
    fast_path_answers: int = 0
    sandbox: str | None = None


class Watcher:
    def __init__(self, task: Task) -> None:
        self.seen = Seen()
        self._task = task
        self._prefix: events.Prefix | None = None
        self._opening: list[str] = []
        self._steps: list[tuple[events.Reply, list[events.ToolCall]]] = []
        self._results: dict[tuple[int, str], events.ToolResult] = {}  # by step, since some servers repeat an id
        self._invalid: set[tuple[int, str]] = set()

    def see(self, event: Event | Progress) -> None:
        step, seen = len(self._steps) - 1, self.seen
        match event:
            case events.Prefix():
                self._prefix = event
            case events.UserMessage():
                self._opening.append(event.text)
            case events.RequestStarted():
                seen.max_output = max(filter(None, (seen.max_output, event.max_output)), default=None)
                if event.effort and event.effort not in seen.efforts:
                    seen.efforts.append(event.effort)
                if self._prefix and seen.tools is None:
                    self._see_first_request(self._prefix)
            case events.Reply() if event.wire != "guest":  # which only repeats a guest's answer
                self._steps.append((event, [*event.calls]))
            case events.ToolStarted() if event.valid is False:
                self._invalid.add((step, event.call_id))
            case events.ToolResult():
                self._results[step, event.call_id] = event
                if event.flaw == "malformed_call":
                    self._invalid.add((step, event.call_id))
            case events.FastPath():
                seen.fast_path_answers += 1
            case events.RunEnded():
                seen.sandbox = event.outcome.sandbox

    def take_steps(self) -> list[Step]:
        steps = [
            Step(reply.text, [self._call(step, call) for call in calls], reply.stop, reply.usage)
            for step, (reply, calls) in enumerate(self._steps)
        ]
        self._steps, self._results, self._invalid = [], {}, set()
        return steps

    def _call(self, step: int, call: events.ToolCall) -> Call:
        result = self._results.get((step, call.id))
        is_valid = call.arguments is not None and (step, call.id) not in self._invalid
        return Call(call.name, call.arguments, is_valid, clip(result.text, RESULT_CHARACTERS) if result else None)

    def _see_first_request(self, prefix: events.Prefix) -> None:
        """A map is any listing or excerpt that names files which the user did not."""
        says = [say for say, _ in self._task.turns]
        text = "\n".join([prefix.system, prefix.opening or "\n".join(self._opening)])
        for say in says:
            text = text.replace(say, "")
        self.seen.tools = len(prefix.tools)
        schemas = msgspec.json.encode(prefix.tools) if prefix.tools else b""
        self.seen.prefix_bytes = len(text.encode()) + len(schemas)
        unnamed = {path for path in self._task.fixture if not path.endswith(".md")} - _words(" ".join(says))
        words = _words(text)
        self.seen.preloads_map = len(unnamed & words) >= min(NAMES_FOR_A_MAP, len(unnamed)) if unnamed else None


def _words(text: str) -> set[str]:
    return {word.rstrip(".") for word in re.findall(r"[\w./-]+", text)}
