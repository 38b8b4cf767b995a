"""The keys of config.toml. docs/config.md describes each."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from hames.core.seat import Price, Wire

CONFIG_VERSION = 1

Positive = Annotated[int, Meta(gt=0)]
Seconds = Annotated[float, Meta(gt=0, le=7 * 86400)]
Dollars = Annotated[float, Meta(ge=0, le=1e9)]
Text = Annotated[str, Meta(pattern=r"\S")]
Port = Annotated[int, Meta(ge=1, le=65535)]
Backend = Literal["auto", "bubblewrap", "landlock", "seatbelt", "none"]
Decision = Literal["allow", "ask", "deny"]  # in rising strictness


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


class SandboxConfig(Struct, frozen=True):
    backend: Backend = "auto"
    hosts: list[Text] = field(default_factory=list)
    ports: list[Port] = field(default_factory=list)
    read: list[Text] = field(default_factory=list)
    write: list[Text] = field(default_factory=list)
    secrets: list[Text] = field(default_factory=list)
    env: list[Text] = field(default_factory=list)


class PermissionsConfig(Struct, frozen=True):
    allow: list[Text] = field(default_factory=list)
    ask: list[Text] = field(default_factory=list)
    deny: list[Text] = field(default_factory=list)
    default: Decision = "allow"
    read_only: bool = False


class ReviewConfig(Struct, frozen=True):
    critical: list[Text] = field(default_factory=list)
    rounds: Annotated[int, Meta(ge=1, le=10)] = 3


class RoleConfig(Struct, frozen=True):
    seat: str | None = None


class RolesConfig(Struct, frozen=True):
    review: RoleConfig = RoleConfig()


class UndoConfig(Struct, frozen=True):
    keep_days: Positive = 30
    max_mb: Positive = 2048


class TrustConfig(Struct, frozen=True):
    files: list[Text] = field(default_factory=list)


class Config(Struct, frozen=True):
    version: Positive = CONFIG_VERSION
    seat: str | None = None
    checks: list[str] = field(default_factory=list)
    check_timeout: Seconds = 600
    budget: BudgetConfig = BudgetConfig()
    sandbox: SandboxConfig = SandboxConfig()
    permissions: PermissionsConfig = PermissionsConfig()
    review: ReviewConfig = ReviewConfig()
    roles: RolesConfig = RolesConfig()
    undo: UndoConfig = UndoConfig()
    trust: TrustConfig = TrustConfig()
    seats: dict[str, SeatConfig] = field(default_factory=dict)
