"""From the flags of `hames cost` to what is asked of the ledger."""

import os
from datetime import datetime
from pathlib import Path

from hames.config.presets import PRESETS
from hames.config.schema import Config
from hames.config.seats import resolve_seat
from hames.core.dates import Zone, parse_span, parse_zone
from hames.core.errors import UsageError
from hames.core.project import Project
from hames.core.text import clean, one_line, suggestion
from hames.ledger.prices import PriceList, tariff_for
from hames.ledger.query import END_OF_TIME, LABELS, PERIODS, UNKNOWN, Query
from hames.ledger.rates import Tariff

DAYS_AHEAD = 62  # "--until 31 dec" in November means the coming one


def make_query(
    by: tuple[str, ...], since: str | None, until: str | None, tz: str, where: tuple[str, ...], now: datetime
) -> Query:
    keys = [_key(word, PERIODS + LABELS, "--by") for word in " ".join(by).replace(",", " ").split()]
    zone = parse_zone(tz)
    start = 0 if since is None else parse_span(since, zone, now)[0]
    end = END_OF_TIME if until is None else parse_span(until, zone, now, DAYS_AHEAD)[1]
    if start >= end:
        raise UsageError(
            "bad_usage",
            f"--since and --until leave no time: it would run {span_in_words(start, end, zone)}. Swap them.",
        )
    return Query(by=tuple(dict.fromkeys(keys)) or ("day",), since=start, until=end, zone=zone, where=_patterns(where))


def span_in_words(since: float, until: float, zone: Zone) -> str:
    ends = {"from": since or None, "to": until if until < END_OF_TIME else None}
    return " ".join(f"{word} {datetime.fromtimestamp(end, zone):%Y-%m-%d %H:%M}" for word, end in ends.items() if end)


def comparison(name: str, config: Config, state: Path) -> tuple[str, Tariff]:
    """Of a seat, a provider or a model, with its name as a report gives it."""
    is_seat = name in config.seats or "/" in name or name.lower() in PRESETS
    if not is_seat and (tariff := PriceList(config, state).tariff(None, clean(name), None)).rates.periods:
        return name, tariff
    seat = resolve_seat(config, clean(name), needs_key=False)
    if not (tariff := tariff_for(seat, state)).rates.periods:
        raise UsageError("unpriced_seat", f"Seat '{name}' has no known price. Give it one: price = {{ … }}.")
    return name if name.endswith(seat.model) else f"{name} ({seat.model})", tariff


def _patterns(where: tuple[str, ...]) -> dict[str, list[str]]:
    patterns: dict[str, list[str]] = {}
    for word, equals, values in (clean(one).partition("=") for one in where):
        if not equals or not values.strip():
            raise UsageError("bad_usage", "--where takes KEY=VALUE, such as agent=codex.")
        if word.strip().lower() in PERIODS:
            raise UsageError("bad_usage", "Choose days with --since and --until, not with --where.")
        label = _key(word, LABELS, "--where")
        for value in [values] if label == "project" else values.split(","):
            patterns.setdefault(label, []).append(_pattern(label, value.strip()))
    return patterns


def _pattern(label: str, value: str) -> str:
    if label == "project" and value.startswith((".", "~")):
        return clean(str(Project.around(Path(os.path.expanduser(value))).root))
    if label == "project" and not value.startswith(("/", "*")) and value != UNKNOWN:
        return f"*/{value}"
    return f"{value}*" if label == "session" else value


def _key(word: str, choices: tuple[str, ...], flag: str) -> str:
    if (key := word.strip().lower().removesuffix("s")) not in choices:
        problem = f"{flag} takes {', '.join(choices)}, but not '{one_line(word, 40)}'."
        raise UsageError("bad_usage", problem + suggestion(key[:40], list(choices)))
    return key
