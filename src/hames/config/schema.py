"""The keys of config.toml. docs/config-keys.md is made from these classes and their docstrings."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from hames.core.outcome import MoveKind
from hames.core.seat import Price, Wire

CONFIG_VERSION = 1
GUARDED_EVENTS = ("PreToolUse", "UserPromptSubmit")
HOOK_EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PreCompact",
    "Stop",
    "SubagentStop",
    "SessionEnd",
)

Positive = Annotated[int, Meta(gt=0)]
Seconds = Annotated[float, Meta(gt=0, le=7 * 86400)]
Dollars = Annotated[float, Meta(ge=0, le=1e9)]
Measure = Annotated[float, Meta(gt=0, le=1e9)]
Text = Annotated[str, Meta(pattern=r"\S")]
Port = Annotated[int, Meta(ge=1, le=65535)]
Backend = Literal["auto", "bubblewrap", "landlock", "seatbelt", "none"]
BuiltInWire = Literal["chat", "responses", "messages"]
Decision = Literal["allow", "ask", "deny"]  # in rising strictness
Table = type[Struct]


class SeatConfig(Struct, frozen=True, omit_defaults=True):
    """One model at one provider. A key that is left out is [its provider's](config.md#providers)."""

    model: str
    """`provider/name`. With `base_url` or `provider`, it is sent as written."""
    provider: str | None = None
    """Use this provider's dialect, key variable and prices at another `base_url`."""
    base_url: str | None = None
    """Any compatible server, up to and including `/v1`."""
    wire: Wire | None = None
    """`chat` (the default), `responses`, `messages`, [`systemone`](judge.md#seats), or a plugin's."""
    wires: list[BuiltInWire] | None = None
    """[The other wires](gateway.md#wires) that it offers, for guests."""
    wire_urls: dict[BuiltInWire, str] | None = None
    """Those of its wires that are not at `base_url`."""
    api_key_env: str | None = None
    """The variable that holds the key. An empty name sends none."""
    api_key_header: str | None = None
    """A header for the key in place of `Authorization`, such as `api-key`."""
    context: Positive | None = None
    """Tokens; else looked up. hames [compacts](context.md#compaction) to stay inside it."""
    max_output: Positive | None = None
    """Tokens per reply. With none, the server decides; the `messages` wire sends 8,192."""
    effort: str | None = None
    """Reasoning effort, passed on as written: `low`, `high`… `none` turns thinking off."""
    price: Price | None = None
    """With the keys of [a price](#pricesname); else [looked up](cost.md#prices)."""
    watts: Measure | None = None
    """For an [estimate of energy](cost.md#energy)."""
    tokens_per_second: Measure | None = None
    """For the same estimate."""
    images: bool | None = None
    """Whether the model may be sent images."""
    guided: bool | None = None
    """[Guided mode](local-models.md#guided-mode), for small models. It is on for `local`."""
    top_logprobs: Annotated[int, Meta(ge=2, le=100)] | None = None
    """How many tokens' probabilities its server gives, for [judgments](judge.md#chat-seats); else 20."""
    concurrency: Positive | None = None
    """Requests at once to this URL, across all hames processes."""
    idle_timeout: Seconds | None = None
    """Seconds without a byte before a request is given up; else 300, or 900 for `local`."""
    retries: Annotated[int, Meta(ge=0, le=20)] | None = None
    """Further attempts after a passing failure; else 4."""
    headers: dict[str, str] | None = None
    """Added to each request."""
    body: dict[str, Any] | None = None
    """Added to each request, such as `{ temperature = 0.2 }`."""


class BudgetConfig(Struct, frozen=True):
    """[Budgets](running.md#limits-and-budgets), in dollars."""

    run_usd: Dollars | None = None
    """For one run. `--max-usd` replaces it."""
    task_usd: Dollars | None = None
    """For all the runs of one `--task`."""
    day_usd: Dollars | None = None
    """For a day, by UTC."""
    month_usd: Dollars | None = None
    """For a month, by UTC."""


class SandboxConfig(Struct, frozen=True):
    """[The sandbox](safety.md#the-sandbox), and [its grants](safety.md#grants)."""

    backend: Backend = "auto"
    """`auto` takes the best that works here."""
    hosts: list[Text] = field(default_factory=list)
    """As `--allow-host`."""
    ports: list[Port] = field(default_factory=list)
    """As `--allow-port`."""
    read: list[Text] = field(default_factory=list)
    """As `--allow-read`."""
    write: list[Text] = field(default_factory=list)
    """As `--allow-write`."""
    secrets: list[Text] = field(default_factory=list)
    """More [secret files](safety.md#secrets)."""
    env: list[Text] = field(default_factory=list)
    """Variables that look secret, and that commands may have all the same."""


class PermissionsConfig(Struct, frozen=True):
    """[Rules for commands](safety.md#permissions)."""

    allow: list[Text] = field(default_factory=list)
    """Commands that need no approval."""
    ask: list[Text] = field(default_factory=list)
    """Commands that need a person's yes."""
    deny: list[Text] = field(default_factory=list)
    """Commands that never run."""
    default: Decision = "allow"
    """For a command that matches no rule."""
    read_only: bool = False
    """As `--read-only`."""


class ReviewConfig(Struct, frozen=True):
    """[The review](running.md#review) of a claim of done."""

    critical: list[Text] = field(default_factory=list)
    """A change to a path that matches calls for a review."""
    rounds: Annotated[int, Meta(ge=1, le=10)] = 3
    """How often a review may fail."""


class RoutingConfig(Struct, frozen=True):
    """[Moving a run](routing.md) to another seat."""

    escalate: list[Text] = field(default_factory=list)
    """The seats that a run climbs when it stalls, weakest first."""
    overflow: Text | list[Text] | None = None
    """Where a run goes when it outgrows its context."""
    fallback: Text | list[Text] | None = None
    """Where a run goes when it loses its provider."""

    def seats(self, key: MoveKind) -> list[str]:
        names: str | list[str] = getattr(self, key) or []
        return [names] if isinstance(names, str) else names


class JudgeConfig(Struct, frozen=True):
    """[Judgments](judge.md#seats)."""

    seat: Text | None = None
    """The default seat for judgments. It switches on their advice too."""


class RoleConfig(Struct, frozen=True):
    """Who works [a role](subagents.md#roles). Those of `review` are the reviewer's too."""

    agent: str | None = None
    """Its worker; else the session's."""
    seat: str | None = None
    """Its seat; else the session's."""


class LaneConfig(Struct, frozen=True):
    """[A lane](subagents.md#lanes)."""

    role: str | None = None
    """Else the role of the lane's name."""
    servers: list[Text] = field(default_factory=list)
    """The MCP servers that only this lane carries."""
    tools: list[Text] = field(default_factory=list)
    """The plugins' tools that only this lane carries, as names or globs."""
    paths: list[Text] = field(default_factory=list)
    """The files that belong to [a design lane](subagents.md#the-design-lane)."""


class ScopedCheck(Struct, frozen=True):
    """A check for some files only."""

    command: Text
    """`{files}` becomes the changed files that match and still exist."""
    files: Annotated[list[Text], Meta(min_length=1)]
    """It is skipped unless the run changed a file that matches."""


class Hook(Struct, frozen=True, omit_defaults=True):
    """One hook."""

    command: Text
    """Run by bash in the project's top folder, with `CLAUDE_PROJECT_DIR` and `HAMES_PROJECT_DIR` set."""
    type: Literal["command"] = "command"
    """The only kind that hames runs."""
    timeout: Seconds = 60
    """Seconds."""
    files: list[Text] = field(default_factory=list)
    """Patterns as in `.gitignore`, which [scope it](hooks.md#scoping-to-files)."""
    guard: bool | None = None
    """Whether it blocks when it is broken; else its event decides."""


class HookGroup(Struct, frozen=True, omit_defaults=True):
    """[Hooks](hooks.md) for the event of that name."""

    hooks: list[Hook]
    """Its hooks."""
    matcher: str = ""
    """Names such as `Edit|Write`, or a regular expression. With none, everything matches."""


class OAuthConfig(Struct, frozen=True, omit_defaults=True):
    """For [a server that needs a login](mcp.md#oauth)."""

    client_id: str | None = None
    """The client that you registered. In JSON, `clientId`."""
    client_secret_env: str | None = None
    """The variable that holds its secret, which is never stored."""
    callback_port: Port | None = None
    """Else any free one. To log in over SSH, set it and forward it. In JSON, `callbackPort`."""
    scopes: str | None = None
    """Separated by spaces; else those that the server suggests."""


class McpServer(Struct, frozen=True, omit_defaults=True):
    """[An MCP server](mcp.md), with either `command` or `url`."""

    command: Text | None = None
    """A stdio server. It starts in the project, with no shell."""
    args: list[str] = field(default_factory=list)
    """Its arguments."""
    env: dict[str, str] = field(default_factory=dict)
    """Its own variables. It also gets yours, less those that look secret."""
    url: Text | None = None
    """A server on the web."""
    headers: dict[str, str] = field(default_factory=dict)
    """Sent with every request. `Authorization` turns OAuth off."""
    type: Literal["stdio", "http", "sse"] | None = None
    """Else `sse` if the URL's path ends in `/sse`, and `http` if not."""
    oauth: OAuthConfig = OAuthConfig()
    enabled: bool = True
    """Whether it is used."""
    optional: bool = False
    """Whether [the tuner](tuner.md#servers) may disable it when it keeps failing."""
    connect_timeout: Seconds = 30
    """Seconds to start, connect and list its tools."""
    timeout: Seconds = 300
    """Seconds for one call. Ignored in the JSON files, where agents disagree on its unit."""

    @property
    def line(self) -> str:
        return " ".join([self.command or "", *self.args])


class CompactionConfig(Struct, frozen=True):
    """[Compaction](context.md#compaction)."""

    at: Annotated[float, Meta(ge=0.3, le=0.95)] = 0.8
    """The share of the window at which it begins. Room for a reply is always left."""
    summarise: bool = True
    """Whether the model is asked for notes first."""


class UndoConfig(Struct, frozen=True):
    """Limits on [each project's snapshots](undo.md#the-store)."""

    keep_days: Positive = 30
    """Older snapshots are pruned."""
    max_mb: Positive = 2048
    """Past this size, the oldest are pruned."""


class TrustConfig(Struct, frozen=True):
    """What counts as [drift](safety.md#drift)."""

    files: list[Text] = field(default_factory=list)
    """More policy files, as globs from the project's top."""


class DoctorConfig(Struct, frozen=True):
    """What [`hames doctor`](doctor.md#what-it-expects) expects to find."""

    retired_seats: list[Text] = field(default_factory=list)
    """Their tables may stay, but no rule may name them."""
    retired_ports: list[Port] = field(default_factory=list)
    """Such as an old proxy's."""
    skill_links: dict[Text, dict[Text, Text]] = field(default_factory=dict)
    """By folder, each link and its target."""


class Config(Struct, frozen=True):
    version: Positive = CONFIG_VERSION
    """The format of this file."""
    agent: str | None = None
    """The default worker, which may be [a guest](guests.md#as-the-default-worker-or-the-reviewer)."""
    seat: str | None = None
    """[The default seat](config.md#the-default-seat)."""
    profile: Text | None = None
    """The active [profile](profiles.md#profiles). Only your own file can choose it."""
    pins: list[Text] = field(default_factory=list)
    """Keys that [the tuner must leave alone](config.md#pins)."""
    checks: list[str | ScopedCheck] = field(default_factory=list)
    """Commands that [guard against damage](running.md#checks)."""
    check_timeout: Seconds = 600
    """Seconds that one check may take."""
    budget: BudgetConfig = BudgetConfig()
    sandbox: SandboxConfig = SandboxConfig()
    permissions: PermissionsConfig = PermissionsConfig()
    review: ReviewConfig = ReviewConfig()
    routing: RoutingConfig = RoutingConfig()
    judge: JudgeConfig = JudgeConfig()
    compaction: CompactionConfig = CompactionConfig()
    undo: UndoConfig = UndoConfig()
    trust: TrustConfig = TrustConfig()
    doctor: DoctorConfig = DoctorConfig()
    seats: dict[str, SeatConfig] = field(default_factory=dict)
    prices: dict[str, Price] = field(default_factory=dict)
    subscriptions: list[Text] = field(default_factory=list)
    """The agents that you use [on a subscription](cost.md#subscriptions)."""
    roles: dict[str, RoleConfig] = field(default_factory=dict)
    lanes: dict[str, LaneConfig] = field(default_factory=dict)
    mcp: dict[str, McpServer] = field(default_factory=dict)
    hooks: dict[str, list[HookGroup]] = field(default_factory=dict)
    plugins: dict[str, dict[str, Any]] = field(default_factory=dict)
    """[Each plugin's settings](plugins.md), under its name."""

    def price_of(self, provider: str | None, model: str, tier: str | None = None) -> Price | None:
        prices = {name.strip().lower(): price for name, price in self.prices.items()}
        names = (f"{provider}/{model}@{tier}", f"{model}@{tier}", f"{provider}/{model}", model)
        return next((prices[name.lower()] for name in names if name.lower() in prices), None)

    @property
    def every_hook(self) -> list[Hook]:
        return [hook for groups in self.hooks.values() for group in groups for hook in group.hooks]


def subtables(kind: Table) -> dict[str, Table]:
    return {name: inner for name, inner in kind.__annotations__.items() if hasattr(inner, "__struct_fields__")}
