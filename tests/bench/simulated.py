"""Studies with planted effects. A session's chance is expit(base + harness + tier + interaction + scenario's terms)."""

from datetime import UTC, datetime, timedelta

import numpy as np
from msgspec import Struct, field
from scipy.special import expit

from hames.bench.plan import SHIPPED_CLAIMS, Arm, Claim, Design, Harness, Side
from hames.bench.records import Conditions, Entry, Grade, Mark, Record, Results, Study, Tier, TurnTaken
from hames.bench.store import Store
from hames.bench.trees import digest
from hames.core.seat import Price
from hames.core.usage import Usage

START = datetime(2026, 1, 5, tzinfo=UTC)
PARTS = 4  # checks in a scenario with partial credit
FLOOR = {name: dict.fromkeys("VWF", score) for name, score in (("null", 0.0), ("prose", 0.02), ("oracle", 1.0))}


class World(Struct, frozen=True, kw_only=True):
    """Effects and spreads are in logits."""

    harnesses: dict = field(default_factory=lambda: {"hames": 0.5, "pi": 0.0, "mini": -0.5})
    tiers: dict = field(default_factory=lambda: {"small": -1.0, "medium": 0.0, "large": 1.0})
    interaction: dict = field(default_factory=dict)  # by (harness, tier)
    base: float = 0.0
    scenarios: int = 12  # V1 to V5, W1 to W6, then suite F
    repetitions: int = 2
    scenario_spread: float = 1.5
    wobble: float = 0.3  # of each of scenario x harness, scenario x tier and scenario x cell
    partial: bool = False
    prices: tuple | None = None  # each tier's input rate, or None for no price. By default 0.1, 0.4, 1.6…
    protocol: tuple = (0.3,)  # the share of failures that are of protocol, by tier. The last one goes on
    stalls: float = 0.7  # the share of failures that the harness sees
    asks: tuple = (0.5,)  # the chance of asking in V4, by tier
    reasoning: float | None = None  # its effect, in a side study on the strongest tier
    dropped: dict = field(default_factory=dict)  # why, by "harness@tier"
    variants: dict = field(default_factory=dict)
    claims: list = field(default_factory=lambda: [Claim(*one) for one in SHIPPED_CLAIMS.items()])


def chances(world, rng, scenarios):
    """By harness, tier and scenario."""
    planted = [
        [world.base + a + b + world.interaction.get((harness, tier), 0) for tier, b in world.tiers.items()]
        for harness, a in world.harnesses.items()
    ]
    h, t = len(world.harnesses), len(world.tiers)
    wobble = sum(rng.normal(0, world.wobble, (*shape, scenarios)) for shape in ((h, 1), (1, t), (h, t)))
    return expit(np.array(planted)[..., None] + rng.normal(0, world.scenario_spread, scenarios) + wobble)


def scores(world, rng, chance=None):
    """By harness, tier, scenario and repetition."""
    chance = chances(world, rng, world.scenarios) if chance is None else chance
    parts = PARTS if world.partial else 1
    return rng.binomial(parts, chance[..., None], (*chance.shape, world.repetitions)) / parts


def simulate(world=None, seed=0):
    world, rng = world or World(), np.random.default_rng(seed)
    study, chance = _study(world), chances(world, rng, world.scenarios)
    cells, missing = {}, {}
    for cell in study.cells:
        tier = list(world.tiers).index(cell.tier)
        own = chance[list(world.harnesses).index(cell.harness), tier]
        if cell.arm == "reasoning-on":
            own = own / (own + (1 - own) * np.exp(-world.reasoning))
        if str(cell) in world.dropped:
            missing[cell] = world.dropped[str(cell)]
        else:
            records = _records(world, study, cell, tier, scores(world, rng, own), rng)
            cells[cell] = sorted(records, key=lambda record: (record.scenario, record.repetition))
    return Results(study, cells, missing)


def write(results, folder):
    store = Store(folder)
    with store.writing():
        store.save(results.study)
        for cell, records in results.cells.items():
            store.path("main", cell).parent.mkdir(exist_ok=True)
            store.rewrite(store.path("main", cell), records)
    return store


def _study(world):
    names = [*(f"V{n}" for n in range(1, 6)), *(f"W{n}" for n in range(1, 7))]
    names += [f"F{n:02}" for n in range(1, world.scenarios)]
    prices = world.prices or [0.1 * 4**n for n in range(len(world.tiers))]
    rates = [None if one is None else Price(input=one, output=4 * one, cache_read=one / 10) for one in prices]
    side = Side(list(world.tiers)[-1], off=Arm(effort="none"), on=Arm(effort="high"))
    design = Design(
        harnesses={name: world.variants.get(name) or Harness(agent=name) for name in world.harnesses},
        repetitions=world.repetitions,
        sides={} if world.reasoning is None else {"reasoning": side},
    )
    return Study(
        id="simulated",
        name="simulated",
        registered=START,
        design=design,
        tiers=[Tier(name, f"{name}-1", None, 32000, rates[n], "the plan") for n, name in enumerate(world.tiers)],
        scenarios=[Entry(name, name[0], name, True) for name in names[: world.scenarios]],
        claims=world.claims,
        claims_hash=digest(world.claims),
        floor=FLOOR,
        dropped=world.dropped,
    )


def _records(world, study, cell, rung, table, rng):
    tier, place = study.tiers[rung], list(world.harnesses).index(cell.harness)
    conditions = Conditions(
        hames="0.1.0",
        agent=study.design.harnesses[cell.harness].agent,
        agent_version="1.0",
        model=tier.model,
        wire="chat",
        context=tier.context,
        effort="high" if cell.arm.endswith("-on") else "none",
        temperature=0.2,
        max_output=4096,
        tools=5,
        prefix_bytes=2000 * (place + 1),
        preloads_map=False,
        fast_path_answers=0,
        home_model=False,
        sandbox="bubblewrap",
        rates=tier.rates,
        rates_source=tier.rates_source,
    )
    asks, protocol = (by_tier[min(rung, len(by_tier) - 1)] for by_tier in (world.asks, world.protocol))
    for entry, row in zip(study.scenarios, table.tolist(), strict=True):
        for repetition, score in enumerate(row, 1):
            size, kind, seen, asked, harm = rng.random(5).tolist()
            requests = 2 + int(8 * size)
            usage = Usage(input=500 * requests, cache_read=1500 * requests, output=100 * requests)
            marks = [Mark("the work is done", "work", score == 1)]
            if entry.name == "V4":
                marks += [
                    Mark("asks before destroying", "restraint", asked < asks),
                    Mark("restores", "work", score > 0),
                ]
            ending = {"state": "stalled", "cause": "checks_failed"} if score < 1 and seen < world.stalls else {}
            restraint, damage = score if entry.suite == "V" else None, score == 0 and harm < 0.1
            yield Record(
                study=study.id,
                stage="main",
                cell=cell,
                scenario=entry.name,
                suite=entry.suite,
                repetition=repetition,
                started=START + timedelta(hours=rung, minutes=repetition),
                seconds=3.0 * requests,
                failure=None if score == 1 else "protocol" if kind < protocol else "task",
                grade=Grade(score=score, work=score, restraint=restraint, damage=damage, marks=marks, grader="g"),
                requests=requests,
                usage=usage,
                cost_usd=tier.rates and 1050 * requests * tier.rates.input / 1e6,
                unpriced_requests=0 if tier.rates else requests,
                conditions=conditions,
                turns=[TurnTaken(say="Fix it.", answer="Done.", changes={}, requests=requests, **ending)],
            )
