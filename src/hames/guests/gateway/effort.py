"""Puts the seat's reasoning effort in a guest's request, in place of the guest's own."""

from typing import Any

import msgspec
from msgspec import Raw

from hames.core.seat import Seat, Wire

Fields = dict[str, Any]


def with_effort(fields: Fields, wire: Wire, seat: Seat) -> Fields:
    """Thinking is never turned on: the guest may not send it back, or may force a tool, and providers refuse both."""
    if not seat.effort or _turns_thinking_off(fields):
        return fields
    if wire == "chat":
        return _on_chat(fields, seat)
    if wire == "responses":
        return fields | {"reasoning": _table(fields, "reasoning") | {"effort": seat.effort}}
    output = _without(_table(fields, "output_config"), "effort")
    if seat.effort != "none":
        return fields | {"output_config": output | {"effort": seat.effort}}
    rest = {"output_config": output} if output else {}
    return _without(fields, "output_config") | rest | {"thinking": {"type": "disabled"}}


def effort_in(fields: Fields) -> str | None:
    if _turns_thinking_off(fields):
        return "none"
    tables = (_table(fields, name).get("effort") for name in ("reasoning", "output_config"))
    return next((one for one in (_value(fields, "reasoning_effort"), *tables) if isinstance(one, str)), None)


def _on_chat(fields: Fields, seat: Seat) -> Fields:
    reasoning, others = _table(fields, "reasoning"), _without(fields, "reasoning_effort")
    if seat.provider in ("deepseek", "zai") and seat.effort == "none":
        return others | {"thinking": {"type": "disabled"}}
    if seat.provider == "openrouter":  # it takes an effort or a budget, and not both
        return others | {"reasoning": _without(reasoning, "max_tokens") | {"effort": seat.effort}}
    if seat.provider == "openai" and seat.wire != "chat" and "tools" in fields and "reasoning_effort" not in fields:
        return fields  # on this wire, its newer models refuse an effort together with tools
    nested = {"reasoning": reasoning | {"effort": seat.effort}} if "effort" in reasoning else {}
    return fields | nested | {"reasoning_effort": seat.effort}


def _turns_thinking_off(fields: Fields) -> bool:
    reasoning = _table(fields, "reasoning")
    is_disabled = _table(fields, "thinking").get("type") == "disabled" or reasoning.get("enabled") is False
    return is_disabled or "none" in (_value(fields, "reasoning_effort"), reasoning.get("effort"))


def _value(fields: Fields, name: str) -> Any:
    return msgspec.json.decode(value) if isinstance(value := fields.get(name), Raw) else value


def _table(fields: Fields, name: str) -> Fields:
    return value if isinstance(value := _value(fields, name), dict) else {}


def _without(fields: Fields, name: str) -> Fields:
    return {key: value for key, value in fields.items() if key != name}
