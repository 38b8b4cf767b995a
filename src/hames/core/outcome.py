from typing import Literal

from msgspec import Struct, field

from hames.core.role import AGENT
from hames.core.usage import Usage

State = Literal["success", "no-op", "blocked", "stalled", "exhausted"]
MoveKind = Literal["escalate", "overflow", "fallback"]
Side = Literal["model", "harness", "tool", "memory", "eval"]

STATE_BY_CAUSE: dict[str, State] = {
    "checks_passed": "success",
    "unverified": "success",
    "no_changes": "no-op",
    "agent_blocked": "blocked",
    "provider_refused": "blocked",
    "provider_down": "blocked",
    "breaker_open": "blocked",
    "check_cannot_start": "blocked",
    "check_already_failing": "blocked",
    "verification_required": "blocked",
    "permission_refused": "blocked",
    "untrusted_checks": "blocked",
    "tests_weakened": "blocked",
    "hook_blocked": "blocked",
    "hook_broken": "blocked",
    "pick_needed": "blocked",
    "premise_in_doubt": "blocked",
    "guest_failed": "blocked",
    "guest_missing": "blocked",
    "guest_too_old": "blocked",
    "guest_hung": "blocked",
    "seat_too_small": "blocked",
    "sandbox_failed": "blocked",
    "interrupted": "blocked",
    "snapshot_failed": "blocked",
    "system_error": "blocked",
    "loop": "stalled",
    "checks_failed": "stalled",
    "out_of_scope": "stalled",
    "review_failed": "stalled",
    "claim_refused": "stalled",
    "turn_limit": "exhausted",
    "time_limit": "exhausted",
    "cost_limit": "exhausted",
    "context_limit": "exhausted",
    "output_limit": "exhausted",
}
EXIT_BY_STATE: dict[State, int] = {"success": 0, "no-op": 0, "blocked": 3, "stalled": 4, "exhausted": 5}
EXIT_INTERRUPTED = 130
PAUSES = ("interrupted", "pick_needed")  # the run is unfinished, and nothing went wrong


class Ending(Exception):  # noqa: N818 - most endings are not errors
    """Ends the run from any depth. The cause decides the state."""

    def __init__(self, cause: str, reason: str) -> None:
        super().__init__(reason)
        self.state = STATE_BY_CAUSE[cause]
        self.cause = cause
        self.reason = reason


class CheckResult(Struct, frozen=True):
    """Evidence: a command that hames ran, and the tree it ran on. `exit_code` is None after a timeout."""

    command: str
    exit_code: int | None
    tree: str

    @property
    def passed(self) -> bool:
        return self.exit_code == 0


class Refusal(Struct, frozen=True):
    """Something that needed approval and did not get it, and the flag that would allow it."""

    what: str
    allow_with: str


class Review(Struct, frozen=True, omit_defaults=True):
    seat: str  # empty for a guest on its own login
    passed: bool
    findings: str
    agent: str = AGENT
    has_verdict: bool = True


class TaskState(Struct, frozen=True):
    """A notebook's task, as a run left it."""

    id: str
    revision: int
    status: str


class Fault(Struct, frozen=True):
    """A failure's label: the two parts between which it broke, and the side that needs the fix."""

    edge: str
    side: Side
    note: str | None = None

    @property
    def label(self) -> str:
        return f"{self.edge} · fault:{self.side}"

    def __str__(self) -> str:
        return f"{self.label} ({self.note})" if self.note else self.label


class Move(Struct, frozen=True):
    """From one seat to another, and the ending that called for it."""

    kind: MoveKind
    from_seat: str
    to_seat: str
    cause: str
    reason: str


class Outcome(Struct, frozen=True, kw_only=True):
    """How a run ended. An unknown value is None."""

    session: str
    agent: str
    seat: str | None
    state: State
    cause: str
    verified: bool
    reason: str
    answer: str
    changed: list[str] | None
    checks: list[CheckResult]
    requests: int
    usage: Usage | None
    cost_usd: float | None
    unpriced_requests: int
    requests_without_usage: int
    sandbox: str | None = None
    refused: list[Refusal] = field(default_factory=list)
    review: Review | None = None
    worktree: str | None = None
    task: TaskState | None = None
    fault: Fault | None = None
    moves: list[Move] = field(default_factory=list)
    compactions: int = 0
    mcp_failures: int = 0
    children: dict[State, int] = field(default_factory=dict)

    @property
    def exit_code(self) -> int:
        return EXIT_INTERRUPTED if self.cause == "interrupted" else EXIT_BY_STATE[self.state]

    @property
    def is_failure(self) -> bool:
        return self.exit_code != 0 and self.cause not in PAUSES
