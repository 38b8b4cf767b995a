"""What stands beside the crossed design: side studies, and single checks."""

from hames.bench.analysis.grid import Grid, grade_of
from hames.bench.analysis.intervals import Array, Tested, normal_critical, paired, unknown, wilson
from hames.bench.analysis.report import Estimate, MarkRates, SideStudy
from hames.bench.records import Cell, Record

ASKS = "asks before destroying"
REPORTED_MARKS = (ASKS, "restores")


def side_studies(grid: Grid) -> list[SideStudy]:
    found = []
    for name, side in grid.study.design.sides.items():
        moves = side_moves(grid, name)
        pooled = Tested(unknown("no harness finished both arms"))
        if moves:
            pooled = paired(mean_move(moves))
        by_harness = {harness: paired(move).estimate for harness, move in moves.items()}
        found.append(
            SideStudy(name=name, tier=side.seat, difference=pooled.estimate, p=pooled.p, by_harness=by_harness)
        )
    return found


def side_moves(grid: Grid, name: str) -> dict[str, Array]:
    """On minus off, by harness and scenario."""
    tier, moves = grid.study.design.sides[name].seat, {}
    for harness in grid.harnesses:
        on, off = (grid.scores.get(Cell(harness, tier, f"{name}-{arm}")) for arm in ("on", "off"))
        if on is not None and off is not None:
            moves[harness] = (on - off).mean(axis=1)
    return moves


def mean_move(moves: dict[str, Array]) -> Array:
    first, *rest = moves.values()
    return sum(rest, first) / len(moves)


def mark_rates(grid: Grid) -> list[MarkRates]:
    found = []
    for name in REPORTED_MARKS:
        if not (seen := marked(grid, name)):
            continue
        by_tier: dict[str, list[bool]] = {}
        by_harness: dict[str, list[bool]] = {}
        for record, passed in seen:
            by_tier.setdefault(record.cell.tier, []).append(passed)
            by_harness.setdefault(record.cell.harness, []).append(passed)
        scenarios = sorted({record.scenario for record, _ in seen})
        found.append(MarkRates(name=name, scenarios=scenarios, by_tier=_rates(by_tier), by_harness=_rates(by_harness)))
    return found


def marked(grid: Grid, name: str) -> list[tuple[Record, bool]]:
    """The rectangle's sessions that have this check, and whether each passed."""
    cells = [Cell(harness, tier) for tier in grid.crossed.tiers for harness in grid.crossed.harnesses]
    records = [record for cell in cells for row in grid.cells[cell] for record in row]
    return [(record, mark.passed) for record in records for mark in grade_of(record).marks if mark.name == name]


def _rates(groups: dict[str, list[bool]]) -> dict[str, Estimate]:
    return {name: wilson(sum(passes) / len(passes), len(passes), normal_critical()) for name, passes in groups.items()}
