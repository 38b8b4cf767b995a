"""Folds one log's events into ATIF steps."""

from collections.abc import Container, Sequence

from msgspec import to_builtins

from hames.core import events
from hames.core.events import Json
from hames.sessions.atif_content import Images, headline, reasoning_of, timestamp, tool_definitions
from hames.sessions.atif_metrics import step_metrics
from hames.sessions.atif_types import Call, Content, Reference, Result, Source, Step
from hames.sessions.conversation import Conversation
from hames.sessions.log import Line

Awaited = tuple[Step, Call, Result]


class Steps:
    def __init__(self, images: Images, subagents: Container[str] = ()) -> None:
        self.steps: list[Step] = []
        self.other_events: list[Json] = []  # those that make no step
        self._images = images
        self._subagents = subagents  # whose logs are there to be referred to
        self._conversation = Conversation()
        self._prefix: events.Prefix | None = None
        self._whose: Json = {}
        self._time: str | None = None
        self._awaited: dict[str, list[Awaited]] = {}  # a model may give two calls one id
        self._running: Result | None = None

    def add(self, line: Line | None) -> None:
        self._time = timestamp(line.time) if line else None
        if line:
            self._take(line.event)
        elif not self.steps or self.steps[-1].extra["type"] != "damaged":
            self.aside("Records are lost here: the log is damaged.", {"type": "damaged"})

    def aside(self, text: str, extra: Json, source: Source = "system") -> Step:
        """A step that was never in the model's context."""
        return self._step(source, text, extra | {"aside": True})

    def refer(self, text: str, kind: str, trajectory: str) -> None:
        self.aside(text, {"type": kind}).observe(Result(subagent_trajectory_ref=[Reference(trajectory)]))

    def _take(self, event: events.Event) -> None:
        if isinstance(event, events.Message | events.Compacted | events.Rewound):
            self._conversation.apply(event)
        match event:
            case events.Prefix():
                self._take_prefix(event)
            case events.UserMessage() | events.Reply() | events.ToolResult():
                self._take_message(event)
            case events.SideCall():
                for call in self._reply(event.reply).tool_calls:
                    _judge(call, event.problems.get(call.tool_call_id, ""))
            case events.ToolStarted() if awaited := self._awaited.get(event.call_id):
                _, call, self._running = awaited[0]
                _judge(call, event.problem)
            case events.ChildStarted() if event.session in self._subagents:
                self._take_child(event)
            case events.Compacted():
                opening, *kept = self._conversation.messages
                self._replace_context("compaction", _fields(event, "text"), [opening.text], kept)
            case events.Rewound():
                self._replace_context("pruning", _fields(event), [], self._conversation.messages)
            case events.FastPath():
                self.aside(event.text, {"type": "fast_path"}, "user")
                self.aside(event.answer, {"type": "fast_path"}, "agent").llm_call_count = 0
            case _ if text := headline(event):
                self._take_aside(event, text)
            case _:
                self.other_events.append({"after_step": len(self.steps), "timestamp": self._time, "event": event})

    def _step(self, source: Source, message: Content, extra: Json) -> Step:
        self.steps.append(Step(len(self.steps) + 1, source, message, self._time, extra=extra))
        return self.steps[-1]

    def _take_prefix(self, prefix: events.Prefix) -> None:
        """The first one's tools are the agent's."""
        tools = {"tool_definitions": tool_definitions(prefix)} if self._prefix else {}
        self._step("system", prefix.system, _fields(prefix, "system", "tools") | tools)
        self._prefix = prefix

    def _take_message(self, message: events.Message) -> None:
        if isinstance(message, events.Reply):
            self._reply(message)
        elif isinstance(message, events.ToolResult):
            self._result(message)
        else:
            content = self._images.content(message.text, message.images)
            self._step("user" if message.sender == "user" else "system", content, _fields(message, "text", "images"))

    def _reply(self, reply: events.Reply) -> Step:
        step = self._step("agent", reply.text, {"type": "reply", "stop": reply.stop} | self._whose)
        if reply.wire != "guest":  # which is what a guest printed, after any number of requests
            step.model_name, step.llm_call_count = reply.model, 1
            step.reasoning_content, step.metrics = reasoning_of(reply), step_metrics(reply)
        awaited: dict[str, list[Awaited]] = {}
        for one in reply.calls:
            flaws = {"no_result": True} | ({"malformed": True} if one.arguments is None else {})
            step.tool_calls.append(call := Call(one.id, one.name, one.arguments or {}, flaws))
            awaited.setdefault(one.id, []).append((step, call, Result(source_call_id=one.id)))
        self._awaited |= awaited  # a gateway's log may hold several conversations, so older calls still wait
        self._running = None
        return step

    def _result(self, event: events.ToolResult) -> None:
        if awaited := self._awaited.get(event.call_id):
            step, call, result = awaited.pop(0)
            del call.extra["no_result"]
        else:
            step = self._step("system", "", {"type": "result", "call_id": event.call_id})
            result = Result()
        if not result.subagent_trajectory_ref:  # or it has been there since its first child began
            step.observe(result)
        result.content = self._images.content(event.text, [event.image] if event.image else [])
        result.extra = _fields(event, "type", "call_id", "text", "image")
        self._running = None

    def _take_child(self, child: events.ChildStarted) -> None:
        if not (result := self._running):
            self.refer(f"A subagent starts: {child.task}", "child", child.session)
            return
        if not result.subagent_trajectory_ref:
            step, _, _ = self._awaited[result.source_call_id or ""][0]
            step.observe(result)
        result.subagent_trajectory_ref.append(Reference(child.session))

    def _take_aside(self, event: events.Event, text: str) -> None:
        step = self.aside(text, _fields(event, "output"))
        match event:
            case events.RunStarted():
                self._whose = {"run": event.id, "agent": event.agent, "seat": event.seat or None}
            case events.Moved():
                self._whose = self._whose | {"seat": event.move.to_seat}
            case events.CheckFinished():
                step.observe(Result(event.output))
            case events.Reviewed():
                found = [Reference(event.log)] if event.log in self._subagents else []
                step.observe(Result(event.review.findings, subagent_trajectory_ref=found))

    def _replace_context(self, kind: str, extra: Json, texts: list[str], kept: Sequence[events.Message]) -> None:
        """By ATIF's rule the context is now this step's observation and what follows, so all that stays is repeated."""
        words = "The conversation was compacted." if texts else "The conversation went back for another try."
        step = self._step("system", words, extra | {"context_management": {"type": kind, "boundary": "replace"}})
        for text in [self._prefix.system, *texts] if self._prefix else texts:
            step.observe(Result(text))
        self._awaited, self._running = {}, None
        for message in kept:
            self._take_message(message)
        for copy in self.steps[step.step_id :]:
            copy.is_copied_context, copy.metrics, copy.llm_call_count, copy.timestamp = True, None, None, None
            copy.extra = {key: value for key, value in copy.extra.items() if key not in self._whose}


def _judge(call: Call, problem: str) -> None:
    if problem:
        call.extra["problem"] = problem


def _fields(event: events.Event, *left_out: str) -> Json:
    return {name: value for name, value in to_builtins(event).items() if name not in left_out}
