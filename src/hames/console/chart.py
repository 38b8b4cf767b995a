"""A cost report as stacked columns. The template draws them, so a page needs no script and each part is a link."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import date, timedelta

from msgspec import Struct, field

from hames.ledger.report import Row

MOST_SERIES = 6
MOST_LABELS = 6
MOST_COLUMNS = 400


class Part(Struct):
    series: int  # MOST_SERIES is all the rest
    amount: float
    top: float  # these two are percentages of the chart's height
    height: float


class Column(Struct):
    period: str
    first: date
    last: date
    total: float = 0
    has_label: bool = False
    parts: list[Part] = field(default_factory=list)


class Chart(Struct):
    series: list[str | None]
    columns: list[Column]
    highest: float


def stacked(rows: list[Row], period: str, key: str, amount: Callable[[Row], float], first: date, last: date) -> Chart:
    totals: defaultdict[str | None, float] = defaultdict(float)
    for row in rows:
        totals[row[key]] += amount(row)
    series = [name for name, total in Counter(totals).most_common(MOST_SERIES) if total]
    sums: defaultdict[str, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
    for row in rows:
        sums[row[period]][series.index(row[key]) if row[key] in series else MOST_SERIES] += amount(row)
    highest = max((sum(parts.values()) for parts in sums.values()), default=0)
    columns = _columns(period, first, last)
    for number, column in enumerate(columns):
        column.has_label = number % math.ceil(len(columns) / MOST_LABELS) == 0
        for place, part in sorted(one for one in sums[column.period].items() if one[1]):
            column.total += part
            top, height = 100 - 100 * column.total / highest, 100 * part / highest
            column.parts.append(Part(place, part, round(top, 2), round(height, 2)))
    return Chart(series, columns, highest)


def start_of(period: str, day: date) -> date:
    if period == "month":
        return day.replace(day=1)
    return day - timedelta(day.weekday()) if period == "week" else day


def _columns(period: str, first: date, last: date) -> list[Column]:
    """A period with no spend has its place too. The first one is cut to the span."""
    columns, day = list[Column](), last
    while day >= first and len(columns) < MOST_COLUMNS:
        start = start_of(period, day)
        columns.append(Column(start.isoformat()[: 7 if period == "month" else 10], max(start, first), day))
        day = start - timedelta(1)
    return columns[::-1]
