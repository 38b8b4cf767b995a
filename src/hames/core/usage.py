from msgspec import Struct
from msgspec.structs import replace


class Usage(Struct, frozen=True, gc=False):
    """Token counts. The buckets are disjoint, except that `reasoning` is part of `output`."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    reasoning: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.output + other.output,
            self.reasoning + other.reasoning,
        )


class Metered(Struct, gc=False):
    """All that a call's price depends on, besides its model and its time."""

    usage: Usage | None = None
    long_writes: int = 0  # the part of `usage.cache_write` that is kept for an hour
    tier: str | None = None
    billed_usd: float | None = None  # what the provider charged, which wins over a price table
    estimate_usd: float | None = None  # an agent's own, for a model that no table knows
    summed: int | None = None  # how many requests it stands for, where an agent logs only a total


class Totals(Struct):
    """Sums of what is known. A sum stays None until a call that did work adds to it."""

    requests: int = 0
    usage: Usage | None = None
    cost_usd: float | None = None
    unpriced_requests: int = 0
    requests_without_usage: int = 0

    def add(self, other: "Totals") -> None:
        self.requests += other.requests
        self.unpriced_requests += other.unpriced_requests
        self.requests_without_usage += other.requests_without_usage
        if other.usage:
            self.usage = (self.usage or Usage()) + other.usage
        if other.cost_usd is not None:
            self.cost_usd = round((self.cost_usd or 0.0) + other.cost_usd, 12)

    def final(self) -> "Totals":
        """With nothing unknown, nothing added is a true zero."""
        usage = self.usage or (None if self.requests_without_usage else Usage())
        cost = 0.0 if self.cost_usd is None and not self.unpriced_requests else self.cost_usd
        return replace(self, usage=usage, cost_usd=cost)
