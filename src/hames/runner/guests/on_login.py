"""What a guest on its own login has spent, which only its own log can tell."""

import time

from hames.agent.turns import Turns
from hames.core.events import StillRunning
from hames.core.outcome import Ending
from hames.core.text import clean
from hames.core.usage import Totals
from hames.ledger.amounts import to_digits
from hames.ledger.budget import own_allowances
from hames.ledger.importing import import_agent
from hames.ledger.meter import totals_of
from hames.ledger.prices import PriceList
from hames.runner.workshop import Tab, Workshop, make_account

LOOK_SECONDS = 5
ITS_OWN = "agent = :agent AND origin IS NOT NULL AND run IS NULL AND time >= :since"
BY_SESSION = "(session = :its_session OR (role = 'subagent' AND project = :project))"
BY_PROJECT = "project = :project"
ONE_UNKNOWN = Totals(requests=1, unpriced_requests=1, requests_without_usage=1)


def enter_unseen(shop: Workshop, tab: Tab, name: str, role: str) -> None:
    tab.totals.add(ONE_UNKNOWN)
    shop.ledger.add_unseen(make_account(shop, tab, name, None, role))


class Spending:
    """Until the guest has named its session, its requests are those that it makes in this project."""

    def __init__(self, shop: Workshop, tab: Tab, name: str, importer: str | None, role: str, turns: Turns) -> None:
        self._shop, self._tab, self._turns = shop, tab, turns
        self._name, self._importer, self._role = name, importer, role
        self._prices = PriceList(shop.config, shop.state)
        self._since = self._looked = time.time()
        self._requests = 0
        self._enforce(Totals())  # or it would be started on a budget that is gone

    def watch(self, its_session: str | None) -> bool:
        if time.time() < self._looked + LOOK_SECONDS:
            return False
        self._shop.session.show(StillRunning(time.time() - self._since, f"{self._name}, on its own login"))
        before = self._requests
        self._enforce(self._look(its_session)[0])
        return self._requests > before

    def settle(self, its_session: str | None) -> Ending | None:
        """Enters its requests under this run. A limit that they passed is known only now."""
        if not self._importer:
            enter_unseen(self._shop, self._tab, self._name, self._role)
            return None
        totals, condition, values = self._look(its_session)
        try:
            self._enforce(totals)
        except Ending as ending:
            return ending
        finally:
            values |= {"run": self._tab.run.id, "session": self._tab.session, "role": self._role}
            values["task"] = self._tab.run.brief.task_id
            owner = "run = :run, session = :session, task = :task, role = coalesce(role, :role)"
            self._shop.ledger.execute(f"UPDATE requests SET {owner} WHERE {condition}", values)
            if totals.requests:
                self._tab.totals.add(totals)
            else:
                enter_unseen(self._shop, self._tab, self._name, self._role)
        return None

    def _look(self, its_session: str | None) -> tuple[Totals, str, dict[str, object]]:
        if self._importer:
            import_agent(self._shop.ledger, self._shop.state, self._importer, self._prices)
        project, self._looked = clean(str(self._shop.project.root)), time.time()
        values: dict[str, object] = {"agent": self._importer, "since": self._since - 1, "project": project}
        values["its_session"] = its_session
        for whose in (BY_SESSION, BY_PROJECT):
            condition = f"{ITS_OWN} AND {whose}"
            totals = totals_of(self._shop.ledger, condition, values)
            if totals.requests:
                break
        return totals, condition, values

    def _enforce(self, totals: Totals) -> None:
        run, new = self._tab.run, totals.requests - self._requests
        self._requests = totals.requests
        for allowance in own_allowances(run.brief.limits, self._shop.ledger, run.id, run.brief.task_id):
            if (spent := allowance.committed + (totals.cost_usd or 0)) > allowance.limit:
                limit = f"{allowance.name} {to_digits(allowance.limit, 6)}"
                problem = f"At least {to_digits(spent, 4)} has been spent, past {limit}."
                raise Ending("cost_limit", f"{problem} With {self._name} on its own login, that shows only afterwards.")
        if run.brief.limits.has_cap and totals.unpriced_requests > totals.requests_without_usage:
            problem = f"{self._name} uses a model that has no known price, so the dollar cap can't be checked."
            raise Ending("cost_limit", f"{problem} `hames cost` names it. Give it a price under [prices].")
        for _ in range(new):
            self._turns.take()
