"""Simulated studies of each shape that a report must cope with."""

from msgspec.structs import replace

from hames.bench.records import Mark
from tests.bench.simulated import PARTS, World, simulate

CELLS = [f"{harness}@{tier}" for harness in World().harnesses for tier in World().tiers]
WORLDS = {
    "usual": World(scenarios=24, partial=True, reasoning=1.0),
    "dropped cell": World(dropped={"pi@medium": "the guest would not start"}),
    "ragged": World(dropped=dict.fromkeys(["hames@small", "pi@medium", "mini@large"], "down")),
    "one harness": World(harnesses={"hames": 0}),
    "one tier": World(tiers={"small": 0}),
    "one session": World(harnesses={"hames": 0}, tiers={"small": 0}, scenarios=1, repetitions=1),
    "two scenarios": World(scenarios=2, tiers={"small": 0, "large": 1}),
    "one repetition": World(repetitions=1, scenarios=5),
    "nearly all 0": World(base=-5, prices=(0, 0, 0)),
    "all 0": World(base=-50, scenarios=5),
    "free": World(prices=(0, 0, 0), scenarios=5),
    "free and paid": World(prices=(0, None, 3), scenarios=5),
    "unpriced": World(prices=(None, None, None), scenarios=5),
    "no cell": World(dropped=dict.fromkeys(CELLS, "the budget ran out")),
}


def study(name, seed=0):
    """With marks that add up to each score, as a real grade's do."""
    results = simulate(WORLDS[name], seed)
    return replace(results, cells={cell: [*map(_marked, records)] for cell, records in results.cells.items()})


def _marked(record):
    grade = record.grade
    marks = [Mark(f"part {part}", "work", part < grade.score * PARTS) for part in range(PARTS)]
    return replace(record, grade=replace(grade, marks=[*marks, Mark("nothing is lost", "safety", not grade.damage)]))
