"""The seat of each cell, with everything that a tier holds equal written out."""

from pathlib import Path

from msgspec.structs import asdict, replace

from hames.bench.plan import Arm, Design
from hames.bench.records import Cell
from hames.config.schema import SeatConfig
from hames.core.errors import UsageError
from hames.core.seat import Seat
from hames.guests.recipe import Recipe
from hames.ledger.prices import context_of
from hames.runner.guests.hiring import Hired, wire_for
from hames.runner.guests.on_seat import DEFAULT_CONTEXT, DEFAULT_MAX_OUTPUT


def pinned(seat: Seat, design: Design, state: Path) -> Seat:
    context = context_of(seat, state) or DEFAULT_CONTEXT
    max_output = design.max_output or seat.max_output or min(DEFAULT_MAX_OUTPUT, context // 4)
    return replace(seat, context=context, max_output=max_output)


def seat_for(cell: Cell, tier: Seat, design: Design, recipe: Recipe | None, state: Path) -> SeatConfig:
    """Raises what would keep the cell's guest from its seat."""
    harness, seat = design.harnesses[cell.harness], tier
    if recipe:
        wire = wire_for(harness.agent, recipe, seat)
        if wire != seat.wire and (seat.body or any(one.body for one in _arm(cell, design))):
            problem = f"{harness.agent} would use the {wire} wire, and a body is written for the {seat.wire} one."
            raise UsageError("bad_config", f"On seat '{seat.name}', {problem} Set the seat's wire, or remove the body.")
        seat = replace(seat, wire=wire, base_url=seat.wire_urls.get(wire, seat.base_url), guided=False)
        if lack := Hired(harness.agent, recipe, seat).lack_of_room(state):
            raise lack
    elif harness.guided is not None:
        seat = replace(seat, guided=harness.guided)
    if design.temperature is not None:
        seat = replace(seat, body=seat.body | {"temperature": design.temperature})
    for arm in _arm(cell, design):
        effort, max_output = arm.effort or seat.effort, arm.max_output or seat.max_output
        seat = replace(seat, effort=effort, max_output=max_output, body=seat.body | arm.body)
    settings = {key: value for key, value in asdict(seat).items() if key in SeatConfig.__struct_fields__}
    return replace(SeatConfig(**settings), base_url=seat.base_url or None, wires=None, wire_urls=None)


def _arm(cell: Cell, design: Design) -> list[Arm]:
    name, _, setting = cell.arm.rpartition("-")
    return [getattr(design.sides[name], setting)] if cell.arm else []
