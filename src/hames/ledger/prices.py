"""Where rates come from: the user, our own corrections, then the genai-prices table."""

from datetime import UTC, date, datetime, time
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from hames.config.schema import Config
from hames.config.seats import resolve_seat
from hames.core.seat import Price, Seat
from hames.ledger.price_table import listed_rates
from hames.ledger.rates import Period, Rates, Tariff, flat_tiers
from hames.models.addresses import is_loopback

LOCAL_PROVIDERS = ("local", "ollama", "lmstudio", "llama.cpp", "llamacpp", "classifier")
STANDARD_TIERS = ("", "auto", "default", "standard", "on_demand")

# Claude Code's defaults are newer than the table. These are the list prices that Claude Code 2.1.358 itself charges.
NEWER_CLAUDES = {"claude-opus-5-6": Price(4, 20, 0.2, 5, 8), "claude-sonnet-5-6": Price(2, 10, 0.1, 2.5, 4)}

JEV = Price(0.042, 0)  # as reported for jev-1.13.0. The table lists no price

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


def rates_for(seat: Seat, state: Path, tier: str | None = None) -> Rates:
    """With no `tier`, the one that the seat asks for."""
    if seat.price:
        return Rates.flat("config", seat.price)
    if seat.provider is None and is_loopback(seat.base_url):  # it may be a proxy to anything
        return Rates("unknown")
    return _published(seat.provider, None if seat.provider else seat.base_url, seat.model, tier or seat.tier, state)


def tariff_for(seat: Seat, state: Path, tier: str | None = None) -> Tariff:
    return Tariff(rates_for(seat, state, tier), _watt_hours_per_token(seat))


def context_of(seat: Seat, state: Path) -> int | None:
    if seat.context or is_users_server(seat):
        return seat.context
    return listed_rates(seat.provider, None if seat.provider else seat.base_url, seat.model, None, state).context


def is_users_server(seat: Seat) -> bool:
    """It holds whatever it was started with, so no table knows its window."""
    return seat.provider in LOCAL_PROVIDERS or (seat.provider is None and is_loopback(seat.base_url))


@cache
def special_tier(tier: str | None) -> str | None:
    return None if tier is None or tier.lower() in STANDARD_TIERS else tier.lower()


class PriceList:
    """Tariffs for the ledger's rows, which name a model, and a seat only if hames metered them."""

    def __init__(self, config: Config, state: Path) -> None:
        self._config = config
        self._state = state
        self._seats = [resolve_seat(config, name, needs_key=False) for name in config.seats]
        self.tariff = cache(self._tariff)

    def _tariff(self, provider: str | None, model: str | None, tier: str | None, seat: str | None = None) -> Tariff:
        if not model:
            return Tariff(Rates("unknown"))
        return self._of_seat(seat, provider, model, tier) if seat else self._of_model(provider, model, tier)

    def _of_seat(self, name: str, provider: str | None, model: str, tier: str | None) -> Tariff:
        """A seat that is gone, or that belongs to a project, may have had a price of its own."""
        seat = next((seat for seat in self._seats if (seat.name, seat.model) == (name, model)), None)
        if not seat and name.lower() in (provider, f"{provider}/{model}".lower()):
            seat = Seat(name=name, model=model, provider=provider, price=self._config.price_of(provider, model))
        if not seat and (price := self._config.price_of(provider, model, tier)):
            seat = Seat(name=name, model=model, price=price)
        return tariff_for(seat, self._state, tier or "standard") if seat else Tariff(Rates("gone"))

    def _of_model(self, provider: str | None, model: str, tier: str | None) -> Tariff:
        rates = _published(provider, None, model, tier, self._state)
        is_guess = provider is not None and not rates.periods
        if is_guess:
            rates = _published(None, None, model, tier, self._state)
            rates = replace(rates, source=f"{rates.source}, as from {rates.provider}")
        provider = provider or rates.provider
        seats = [seat for seat in self._seats if seat.model == model and _may_be(seat, provider, is_guess, rates)]
        seat_prices = {seat.price for seat in seats if seat.price}
        agreed = seat_prices.pop() if len(seat_prices) == 1 else None
        if price := self._config.price_of(provider, model, tier) or agreed:
            rates, is_guess = replace(Rates.flat("config", price), provider=rates.provider), False
        return Tariff(rates, _watt_hours_per_token(seats[0]) if len(seats) == 1 else None, is_guess)


def _may_be(seat: Seat, provider: str | None, is_guess: bool, rates: Rates) -> bool:
    """Whether another agent's call may have gone to this seat's server. A free copy says nothing of a hosted model."""
    is_free = seat.price is not None and not (seat.price.input or seat.price.output)
    is_hosted = bool(rates.periods) and rates.source != "local" and not is_guess
    if seat.provider:
        return not is_hosted or seat.provider == provider
    return not (is_hosted and (is_free or seat.watts))


def _watt_hours_per_token(seat: Seat) -> float | None:
    return seat.watts / seat.tokens_per_second / 3600 if seat.watts and seat.tokens_per_second else None


def _published(provider: str | None, url: str | None, model: str, tier: str | None, state: Path) -> Rates:
    """With neither a provider nor a URL, the rates of the model's maker."""
    if provider in LOCAL_PROVIDERS and not model.endswith("cloud"):
        return Rates.flat("local", Price(0, 0))
    is_deepseek = provider.startswith("deepseek") if provider else not url or url.startswith("https://api.deepseek.com")
    if is_deepseek and (history := DEEPSEEK.get(model.lower().removeprefix("deepseek/"))):
        return _deepseek(history)
    rates = listed_rates(provider, url, model, special_tier(tier), state)
    is_typesafe = provider == "typesafe" or (url or "").startswith("https://api.typesafe.ai")
    if not rates.periods and is_typesafe and model.startswith("jev"):
        return replace(Rates.flat("hames", JEV), provider="typesafe")
    is_makers = provider in (None, "anthropic") and (not url or url.startswith("https://api.anthropic.com"))
    if not rates.periods and is_makers and not special_tier(tier) and (price := NEWER_CLAUDES.get(model)):
        return replace(Rates.flat("hames", price), provider="anthropic")
    return rates


def _deepseek(history: dict[datetime | None, Price]) -> Rates:
    periods = []
    for since, price in history.items():
        tiers = flat_tiers(price)
        periods.append(Period(tiers, since))
        doubled = {bucket: [(start, 2 * rate) for start, rate in rates] for bucket, rates in tiers.items()}
        periods += [Period(doubled, since, hours, DEEPSEEK_WEEKENDS_OFF_PEAK) for hours in DEEPSEEK_PEAKS if since]
    return Rates("hames", periods, provider="deepseek")
