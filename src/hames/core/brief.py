from msgspec import Struct, field

from hames.core.text import one_line


class Limits(Struct, frozen=True):
    turns: int
    usd: float | None = None
    seconds: float | None = None
    day_usd: float | None = None
    month_usd: float | None = None
    task_usd: float | None = None

    @property
    def has_budget(self) -> bool:
        return self.has_cap or (self.day_usd, self.month_usd) != (None, None)

    @property
    def has_cap(self) -> bool:
        """Of the budgets, only these count a guest on its own login."""
        return (self.usd, self.task_usd) != (None, None)


class Check(Struct, frozen=True, omit_defaults=True):
    """A goal always runs. Any other check guards against damage, and runs only when the tree changed."""

    command: str
    folder: str  # relative to the project
    goal: bool
    files: tuple[str, ...] = ()  # patterns: with them, it runs only if a changed file matches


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
    no_escalate: bool = False
    max_usd: float | None = None  # as the caller gave it, which a resumed run inherits
    role: str = "implement"
    contract: str = ""  # the direction that a person picked in a lane
    lane: tuple[str, str] | None = None  # that the run is in, and its round's folder
    task_id: str | None = None  # in the notebook

    @property
    def title(self) -> str:
        """The task's first paragraph, since a goal or a lane's instructions may follow."""
        return one_line(self.task.strip().partition("\n\n")[0], 200)
