"""The keys of config.toml. docs/config.md describes each."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from hames.core.seat import Price, Wire

CONFIG_VERSION = 1

Positive = Annotated[int, Meta(gt=0)]
Seconds = Annotated[float, Meta(gt=0, le=7 * 86400)]
Dollars = Annotated[float, Meta(ge=0, le=1e9)]


class SeatConfig(Struct, frozen=True, omit_defaults=True):
    model: str
    provider: str | None = None
    base_url: str | None = None
    wire: Wire | None = None
    api_key_env: str | None = None
    api_key_header: str | None = None
    context: Positive | None = None
    max_output: Positive | None = None
    effort: str | None = None
    price: Price | None = None
    images: bool | None = None
    guided: bool | None = None
    concurrency: Positive | None = None
    idle_timeout: Seconds | None = None
    retries: Annotated[int, Meta(ge=0, le=20)] | None = None
    headers: dict[str, str] | None = None
    body: dict[str, Any] | None = None


class BudgetConfig(Struct, frozen=True):
    run_usd: Dollars | None = None
    day_usd: Dollars | None = None
    month_usd: Dollars | None = None


class Config(Struct, frozen=True):
    version: Positive = CONFIG_VERSION
    seat: str | None = None
    checks: list[str] = field(default_factory=list)
    check_timeout: Seconds = 600
    budget: BudgetConfig = BudgetConfig()
    seats: dict[str, SeatConfig] = field(default_factory=dict)
