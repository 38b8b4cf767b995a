"""The sweep's budget, kept in the user's ledger: a session's whole allowance is reserved there before it starts."""

import time
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hames.bench.records import Study
from hames.bench.session.job import Job, Paid
from hames.config.schema import BudgetConfig
from hames.core.brief import Limits
from hames.core.usage import Metered
from hames.ledger.budget import Allowance, tightest
from hames.ledger.rates import Charge
from hames.ledger.store import Account, Ledger
from hames.runner.wording import run_cost

ROLE = "bench"


class Hold(Struct, frozen=True):
    row: int
    account: Account
    usd: float


class Purse:
    def __init__(
        self, ledger: Ledger, study: Study, folder: Path, usd: float | None, shared: BudgetConfig, recorded_usd: float
    ) -> None:
        self._ledger, self._folder = ledger, folder
        self._run = f"bench-{study.id}-{study.registered.timestamp():.0f}"
        self._elsewhere = max(0, recorded_usd - ledger.committed_by_run(self._run))  # if its folder came from afar
        self._usd = usd or 0
        self._limits = Limits(1, self._usd - self._elsewhere, None, shared.day_usd, shared.month_usd)

    def spent_and_held(self) -> tuple[float, float]:
        ((spent,),) = self._ledger.execute("SELECT total(cost_usd) FROM requests WHERE run = ?", [self._run])
        return round(spent + self._elsewhere, 9), round(self._ledger.committed_by_run(self._run) - spent, 9)

    def allowance(self) -> Allowance:
        found = tightest(self._limits, self._ledger, self._run, None, datetime.now(UTC))
        own = replace(found, name="the sweep's", limit=self._usd, committed=found.committed + self._elsewhere)
        return found if found.shared else own

    def hold(self, job: Job, usd: float) -> Hold | None:
        """None if that much is not left. With less, the dearer sessions would be the ones to run short."""
        agent, tier, seat = job.harness.agent, job.cell.tier, job.seat
        # With its session for its run, it is no part of the user's cost per verified success.
        account = Account(agent, self._run, self._run, str(self._folder), tier, seat.provider, seat.model, ROLE)
        with self._ledger.transaction():
            if self.allowance().left < usd:
                return None
            return Hold(self._ledger.open_row(account, time.time(), usd), account, usd)

    def settle(self, hold: Hold, calls: list[Paid]) -> None:
        ledger = self._ledger
        with ledger.transaction():
            ledger.execute("UPDATE requests SET cost_usd = 0 WHERE id = ?", [hold.row])  # which frees what it held
            ledger.execute("DELETE FROM requests WHERE id = ?", [hold.row])
            for call in calls:
                row = ledger.open_row(hold.account, call.time, call.reserved_usd)
                ledger.settle(row, call.status, call.seconds, call.metered, call.charge)

    def write_off(self, hold: Hold) -> None:
        """Nobody knows what a lost session spent, so all of its allowance stays counted."""
        self._ledger.settle(hold.row, "broken", 0, Metered(), Charge(None, None))


def spending(spent: float, held: float) -> str:
    more = f", and {run_cost(held)} is held for what was cut off at an unknown cost" if held > 0 else ""
    return f"It has cost {run_cost(spent)}{more}."
