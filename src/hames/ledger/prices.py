"""Where a seat's rates come from: the user, our own corrections, then the genai-prices table."""

import hashlib
import os
from datetime import UTC, date, datetime, time
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec

from hames.core.files import private_folder, write_atomically
from hames.core.seat import Price, Seat
from hames.core.version import VERSION
from hames.ledger.rates import Period, Rates, Tiers, flat_tiers
from hames.models.addresses import is_loopback

TABLE_PROVIDER = {"gemini": "google"}
OTHER_FEES = ("requests_kcount", "output_reasoning_mtok")  # our buckets can't express them, so the price is unknown

# The table can't combine dates, weekdays and hours, which DeepSeek's prices do. Peak hours cost double.
DEEPSEEK_PEAKS = ((time(1), time(4)), (time(6), time(10)))
DEEPSEEK_PEAKS_BEGAN = datetime(2026, 8, 16, 16, tzinfo=UTC)
DEEPSEEK_WEEKENDS_OFF_PEAK = date(2026, 8, 23)
DEEPSEEK_FLASH = {
    None: Price(0.14, 0.28, 0.0028),
    DEEPSEEK_PEAKS_BEGAN: Price(0.22, 0.66, 0.007),
    datetime(2026, 9, 10, tzinfo=UTC): Price(0.15, 0.60, 0.003),
}
DEEPSEEK_PRO = {None: Price(0.435, 0.87, 0.003625), DEEPSEEK_PEAKS_BEGAN: Price(0.66, 1.98, 0.022)}
DEEPSEEK = {"deepseek-v4-flash": DEEPSEEK_FLASH, "deepseek-flash": DEEPSEEK_FLASH, "deepseek-v4-pro": DEEPSEEK_PRO}


def rates_for(seat: Seat, state: Path) -> Rates:
    if seat.price:
        return Rates.flat("config", seat.price)
    if seat.provider == "local" or (seat.provider == "ollama" and not seat.model.endswith("cloud")):
        return Rates.flat("local", Price(0, 0))
    if seat.provider is None and is_loopback(seat.base_url):  # it may be a proxy to anything
        return Rates("unknown")
    is_deepseek = seat.provider == "deepseek" or seat.base_url.startswith("https://api.deepseek.com")
    if is_deepseek and (history := DEEPSEEK.get(seat.model)):
        return _deepseek(history)
    return _cached_table_rates(seat, state)


def context_of(seat: Seat, state: Path) -> int | None:
    if seat.context or seat.provider == "ollama" or (seat.provider is None and is_loopback(seat.base_url)):
        return seat.context
    return _cached_table_rates(seat, state).context


def _deepseek(history: dict[datetime | None, Price]) -> Rates:
    periods = []
    for since, price in history.items():
        tiers = flat_tiers(price)
        periods.append(Period(tiers, since))
        doubled = {bucket: [(start, 2 * rate) for start, rate in rates] for bucket, rates in tiers.items()}
        periods += [Period(doubled, since, hours, DEEPSEEK_WEEKENDS_OFF_PEAK) for hours in DEEPSEEK_PEAKS if since]
    return Rates("hames", periods)


def _cached_table_rates(seat: Seat, state: Path) -> Rates:
    """Importing the table costs more time and memory than the rest of a run, so it happens once per model."""
    table = find_spec("genai_prices")
    installed = os.stat(table.origin).st_mtime_ns if table and table.origin else 0
    key = f"{VERSION} {Rates.__struct_fields__} {installed} {seat.provider or seat.base_url} {seat.model}"
    path = private_folder(state / "rates") / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"
    try:
        return msgspec.json.decode(path.read_bytes(), type=Rates)
    except (FileNotFoundError, msgspec.DecodeError):
        rates = _table_rates(seat)
        write_atomically(path, msgspec.json.encode(rates))
        return rates


def _table_rates(seat: Seat) -> Rates:
    import genai_prices
    from genai_prices.data_snapshot import get_snapshot

    provider = seat.provider and TABLE_PROVIDER.get(seat.provider, seat.provider)
    try:
        _, model = get_snapshot().find_provider_model(seat.model, None, provider, None if provider else seat.base_url)
    except LookupError:
        return Rates("unknown")
    if isinstance(model.prices, list):
        periods = [_period(entry.prices, entry.constraint) for entry in model.prices]
    else:
        periods = [_period(model.prices, None)]
    if seat.model.endswith(":free"):
        periods = [Period(flat_tiers(Price(0, 0)))]
    if not all({"input", "output"} <= period.tiers.keys() for period in periods):
        return Rates("unknown", context=model.context_window)
    return Rates(f"genai-prices {genai_prices.__version__}", periods, model.context_window)


def _period(prices: Any, constraint: Any) -> Period:
    tiers: Tiers = {}
    if any(getattr(prices, fee, None) for fee in OTHER_FEES):
        return Period(tiers)
    for bucket in Price.__struct_fields__:
        rate = getattr(prices, f"{bucket}_mtok")
        if rate is not None:
            above = [(tier.start, float(tier.price)) for tier in getattr(rate, "tiers", [])]
            tiers[bucket] = [(0, float(getattr(rate, "base", rate))), *above]
    if hasattr(constraint, "start_date"):
        return Period(tiers, since=datetime.combine(constraint.start_date, time(), UTC))
    if constraint:
        return Period(tiers, hours=(_utc(constraint.start_time), _utc(constraint.end_time)))
    return Period(tiers)


def _utc(clock: time) -> time:
    return datetime.combine(date(2000, 1, 1), clock, clock.tzinfo or UTC).astimezone(UTC).time()
