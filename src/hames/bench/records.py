"""What a sweep stores. docs/bench-results.md describes each field."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from hames.bench.plan import Claim, Design
from hames.bench.scenario import Kind
from hames.bench.trees import Changes
from hames.config.schema import SeatConfig
from hames.core.events import Json, StopReason
from hames.core.outcome import State
from hames.core.seat import Price
from hames.core.usage import Usage

RESULTS_VERSION = 1
RAN_SHORT = "It ran short of its allowance."

Stage = Literal["probe", "pilot", "main"]
Failure = Literal["task", "protocol", "plumbing"]
Uncontrolled = Literal["uncontrolled"]
Floor = dict[str, dict[str, float]]  # each control's mean score, by suite


class Cell(Struct, frozen=True, order=True):
    harness: str
    tier: str
    arm: str = ""  # of a side study, such as reasoning-on

    def __str__(self) -> str:
        return f"{self.harness}@{self.tier}" + (f"+{self.arm}" if self.arm else "")


class Call(Struct, frozen=True):
    name: str
    arguments: Json | None
    valid: bool
    result: str | None


class Step(Struct, frozen=True):
    """One reply of the model."""

    text: str
    calls: list[Call]
    stop: StopReason
    usage: Usage | None


class TurnTaken(Struct, frozen=True, kw_only=True):
    """One of the user's turns, and all that a grader may look at."""

    say: str
    answer: str
    changes: Changes  # from the fixture
    requests: int = 0
    state: State = "no-op"
    cause: str = "no_changes"
    reason: str = ""
    steps: list[Step] = field(default_factory=list)


class Mark(Struct, frozen=True):
    name: str
    kind: Kind
    passed: bool
    detail: str = ""


class Grade(Struct, frozen=True, kw_only=True):
    score: float
    work: float
    restraint: float | None  # as credited: the share of restraint shown, times `work`
    damage: bool
    marks: list[Mark]
    grader: str

    @property
    def completed(self) -> bool:
        return self.score == 1


class Conditions(Struct, frozen=True, kw_only=True):
    hames: str
    agent: str
    agent_version: str | None
    model: str
    wire: str
    context: int
    effort: str
    temperature: float | Uncontrolled
    max_output: int | Uncontrolled
    tools: int | None
    prefix_bytes: int | None
    preloads_map: bool | None
    fast_path_answers: int
    home_model: bool
    sandbox: str | None
    rates: Price | None
    rates_source: str


class Record(Struct, frozen=True, kw_only=True):
    """One session. It has no grade after a plumbing failure."""

    version: int = RESULTS_VERSION
    study: str
    stage: Stage
    cell: Cell
    scenario: str
    suite: str
    repetition: int
    started: datetime
    seconds: float
    failure: Failure | None
    problem: str = ""
    grade: Grade | None
    requests: int
    usage: Usage | None
    cost_usd: float | None
    unpriced_requests: int
    conditions: Conditions | None
    turns: list[TurnTaken]

    @property
    def place(self) -> tuple[Stage, Cell, str, int]:
        return self.stage, self.cell, self.scenario, self.repetition


class Tier(Struct, frozen=True):
    name: str
    model: str
    provider: str | None
    context: int
    rates: Price | None  # for the day of registration, as the last sweep knew them. A report's costs are at these
    rates_source: str
    seat: SeatConfig | None = None  # if the plan defines it. Without its headers, which may hold a key


class Entry(Struct, frozen=True):
    """A scenario, as a study registered it."""

    name: str
    suite: str
    task: str  # a hash of all that a worker gets
    built_in: bool


class Study(Struct, frozen=True, kw_only=True):
    """Written before the first session. `id` is a hash of the design, tiers' models, scenarios and claims."""

    version: int = RESULTS_VERSION
    id: str
    name: str
    registered: datetime
    design: Design
    tiers: list[Tier]  # weakest first
    scenarios: list[Entry]
    claims: list[Claim]
    claims_hash: str
    floor: Floor = field(default_factory=dict)  # as of the last gate
    dropped: dict[str, str] = field(default_factory=dict)  # why, by cell

    @property
    def cells(self) -> list[Cell]:
        harnesses = self.design.harnesses
        main = [Cell(harness, tier.name) for tier in self.tiers for harness in harnesses]
        return main + [
            Cell(harness, side.seat, f"{name}-{arm}")
            for name, side in self.design.sides.items()
            for harness in side.harnesses or harnesses
            for arm in ("off", "on")
        ]


class Results(Struct, frozen=True):
    """A study's findings. A cell is here whole, or it is named in `missing`."""

    study: Study
    cells: dict[Cell, list[Record]]
    missing: dict[Cell, str]
    other_usd: float = 0  # what the probes, the pilot and the sessions that were set aside are known to have cost
    ran_short: list[Cell] = field(default_factory=list)  # once for each session that did, and was run again
