"""What goes to a worker, and what comes back. Neither holds a key, and neither needs a shared disk."""

from msgspec import Struct

from hames.bench.plan import Design, Harness
from hames.bench.records import Cell, Record, Stage
from hames.bench.scenario import Scenario
from hames.config.schema import SeatConfig
from hames.core.usage import Metered
from hames.guests.recipe import Recipe
from hames.ledger.rates import Charge
from hames.ledger.store import Status


class Job(Struct, frozen=True, kw_only=True):
    study: str
    stage: Stage
    cell: Cell
    scenario: Scenario
    repetition: int
    design: Design
    seat: SeatConfig
    recipe: Recipe | None
    hidden: list[str]  # folders with graders, solutions and others' results
    max_usd: float | None = None

    @property
    def harness(self) -> Harness:
        return self.design.harnesses[self.cell.harness]

    @property
    def place(self) -> tuple[Stage, Cell, str, int]:
        return self.stage, self.cell, self.scenario.name, self.repetition

    @property
    def is_embedded(self) -> bool:
        return self.seat.provider == "local"


class Paid(Struct, frozen=True):
    """One row of a session's own ledger."""

    time: float
    status: Status
    seconds: float
    reserved_usd: float | None
    metered: Metered
    charge: Charge

    @property
    def committed_usd(self) -> float:
        return (self.reserved_usd or 0) if self.charge.usd is None else self.charge.usd


class Done(Struct, frozen=True):
    record: Record
    calls: list[Paid]
    ran_short: bool = False  # of money, so that its result would depend on a price
