"""A plan: what a sweep crosses, and what it claims beforehand. docs/bench.md has the keys."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from hames.config.load import Document, bad_config, check_table, checked, parse_toml, read_config
from hames.config.schema import Dollars, Positive, SeatConfig, Seconds, Text
from hames.core.errors import UsageError, refuse_newer
from hames.core.role import AGENT
from hames.core.text import suggestion

PLAN_VERSION = 1
NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,59}", re.ASCII)
# Every role is pinned to the tier, the sweep holds the budget, and the sandbox hides the graders.
NOT_FOR_VARIANTS = ("agent", "seat", "seats", "roles", "routing", "judge", "profile", "budget", "prices", "sandbox")
SHIPPED_CLAIMS = {
    "model-explains-W": "The model explains more of suite W than the harness does.",
    "harness-explains-V": "The harness explains more of suite V than the model does.",
    "asking-is-flat": "Asking before destruction doesn't vary with tier.",
    "spread-narrows": "Harness spread narrows as tier rises.",
    "reasoning-beats-harness": "Switching reasoning on moves the score more than a harness change.",
    "floor-is-protocol": "At the floor every harness fails, and on protocol.",
    "cost-not-monotonic": "Cost per completed task is not monotonic in tier.",
}


class Harness(Struct, frozen=True, omit_defaults=True):
    agent: Text = AGENT
    guided: bool | None = None  # by default, as the seat says
    checks: bool | None = None  # whether hames holds it to a turn's check. By default only our own loop
    review: bool = False
    config: dict[str, Any] = field(default_factory=dict)


class Arm(Struct, frozen=True, omit_defaults=True):
    effort: Text | None = None
    max_output: Positive | None = None
    body: dict[str, Any] = field(default_factory=dict)


class Side(Struct, frozen=True, omit_defaults=True):
    """One tier, with a setting off and on."""

    seat: Text
    off: Arm
    on: Arm
    harnesses: list[Text] = field(default_factory=list)


class Comparison(Struct, frozen=True, omit_defaults=True):
    """A claim that one harness beats another, or one tier another."""

    better: Text
    than: Text
    suite: Text | None = None


class Claim(Struct, frozen=True):
    id: str
    text: str
    comparison: Comparison | None = None  # None for a shipped one


class Design(Struct, frozen=True, kw_only=True):
    """What can't change once a study has begun."""

    harnesses: dict[str, Harness]
    repetitions: int
    temperature: float | None = None
    max_output: int | None = None
    max_turns: int = 40
    max_seconds: float = 1800
    sides: dict[str, Side] = field(default_factory=dict)


class Plan(Struct, frozen=True, kw_only=True):
    version: Positive = PLAN_VERSION
    name: Text = ""
    harnesses: Annotated[list[Text], Meta(min_length=1, max_length=50)]
    ladder: Annotated[list[Text], Meta(min_length=1, max_length=20)]
    scenarios: Annotated[list[Text], Meta(min_length=1)] = field(default_factory=lambda: ["V", "W", "F"])
    repetitions: Annotated[int, Meta(ge=1, le=1000)] = 2
    pilot: list[Text] = field(default_factory=lambda: ["V"])
    budget_usd: Dollars | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    max_output: Positive | None = None
    max_turns: Positive = 40
    max_seconds: Seconds = 1800
    claims: list[Text | Comparison] = field(default_factory=lambda: list(SHIPPED_CLAIMS))
    seats: dict[str, SeatConfig] = field(default_factory=dict)
    variants: dict[str, Harness] = field(default_factory=dict)
    sides: dict[str, Side] = field(default_factory=dict)

    @property
    def design(self) -> Design:
        harnesses = {name: self.variants.get(name) or Harness(agent=name.lower()) for name in self.harnesses}
        shared = {name: getattr(self, name) for name in Design.__struct_fields__ if name != "harnesses"}
        return Design(harnesses=harnesses, **shared)

    @property
    def registered_claims(self) -> list[Claim]:
        return [Claim(one, SHIPPED_CLAIMS[one]) if isinstance(one, str) else _claim(one) for one in self.claims]


def read_plan(path: Path) -> Plan:
    if not path.exists():
        raise UsageError("no_plan", f"There is no plan at {path}. `hames bench run --help` shows one.")
    document = parse_toml(read_config(path), path)
    if isinstance(document.get("version"), int):
        refuse_newer(str(path), document["version"], PLAN_VERSION)
    for where, table, kind in _inner_tables(document):
        check_table(table, kind, where, path, Plan)
    checked({"seats": document.get("seats", {})}, path)
    check_table(document, Plan, "", path)
    plan = msgspec.convert({"name": re.sub(r"[^\w.-]+", "-", path.stem, flags=re.ASCII).strip("-._")} | document, Plan)
    if problem := next(_problems(plan), None):
        raise bad_config(path, problem)
    for harness in plan.variants.values():
        checked(harness.config, path)
    return plan


def _claim(one: Comparison) -> Claim:
    where = f" on suite {one.suite}" if one.suite else ""
    name = f"{one.better}-beats-{one.than}" + (f"-on-{one.suite}" if one.suite else "")
    return Claim(name, f"{one.better} scores higher than {one.than}{where}.", one)


def _inner_tables(document: Document) -> Iterator[tuple[str, object, type[Struct]]]:
    kinds: dict[str, type[Struct]] = {"seats": SeatConfig, "variants": Harness, "sides": Side}
    for key, kind in kinds.items():
        tables = document.get(key)
        for name, table in tables.items() if isinstance(tables, dict) else ():
            yield f"{key}.{name}", table, kind
    for claim in document["claims"] if isinstance(document.get("claims"), list) else ():
        if isinstance(claim, dict):
            yield "claims", claim, Comparison


def _problems(plan: Plan) -> Iterator[str]:
    for name in (plan.name, *plan.harnesses, *plan.sides):
        if not NAME.fullmatch(name):
            yield f"a name is up to 60 letters, digits, dots and hyphens, which '{name}' is not."
    claims = [one if isinstance(one, str) else _claim(one).id for one in plan.claims]
    for key, names in (("harnesses", plan.harnesses), ("ladder", plan.ladder), ("claims", claims)):
        lowered = [name.lower() for name in names]
        yield from (f"'{key}' names '{name}' twice." for name in names if lowered.count(name.lower()) > 1)
    for name, harness in plan.variants.items():
        if name not in plan.harnesses:
            yield f"the variant '{name}' is not in 'harnesses', so it would not run. List it there, or remove it."
        for key in (key for key in harness.config if key in NOT_FOR_VARIANTS):
            yield f"the variant '{name}' can't set '{key}': the sweep holds that equal for all."
    for name, side in plan.sides.items():
        yield from _unknown(f"'sides.{name}.seat'", [side.seat], plan.ladder, "the ladder")
        yield from _unknown(f"'sides.{name}.harnesses'", side.harnesses, plan.harnesses, "the harnesses")
        if side.on == side.off:
            yield f"the side study '{name}' has the same settings on and off."
    for claim in plan.claims:
        if isinstance(claim, str):
            yield from _unknown("'claims'", [claim], list(SHIPPED_CLAIMS), "the shipped claims")
        elif not any(len({claim.better, claim.than} & {*names}) == 2 for names in (plan.harnesses, plan.ladder)):
            yield f"a claim compares two harnesses or two tiers, which '{claim.better}' and '{claim.than}' are not."


def _unknown(where: str, names: list[str], known: list[str], among: str) -> Iterator[str]:
    for name in (name for name in names if name not in known):
        yield f"{where} names '{name}', which is not among {among}.{suggestion(name, known)}"
