from typing import Annotated, Any

from msgspec import Meta, Struct, field

WIRES = ("chat", "responses", "messages")
JUDGING_WIRES = ("systemone", "classifier")  # they write no text, so they can't work a task
Wire = str  # one of those, or a plugin's
Rate = Annotated[float, Meta(ge=0, le=1e6)]


class Price(Struct, frozen=True, forbid_unknown_fields=True):
    """Dollars per million tokens."""

    input: Rate
    """For what no cache served or kept."""
    output: Rate
    """Reasoning included."""
    cache_read: Rate | None = None
    """Else `input`."""
    cache_write: Rate | None = None
    """Else `input`."""
    cache_write_1h: Rate | None = None
    """Else `cache_write`."""


class Seat(Struct, frozen=True, kw_only=True):
    """One model at one provider, with every setting resolved. It holds a key, so it is never stored."""

    name: str
    model: str
    provider: str | None = None
    base_url: str = ""
    wire: Wire = "chat"
    wires: list[Wire] = field(default_factory=list)  # the others that its provider offers, for guests
    wire_urls: dict[Wire, str] = field(default_factory=dict)  # those that are not at `base_url`
    api_key: str | None = None
    api_key_env: str | None = None
    api_key_header: str | None = None
    context: int | None = None
    max_output: int | None = None
    effort: str | None = None
    price: Price | None = None
    watts: float | None = None
    tokens_per_second: float | None = None
    images: bool = False
    guided: bool = False
    top_logprobs: int = 20
    concurrency: int | None = None
    idle_timeout: float = 300
    retries: int = 4
    headers: dict[str, str] = field(default_factory=dict)
    body: dict[str, Any] = field(default_factory=dict)

    @property
    def offered_wires(self) -> list[Wire]:
        return [wire for wire in dict.fromkeys([self.wire, *self.wires, *self.wire_urls]) if wire in WIRES]

    @property
    def is_llama_cpp(self) -> bool:
        return self.provider in ("local", "llamacpp")

    @property
    def tier(self) -> str:
        """The service tier that its requests ask for."""
        return str(self.body.get("speed") or self.body.get("service_tier") or "")

    def __repr__(self) -> str:
        return f"Seat({self.name!r}, model={self.model!r})"
