"""What happens in a session. The log stores each `Event`; `Progress` is only shown."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct, field

from hames.core.brief import Brief
from hames.core.outcome import CheckResult, Move, Outcome, Review
from hames.core.role import AGENT
from hames.core.seat import Wire
from hames.core.usage import Usage

Json = dict[str, Any]
StopReason = Literal["end", "length", "refusal", "context"]
Flaw = Literal["malformed_call", "bad_json"]  # why a call failed: the model's own call, or an MCP server's answer


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: Json


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: Json | None  # None: cut off or malformed, so never run


class Image(Struct, frozen=True):
    media_type: str
    base64: str

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


class Shape(Struct, frozen=True, omit_defaults=True):
    """Forces a reply into a llama.cpp grammar or a JSON schema."""

    grammar: str | None = None
    schema: Json | None = None
    temperature: float | None = None  # only with a grammar, since hosted models refuse sampling fields


class Record(Struct, frozen=True, omit_defaults=True, tag_field="type"):
    pass


class SessionStarted(Record, frozen=True, tag="session"):
    version: int
    id: str
    project: str
    hames: str
    parent: str | None = None


class Resumed(Record, frozen=True, tag="resumed"):
    """The log was read back, and the `damaged` records found before this point were mended."""

    damaged: int = 0


class Prefix(Record, frozen=True, tag="prefix"):
    """What every request opens with. It is stored, so that a resumed session sends the same bytes."""

    system: str
    tools: list[ToolSpec]
    role: str = "implement"
    opening: str = ""  # for a guest: its first request's messages, which hold the task and whatever it adds


class RunStarted(Record, frozen=True, tag="run"):
    id: str
    brief: Brief
    seat: str
    model: str
    agent: str = AGENT
    continues: bool = False  # takes up the unfinished run before it, from that run's starting tree


class TreeSaved(Record, frozen=True, tag="tree"):
    moment: Literal["start", "checkpoint", "claim", "checked", "end"]
    tree: str


class UserMessage(Record, frozen=True, tag="user"):
    text: str
    sender: Literal["user", "harness", "session"]
    words: str | None = None  # the user's own, where the harness has added to them
    images: list[Image] = field(default_factory=list)


class Loaded(Record, frozen=True, tag="loaded"):
    """Standing instructions that came with a message or a result. Compaction carries them whole."""

    kind: Literal["skill", "instructions", "contract", "plan", "task"]
    name: str
    text: str


class SummaryAsked(Record, frozen=True, tag="summary_asked"):
    """The next request ends with this message, which does not join the conversation."""

    text: str


class Overflowed(Record, frozen=True, tag="overflowed"):
    """The seat refused a prompt, so its window is taken to be this many tokens."""

    seat: str
    window: int


class Compacted(Record, frozen=True, tag="compacted"):
    """The conversation is now `text` and its last `keep` messages, with their results cut to `clip` characters."""

    text: str
    keep: int
    summary: str
    method: Literal["model", "code", "move"]  # the last is for a new seat, and not for want of room
    tokens_before: int
    tokens_after: int
    clip: int | None = None


class RequestStarted(Record, frozen=True, tag="request"):
    max_output: int | None = None
    shape: Shape | None = None
    effort: str | None = None  # for a guest: what its request asks for, as it goes to the provider


class RequestFailed(Record, frozen=True, tag="request_failed"):
    kind: str
    message: str
    retry_in: float | None = None


class Reply(Record, frozen=True, tag="reply"):
    """`native` is the provider's own form, signatures included. It is replayed to the same wire and model."""

    text: str
    calls: list[ToolCall]
    stop: StopReason
    wire: Wire
    model: str
    native: list[Json] = field(default_factory=list)
    usage: Usage | None = None
    cost_usd: float | None = None
    tier: str | None = None
    long_writes: int = 0


class ToolStarted(Record, frozen=True, tag="tool"):
    call_id: str
    name: str
    subject: str
    valid: bool | None = None  # for a guest: whether it names a tool that was offered, with arguments that fit
    problem: str = ""


class SideCall(Record, frozen=True, tag="side_call"):
    """A guest's model call outside its main conversation: a title, a summary or a subagent's turn."""

    reply: Reply
    problems: dict[str, str] = field(default_factory=dict)  # its calls that are not valid, by id


class GuestSession(Record, frozen=True, tag="guest_session"):
    """The guest's own id for this conversation, with which it is continued."""

    id: str


class ToolResult(Record, frozen=True, tag="result"):
    call_id: str
    text: str
    failed: bool = False
    image: Image | None = None
    flaw: Flaw | None = None


class Rewound(Record, frozen=True, tag="rewound"):
    """The conversation goes back to its first `keep` messages, for a fresh attempt."""

    keep: int


class CheckStarted(Record, frozen=True, tag="check"):
    command: str
    on_starting_tree: bool = False
    with_original_tests: bool = False
    on_a_copy: bool = False


class CheckFinished(Record, frozen=True, tag="check_result"):
    result: CheckResult
    output: str
    seconds: float


class Asking(Record, frozen=True, tag="asking"):
    """A person has been asked, and has not answered yet."""

    what: str
    detail: str = ""
    id: str = ""


class Asked(Record, frozen=True, tag="ask"):
    what: str
    allow_with: str
    granted: bool


class Reviewed(Record, frozen=True, tag="review"):
    review: Review
    tree: str
    log: str  # the id of the reviewer's own log


class Moved(Record, frozen=True, tag="moved"):
    move: Move
    model: str  # the new seat's


class HookRan(Record, frozen=True, tag="hook"):
    event: str
    command: str
    verdict: Literal["passed", "blocked", "broken"]
    seconds: float


class ServerFailed(Record, frozen=True, tag="mcp_failed"):
    server: str
    message: str


class ChildStarted(Record, frozen=True, tag="child"):
    session: str
    role: str
    task: str


class ChildEnded(Record, frozen=True, tag="child_outcome"):
    outcome: Outcome


class Artifact(Record, frozen=True, tag="artifact"):
    """A file that a tool produced, as it was on disk. `copy` is its name in the session's folder."""

    path: str
    copy: str
    size: int
    sha256: str


class FastPath(Record, frozen=True, tag="fast_path"):
    """Something that the user typed, and that was answered with no model."""

    text: str
    answer: str


class Notice(Record, frozen=True, tag="notice"):
    text: str


class RunEnded(Record, frozen=True, tag="outcome"):
    outcome: Outcome


class TextDelta(Struct, frozen=True):
    text: str
    thinking: bool = False


class StillRunning(Struct, frozen=True):
    seconds: float
    last_line: str


class Diff(Struct, frozen=True):
    patch: str
    title: str = ""  # with one, it is shown at once; without, it is the run's own diff


class Edited(Struct, frozen=True):
    """By a file tool. `before` is None for a new file."""

    path: str
    before: str | None
    after: str


class FromChild(Struct, frozen=True):
    label: str
    event: "Event | Progress"


Message = UserMessage | Reply | ToolResult
Event = (
    SessionStarted
    | Resumed
    | Prefix
    | RunStarted
    | TreeSaved
    | Message
    | RequestStarted
    | RequestFailed
    | ToolStarted
    | SideCall
    | GuestSession
    | Rewound
    | CheckStarted
    | CheckFinished
    | Asking
    | Asked
    | Reviewed
    | Moved
    | Loaded
    | SummaryAsked
    | Overflowed
    | Compacted
    | HookRan
    | ServerFailed
    | ChildStarted
    | ChildEnded
    | Artifact
    | FastPath
    | Notice
    | RunEnded
)
Progress = TextDelta | StillRunning | Diff | Edited | FromChild
Listener = Callable[[Event | Progress], None]


def images_in(message: Message) -> int:
    return len(message.images) if isinstance(message, UserMessage) else int(bool(getattr(message, "image", None)))
