"""A model's rates over time, in a form small enough to cache."""

from datetime import date, datetime, time

from msgspec import Struct, field

from hames.core.seat import Price
from hames.core.usage import Usage

# Dollars per million tokens by bucket: (prompt tokens above which it applies, rate), lowest first.
Tiers = dict[str, list[tuple[int, float]]]


class Period(Struct, frozen=True, omit_defaults=True):
    """Rates and when they hold, in UTC. Every condition given must be met."""

    tiers: Tiers
    since: datetime | None = None
    hours: tuple[time, time] | None = None
    weekdays_only_since: date | None = None

    def holds(self, moment: datetime) -> bool:
        if self.since and moment < self.since:
            return False
        if self.weekdays_only_since and moment.date() >= self.weekdays_only_since and moment.weekday() >= 5:
            return False
        if self.hours is None:
            return True
        start, end = self.hours
        return start <= moment.time() < end if start < end else not end <= moment.time() < start


class Rates(Struct, frozen=True):
    """The last period that holds wins. No period means that the price is unknown."""

    source: str
    periods: list[Period] = field(default_factory=list)
    context: int | None = None  # the table knows the window too

    @classmethod
    def flat(cls, source: str, price: Price) -> "Rates":
        return cls(source, [Period(flat_tiers(price))])

    def at(self, moment: datetime, prompt_tokens: int) -> Price | None:
        if not self.periods:
            return None
        period = next((period for period in reversed(self.periods) if period.holds(moment)), self.periods[0])
        rates = {
            bucket: [rate for start, rate in tiers if start == 0 or prompt_tokens > start][-1]
            for bucket, tiers in period.tiers.items()
        }
        return Price(**rates)


def flat_tiers(price: Price) -> Tiers:
    rates = {bucket: getattr(price, bucket) for bucket in price.__struct_fields__}
    return {bucket: [(0, rate)] for bucket, rate in rates.items() if rate is not None}


def cost_of(usage: Usage, price: Price) -> float:
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    micro = (
        usage.input * price.input + usage.cache_read * read + usage.cache_write * write + usage.output * price.output
    )
    return round(micro / 1e6, 12)
