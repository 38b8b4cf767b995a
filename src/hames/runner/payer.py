"""Meters the model calls that are no part of a run: a lone question, a job of judgments, the gateway by itself."""

from pathlib import Path

from hames.config.schema import BudgetConfig
from hames.core.brief import Limits
from hames.core.project import Project
from hames.core.seat import Seat
from hames.core.text import clean
from hames.core.usage import Totals
from hames.ledger.meter import Meter, require_price
from hames.ledger.store import Account, Ledger


class Payer:
    """Its calls share `max_usd`, and the day's and the month's budgets hold too."""

    def __init__(
        self, agent: str, role: str | None, project: Project, state: Path, budget: BudgetConfig, max_usd: float | None
    ) -> None:
        self._agent, self._role, self._project, self._state = agent, role, project, state
        self._limits = Limits(0, max_usd, None, budget.day_usd, budget.month_usd)

    def vet(self, seat: Seat) -> None:
        if self._limits.has_budget:
            require_price(seat, self._state)

    def meter(self, ledger: Ledger, id: str, seat: Seat, totals: Totals) -> Meter:
        """`id` stands for both the session and the run."""
        root = clean(str(self._project.root))
        account = Account(self._agent, id, id, root, seat.name, seat.provider, seat.model, self._role)
        return Meter(ledger, account, seat, self._state, self._limits, totals)
