import math
import time

from msgspec import Struct, field

from hames.core.outcome import Ending


class Limits(Struct, frozen=True):
    turns: int
    usd: float | None = None
    seconds: float | None = None
    day_usd: float | None = None
    month_usd: float | None = None

    @property
    def has_budget(self) -> bool:
        return (self.usd, self.day_usd, self.month_usd) != (None, None, None)


class Check(Struct, frozen=True):
    """A goal always runs. Any other check guards against damage, and runs only when the tree changed."""

    command: str
    folder: str  # relative to the project
    goal: bool


class Brief(Struct, frozen=True):
    task: str
    checks: list[Check]
    limits: Limits
    require_verified: bool = False
    no_check: bool = False
    scope: list[str] = field(default_factory=list)  # patterns from the project's top; none means anywhere
    allow_test_changes: bool = False
    review: bool = False
    read_only: bool = False
    max_usd: float | None = None  # as the caller gave it, which a resumed run inherits


class Deadline:
    """The run's time limit. Everything that waits asks it how long it may."""

    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = seconds
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    def enforce(self) -> None:
        if time.monotonic() >= self._end:
            raise Ending("time_limit", f"The limit of {self.seconds:g} s was reached. Raise it with --max-seconds.")

    def cap(self, seconds: float) -> float:
        self.enforce()
        return max(0.001, min(seconds, self._end - time.monotonic()))

    def sleep(self, seconds: float) -> None:
        time.sleep(self.cap(seconds))
        self.enforce()
