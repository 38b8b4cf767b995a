"""The tuner's own file, which is the last layer before the flags."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from hames.config.load import Key, bad_config, parse_toml
from hames.config.schema import Positive
from hames.core.errors import UsageError, refuse_newer

TUNED_VERSION = 1
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
PLACE_KEYS = ("provider", "base_url", "command", "args", "url")


class TunedSeat(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    model: str  # as the config wrote it. What was tuned for one model says nothing of another
    context: Positive | None = None
    effort: str | None = None
    place: str | None = None  # nor of the same model on another server. See `place_of`


class TunedServer(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    enabled: bool
    place: str | None = None


class Tuned(Struct, frozen=True, forbid_unknown_fields=True):
    version: Positive = TUNED_VERSION
    seats: dict[str, TunedSeat] = field(default_factory=dict)
    mcp: dict[str, TunedServer] = field(default_factory=dict)

    def over(self, values: dict[Key, Any]) -> Iterator[tuple[tuple[str, str, str], Any]]:
        """What it changes in the layers below. Whatever they have become, a window only rises and effort only falls."""
        for name, tuned in self.seats.items():
            seat = values.get(("seats", name), {})
            if seat.get("model") == tuned.model and tuned.place in (None, place_of(seat)):
                if tuned.context and tuned.context > seat.get("context", tuned.context):
                    yield ("seats", name, "context"), tuned.context
                if is_less_effort(tuned.effort, seat.get("effort")):
                    yield ("seats", name, "effort"), tuned.effort
        for name, switch in self.mcp.items():
            server = values.get(("mcp", name), {})
            if server.get("optional") and not switch.enabled and switch.place in (None, place_of(server)):
                yield ("mcp", name, "enabled"), False


def parse_tuned(text: str, path: Path) -> Tuned:
    try:
        document = parse_toml(text, path)
        if isinstance(document.get("version"), int):
            refuse_newer(str(path), document["version"], TUNED_VERSION)
        return msgspec.convert(document, Tuned)
    except (UsageError, msgspec.ValidationError) as error:
        if isinstance(error, UsageError) and error.code == "newer_format":
            raise
        problem = str(error).removeprefix(f"{path}: ").partition(". ")[0]
        fix = "Only `hames tune` should write it. Delete it, or put back a copy from tuner/backups beside it."
        raise bad_config(path, f"{problem}. {fix}") from None


def place_of(table: Mapping[str, Any]) -> str:
    """Where a seat or an MCP server is. A hash, since an address or a command may hold a secret."""
    return hashlib.sha256(msgspec.json.encode([table.get(key) or None for key in PLACE_KEYS])).hexdigest()[:12]


def is_less_effort(one: str | None, other: str | None) -> bool:
    return one in EFFORTS and other in EFFORTS and EFFORTS.index(one) < EFFORTS.index(other)


def is_pinned(key: Sequence[str], pins: Sequence[str]) -> bool:
    """A pin on a table covers all its keys."""
    plain = set(map(plain_key, pins))
    return any(plain_key(".".join(key[:length])) in plain for length in range(1, len(key) + 1))


def plain_key(text: str) -> str:
    """Without the quotes, spaces and capitals that a person may or may not type."""
    return re.sub(r"""["'\s]""", "", text).casefold()
