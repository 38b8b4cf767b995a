"""Wraps every attempt at a model call: reserve, call, settle."""

import threading
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Protocol, Self, TypeVar

from msgspec.structs import replace

from hames.core.brief import Limits
from hames.core.errors import UsageError
from hames.core.events import Reply
from hames.core.outcome import Ending
from hames.core.seat import Seat
from hames.core.text import one_line
from hames.core.usage import Metered, Totals, Usage
from hames.ledger.budget import OUTPUT_CAP_UNDER_BUDGET, Quote, tightest
from hames.ledger.prices import rates_for, special_tier, tariff_for
from hames.ledger.rates import Charge
from hames.ledger.store import Account, Ledger, Status
from hames.models.errors import ProviderError
from hames.models.request import Terms

POLL_SECONDS = 0.1
LONGEST_WAIT_SECONDS = 120


def session_totals(ledger: Ledger, session: str) -> Totals:
    return totals_of(ledger, "session = :session AND run IS NOT NULL", {"session": session})


def totals_of(ledger: Ledger, condition: str, values: Mapping[str, object]) -> Totals:
    totals, columns = Totals(), ", ".join(Usage.__struct_fields__)
    select = f"SELECT status, coalesce(summed, 1), cost_usd, {columns} FROM requests WHERE {condition}"
    for status, requests, cost, *buckets in ledger.execute(select, values):
        usage = None if buckets[0] is None else Usage(*buckets)
        unpriced = requests if cost is None else 0
        uncounted = requests if usage is None else 0
        totals.add(Totals(1) if status == "refused" else Totals(requests, usage, cost, unpriced, uncounted))
    return totals


def require_price(seat: Seat, state: Path) -> None:
    if not rates_for(seat, state).periods:
        fix = "Give the seat price = { input = …, output = … }, in dollars per million tokens."
        raise UsageError("unpriced_seat", f"A dollar limit can't be held: seat '{seat.name}' has no known price. {fix}")


class Billable(Protocol):
    """What a reservation needs to know of a request."""

    @property
    def max_output(self) -> int | None: ...

    def terms(self, seat: Seat) -> Terms: ...

    def capped(self, max_output: int) -> Self: ...


R = TypeVar("R", bound=Billable)


class Meter:
    """Several threads may share one, if nothing else is using its ledger."""

    def __init__(
        self, ledger: Ledger, account: Account, seat: Seat, state: Path, limits: Limits, totals: Totals
    ) -> None:
        self._totals = totals  # a reviewer adds to the worker's
        self._ledger = ledger
        self._account = replace(account, effort=seat.effort)
        self._seat = seat
        self._limits = limits
        self._lock = threading.Lock()
        self._tariff = cache(partial(tariff_for, seat, state))  # by service tier

    @property
    def has_budget(self) -> bool:
        return self._limits.has_budget

    def relay_at(self, port: int) -> None:
        """From now on its rows are those of a gateway that runs alone."""
        self._account = replace(self._account, port=port)

    def call(self, request: R, send: Callable[[R], Reply], wait: Callable[[float], None]) -> Reply:
        request, row, started = self._reserve(request, wait)
        reply: Reply | None = None
        status: Status = "broken"
        try:
            reply, status = send(request), "ok"
        except ProviderError as error:
            status = "broken" if error.billed else "refused"
            raise
        finally:
            with self._lock:
                cost = self._settle(row, status, started, reply)
        return replace(reply, cost_usd=cost)

    def _reserve(self, request: R, wait: Callable[[float], None]) -> tuple[R, int, datetime]:
        """Opens the call's row, holding its worst case. Reading the budgets and adding to them is one transaction."""
        patience = time.monotonic() + LONGEST_WAIT_SECONDS
        while True:
            now = datetime.now(UTC)
            if not self._limits.has_budget:
                with self._lock:
                    return request, self._open_row(now, None), now
            quote = self._quote(request, now)
            with self._lock, self._ledger.transaction():
                allowance = tightest(self._limits, self._ledger, self._account.run, self._account.task, now)
                if self._account.port and not allowance.shared:
                    allowance = replace(allowance, name="this gateway's")
                # Calls under way will give back most of what they hold, which beats a reply that is cut short.
                among = None if allowance.shared else self._account.run
                crowded = quote.cost() > allowance.left and self._ledger.has_live_reservations(among)
                if not crowded or time.monotonic() > patience:
                    quote = quote.within(allowance)
                    row = self._open_row(now, quote.cost())
                    if quote.price.output:
                        request = request.capped(quote.max_output)
                    return request, row, now
            wait(POLL_SECONDS)

    def _open_row(self, now: datetime, reserved: float | None) -> int:
        self._totals.requests += 1
        return self._ledger.open_row(self._account, now.timestamp(), reserved)

    def _quote(self, request: Billable, now: datetime) -> Quote:
        terms = request.terms(self._seat)
        if not (price := self._tariff(terms.tier).price(now.timestamp(), terms.most_prompt_tokens)):
            problem = f"No price is known for the tier '{one_line(terms.tier or '', 40)}' of '{self._seat.name}'"
            raise Ending("cost_limit", f"{problem}, so the budget can't be held. Give the seat a price.")
        if terms.long_writes and price.cache_write_1h:
            price = replace(price, cache_write=price.cache_write_1h)
        return Quote(price, terms.most_prompt_tokens, request.max_output or OUTPUT_CAP_UNDER_BUDGET)

    def _settle(self, row: int, status: Status, started: datetime, reply: Reply | None) -> float | None:
        seconds = time.time() - started.timestamp()
        if status == "refused":
            self._ledger.settle(row, status, seconds, Metered(Usage()), Charge(0, None))
            return 0
        metered = Metered()
        if reply:
            tier = special_tier(reply.tier or self._seat.tier)
            metered = Metered(reply.usage, reply.long_writes, tier, reply.cost_usd)
        charge = self._tariff(metered.tier or "standard").charge(started.timestamp(), metered)
        self._ledger.settle(row, status, seconds, metered, charge)
        self._totals.add(Totals(0, metered.usage, charge.usd, int(charge.usd is None), int(metered.usage is None)))
        return charge.usd
