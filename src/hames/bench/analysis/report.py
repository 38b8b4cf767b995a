"""What `hames bench report --json` prints. Scores and shares run from 0 to 1, and what is unknown is None."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from hames.bench.records import Floor, Tier, Uncontrolled

REPORT_VERSION = 1

Verdict = Literal["held", "flipped", "undetermined"]
Advice = Literal["better model", "better harness", "undetermined"]


class Estimate(Struct, frozen=True):
    """A figure and its 95% interval. If any of the three is None, `reason` says why."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str | None = None


class Cost(Struct, frozen=True, kw_only=True):
    usd: float | None  # all sessions, at the tier's one rate
    billed_usd: float | None
    no_cache_usd: float | None
    tokens: int | None
    unpriced_requests: int
    usd_per_completed: Estimate
    tokens_per_completed: float | None


class CellFigures(Struct, frozen=True, kw_only=True):
    harness: str
    tier: str
    arm: str | None  # of a side study
    sessions: int
    score: Estimate
    completed: Estimate
    damage: Estimate
    restraint: Estimate
    pass_k: list[float]  # for k = 1, 2… up to the repetitions
    task_failures: int
    protocol_failures: int
    repetition_scores: list[float]
    scenario_scores: dict[str, list[float]]  # by repetition
    requests_per_session: float
    seconds_per_session: float
    cost: Cost


class CellConditions(Struct, frozen=True, kw_only=True):
    """As in the cell's first session, but for the two that say otherwise."""

    harness: str
    tier: str
    arm: str | None
    hames_version: str
    agent: str
    agent_version: str | None
    model: str
    wire: str
    context: int
    effort: str
    temperature: float | Uncontrolled
    max_output: int | Uncontrolled
    tools: int | None
    prefix_bytes: int | None  # the median
    preloads_map: bool | None
    fast_path_answers: int  # the total
    home_model: bool
    sandbox: str | None
    first_started: datetime


class MissingCell(Struct, frozen=True):
    cell: str
    reason: str


class Level(Struct, frozen=True):
    name: str
    score: Estimate


class Gap(Struct, frozen=True, kw_only=True):
    """`first` minus `second`. Only `holm_p` allows for there being several pairs."""

    first: str
    second: str
    difference: Estimate
    p: float | None
    holm_p: float | None
    sign_flip_p: float | None


class FTest(Struct, frozen=True, kw_only=True):
    f: float | None = None
    df_effect: float | None = None
    df_error: float | None = None
    p: float | None = None
    reason: str | None = None


class MainEffect(Struct, frozen=True):
    levels: list[Level]
    gaps: list[Gap]
    test: FTest


class Interaction(Struct, frozen=True):
    test: FTest
    logit_test: FTest
    harness_gap_by_tier: dict[str, Estimate]


class Shares(Struct, frozen=True):
    """Of the variance of one session's score: omega squared."""

    harness: Estimate
    tier: Estimate
    interaction: Estimate
    scenario: Estimate
    scenario_interactions: Estimate
    rerun: Estimate


class ExchangeRate(Struct, frozen=True, kw_only=True):
    tiers: Estimate  # undetermined if its value is None. It may still have bounds: 0, and the most that it could be
    harness_gap: Estimate  # best minus worst. A gap is shown only if `low` is above 0
    gain_per_tier: Estimate
    best_harness: str | None  # as observed
    worst_harness: str | None


class Noise(Struct, frozen=True, kw_only=True):
    """What changes when the same harness is run again on the same tier."""

    score_gap: float | None = None  # root mean square, between two repetitions of a cell
    flip_rate: float | None = None  # how often two sessions of a scenario differ in whether they completed it
    reason: str | None = None


class Findings(Struct, frozen=True, kw_only=True):
    suite: str | None  # None: all scenarios
    scenarios: list[str]
    cells: list[CellFigures]
    harness: MainEffect
    tier: MainEffect
    interaction: Interaction
    shares: Shares
    exchange_rate: ExchangeRate
    noise: Noise


class Crossed(Struct, frozen=True):
    """The complete rectangle of cells that effects, shares and the exchange rate are from."""

    harnesses: list[str]
    tiers: list[str]
    left_out: list[str]  # finished cells that are outside it


class Policy(Struct, frozen=True, kw_only=True):
    harness: str
    name: str
    seats: list[str]  # in the order tried
    derived: bool  # replayed from several cells, and never run as such
    score: Estimate
    completed: Estimate
    escalated: float  # the share of tasks
    cost: Cost
    versus_strongest: Estimate  # in score, paired


class SideStudy(Struct, frozen=True, kw_only=True):
    """On minus off, in score."""

    name: str
    tier: str
    difference: Estimate
    p: float | None
    by_harness: dict[str, Estimate]


class MarkRates(Struct, frozen=True, kw_only=True):
    """How often sessions passed one check."""

    name: str
    scenarios: list[str]
    by_tier: dict[str, Estimate]
    by_harness: dict[str, Estimate]


class ClaimResult(Struct, frozen=True, kw_only=True):
    id: str
    text: str
    verdict: Verdict
    measure: str  # what `figure` is
    figure: Estimate
    p: float | None
    holm_p: float | None
    rule: str
    reason: str


class Recommendation(Struct, frozen=True, kw_only=True):
    advice: Advice
    why: str
    harness: str | None  # these three are the best seen, whatever the advice
    policy: str | None
    routing_toml: str | None


class LedgerEntry(Struct, frozen=True):
    figure: str
    value: str
    status: Literal["cited", "derived", "assumed"]
    basis: str


class Report(Struct, frozen=True, kw_only=True):
    version: int = REPORT_VERSION
    study: str  # its id
    name: str
    registered: datetime
    claims_hash: str
    harnesses: list[str]
    tiers: list[Tier]
    repetitions: int
    sessions: int
    billed_usd: float | None  # for the sessions that are reported
    other_usd: float  # known to have gone on probes, the pilot and unfinished cells
    floor: Floor
    missing: list[MissingCell]
    crossed: Crossed
    overall: Findings
    suites: list[Findings]
    conditions: list[CellConditions]
    marks: list[MarkRates]
    sides: list[SideStudy]
    policies: list[Policy]
    claims: list[ClaimResult]
    recommendation: Recommendation
    ledger: list[LedgerEntry]
    caveats: list[str]


class Power(Struct, frozen=True, kw_only=True):
    """For the gap between two harnesses, over all tiers. None with one harness or one scenario."""

    half_width: float | None
    power_10_points: float | None
    power_20_points: float | None
    assumptions: str
