"""Ids and names that every provider takes, for the calls that another one made."""

import hashlib
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from hames.core.events import Message, Reply, ToolResult
from hames.core.seat import Seat
from hames.models.wires.base import native_form, portable_name

PORTABLE = re.compile(r"[A-Za-z0-9_-]{1,40}")


def with_portable_calls(seat: Seat, messages: Sequence[Message]) -> Iterator[Message]:
    """Some servers use characters that others refuse, or start again from the same id on every turn."""
    seen: set[str] = set()
    renamed: dict[str, str] = {}
    for position, message in enumerate(messages):
        if isinstance(message, Reply):
            foreign = [] if native_form(message, seat) else message.calls
            renamed = {c.id: _digest(position, c.id) for c in foreign if c.id in seen or not PORTABLE.fullmatch(c.id)}
            seen.update(call.id for call in message.calls)
            if foreign:
                calls = [replace(c, id=renamed.get(c.id, c.id), name=portable_name(c.name)) for c in foreign]
                message = replace(message, calls=calls)
        elif isinstance(message, ToolResult) and message.call_id in renamed:
            message = replace(message, call_id=renamed[message.call_id])
        yield message


def _digest(position: int, call_id: str) -> str:
    return f"call_{hashlib.sha256(f'{position} {call_id}'.encode()).hexdigest()[:24]}"
