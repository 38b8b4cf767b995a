"""Which requests a report is of, and how they are grouped."""

from msgspec import Struct, field

from hames.core.dates import Zone
from hames.ledger.rates import Tariff

PERIODS = ("day", "week", "month")
LABELS = ("agent", "model", "provider", "seat", "role", "project", "session", "task")
UNKNOWN = "-"  # as a table shows it, and as a filter can ask for it
END_OF_TIME = 2**40


class Query(Struct, frozen=True, kw_only=True):
    by: tuple[str, ...] = ("day",)
    since: float = 0
    until: float = END_OF_TIME
    zone: Zone = None
    where: dict[str, list[str]] = field(default_factory=dict)  # glob patterns, by label
    exactly: dict[str, str | None] = field(default_factory=dict)  # values, by label
    page: tuple[int, int] | None = None  # how many of the dearest rows to skip, and how many to give
    subscriptions: list[str] = field(default_factory=list)  # the agents that the user pays for by the month
    compare: Tariff | None = None
