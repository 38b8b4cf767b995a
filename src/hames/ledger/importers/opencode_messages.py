"""Finds requests and signals in opencode's messages, of version 1 or 2.

A fork copies messages under new ids and keeps their times, so keys go by time and counters.
"""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from hames.core.usage import Usage
from hames.ledger.importers.entries import Call, Entry, Signal, Tokens

SUBSCRIPTIONS = ("github-copilot", "opencode-go")

# The release that took reasoning out of `output`, and a time before which nobody had it: 2026-04-01.
REASONING_LEFT_OUTPUT = (1, 3, 16)
REASONING_LEFT_AFTER_MS = 1775001600_000


class Cache(Struct, gc=False):
    read: Tokens = 0
    write: Tokens = 0


class Counters(Struct, gc=False):
    input: Tokens
    output: Tokens
    reasoning: Tokens = 0
    cache: Cache = field(default_factory=Cache)
    total: int | None = None

    @property
    def sum(self) -> int:
        return self.input + self.cache.read + self.cache.write + self.output

    def __bool__(self) -> bool:
        return bool(self.sum or self.reasoning)


class Outcome(Struct, gc=False):
    """A plugin's tool may put anything in these."""

    exit: Any = None
    error: Any = None


class ToolState(Struct, gc=False):
    status: str = ""
    metadata: Outcome | None = None

    @property
    def has_failed(self) -> bool:
        outcome = self.metadata or Outcome()
        return self.status == "error" or outcome.error is True or (isinstance(outcome.exit, int) and outcome.exit != 0)


class Part(Struct, gc=False):
    type: str
    id: str = ""
    call_id: str = field(default="", name="callID")
    synthetic: bool = False
    state: ToolState | None = None
    tokens: Counters | None = None
    cost: float | None = None


class Times(Struct, gc=False):
    created: Annotated[float, Meta(ge=0, le=10**15)]
    streamed: float | None = None
    completed: float | None = None


class Model(Struct, gc=False):
    id: str | None = None
    provider: str | None = field(default=None, name="providerID")


class Message(Struct, gc=False):
    time: Times
    role: str = ""
    mode: str | None = None
    model_id: str | None = field(default=None, name="modelID")
    provider: str | None = field(default=None, name="providerID")
    model: Model = field(default_factory=Model)
    tokens: Counters | None = None
    cost: float | None = None
    finish: str | None = None
    status: str | None = None  # of a compaction
    content: list[Part] = field(default_factory=list)

    @property
    def may_grow(self) -> bool:
        """In version 1 a user's message is written before its parts."""
        if self.role == "user":
            return bool(self.model.provider) and not _is_typed(self.content)
        return self.status == "running" or (self.role == "assistant" and not self.time.completed)


class Session(Struct, gc=False):
    id: str
    directory: str | None = None
    parent: str | None = field(default=None, name="parentID")
    version: str | None = None  # of the opencode that began it


def entries_of(message: Message, session: Session, is_version_1: bool) -> Iterator[Entry]:
    created, parts = message.time.created, message.content
    time = created / 1000
    if message.status == "completed" or any(part.type == "compaction" for part in parts):
        yield Signal(str(time), time, session.id, "compaction")
    elif message.role == "user" and not session.parent and (_is_typed(parts) or not is_version_1):
        yield Signal(str(time), time, session.id, "turn")
    for part in parts:
        if part.type == "tool" and part.state and part.state.has_failed:
            yield Signal(f"{time} {part.call_id or part.id}", time, session.id, "tool_failure")
    role = "subagent" if session.parent else None
    if "compaction" in (message.role, message.mode):
        role = "compaction"
    provider = message.provider or message.model.provider
    for tokens, cost in _requests(message):
        yield Call(
            key=f"{time} {tokens.input} {tokens.cache.read} {tokens.output}" if tokens else str(time),
            time=time,
            session=session.id,
            folder=session.directory,
            model=message.model_id or message.model.id,
            usage=_usage(tokens, created, session.version if is_version_1 else None) if tokens else None,
            provider=provider,
            role=role,
            subscription=provider in SUBSCRIPTIONS,
            estimate_usd=cost if cost and cost > 0 else None,
        )


def _is_typed(parts: list[Part]) -> bool:
    return any(part.type != "compaction" and not part.synthetic for part in parts)


def _requests(message: Message) -> list[tuple[Counters | None, float | None]]:
    """A message of several steps holds only the last one's counters."""
    parts, tokens = message.content, message.tokens
    if steps := [part for part in parts if part.type == "step-finish" and part.tokens]:
        return [(step.tokens, step.cost) for step in steps]
    if tokens:
        return [(tokens, message.cost)] if message.finish or not message.may_grow else []
    # A refusal has no counters either, nor has the record of a command that the user ran.
    has_begun = message.time.streamed or any(part.type == "step-start" or tokens is None for part in parts)
    return [(None, None)] if message.role == "assistant" and message.time.completed and has_begun else []


def _usage(tokens: Counters, created: float, version: str | None) -> Usage:
    """A session can outlive the version that began it, so the counters' own total is asked first."""
    if tokens.reasoning > tokens.output or tokens.total == tokens.sum + tokens.reasoning:
        is_included = False
    elif tokens.total == tokens.sum or created < REASONING_LEFT_AFTER_MS:
        is_included = True
    else:
        numbers = tuple(map(int, re.findall(r"\d{1,9}", version or "")[:3]))
        is_included = (0, 0, 1) < numbers < REASONING_LEFT_OUTPUT  # a preview build is 0.0.0
    output = tokens.output if is_included else tokens.output + tokens.reasoning
    return Usage(tokens.input, tokens.cache.read, tokens.cache.write, output, tokens.reasoning)
