"""The starter set-up: four seats, on the providers whose keys are set."""

from typing import Any

from msgspec import Struct

from hames.config.editing import Edit, editing
from hames.config.keys import dotted
from hames.config.layers import Layers
from hames.config.load import Key
from hames.config.masking import without_secrets
from hames.config.presets import PRESETS
from hames.config.seats import providers_with_keys
from hames.core.errors import UsageError
from hames.core.text import clean, listed

JUDGMENT_MODELS = {
    "anthropic": "claude-opus-5-5",
    "openai": "gpt-6.2-sol",
    "deepseek": "deepseek-v4-pro",
    "zai": "glm-5.3",
    "openrouter": "anthropic/claude-opus-5.5",
    "gemini": "gemini-3.8-flash",
}
PURPOSES = {
    "workhorse": "cheap, for exploring and easy work",
    "careful": "the same model, thinking harder",
    "judgment": "for planning, review and hard bugs",
    "overflow": "for a long context, and when another seat is down",
}
CONTEXT, LONG_CONTEXT = 128_000, 1_000_000
DEFAULT_SEAT, PROFILE = "careful", "balanced"


class Starter(Struct, frozen=True):
    file: str
    dry_run: bool
    providers: list[str]  # those whose keys are set
    added: dict[str, Any]
    kept: list[str]
    notes: list[str]


def starter_seats(first: str, second: str) -> dict[str, dict[str, Any]]:
    """Every provider here takes the efforts low and high. Some have none between them."""
    return {
        "workhorse": _seat(_cheap_model(first), PRESETS[first].effort or "low", CONTEXT, 16_000),
        "careful": _seat(_cheap_model(first), "high", CONTEXT, 32_000),
        "judgment": _seat(f"{first}/{JUDGMENT_MODELS[first]}", "high", CONTEXT, 32_000),
        "overflow": _seat(_cheap_model(second), "high", LONG_CONTEXT, 32_000),
    }


def write_starter(dry_run: bool) -> Starter:
    with editing(dry_run) as edit:
        layers = edit.sound()
        providers = _providers(layers)
        seats = starter_seats(providers[0], providers[1] if len(providers) > 1 else providers[0])
        had = list(layers.config.seats)
        wanted: dict[Key, Any] = {("seat",): had[0] if len(had) == 1 and had[0] not in seats else DEFAULT_SEAT}
        wanted |= {("seats", name): seat for name, seat in seats.items()}
        if (default := layers.config.seat or wanted["seat",]) in seats:  # another may be stronger, or private
            wanted |= {("routing", "overflow"): "overflow", ("routing", "fallback"): "overflow", ("profile",): PROFILE}
        added = {key: value for key, value in wanted.items() if key not in layers.sources}
        kept, notes = [dotted(key) for key in wanted if key not in added], []
        for key, value in added.items():
            if key != ("profile",):
                edit.put(key, value, PURPOSES[key[1]] if key[0] == "seats" else "")
        if ("profile",) in added and (clashes := _clashes(edit)):
            del added["profile",]
            problem = f"The profile, which sets escalation too, would override your {listed(clashes)}."
            notes.append(f"{problem} To have it: hames config use {PROFILE}")
        elif ("profile",) in added:
            edit.put(("profile",), PROFILE)
        edit.save()
        if default not in seats:
            steps = f"hames config set seat {DEFAULT_SEAT}, and run this again"
            notes.append(
                f"Your default seat stays '{default}', and no work is routed away from it. To change: {steps}."
            )
        notes += _on_a_second_provider(providers, edit.document.get("seats", {}).get("overflow", {}).get("model"))
        notes += edit.warnings
        shown = {dotted(key): value for key, value in added.items()}
        return Starter(
            clean(str(edit.path)), dry_run, providers, shown, kept, [without_secrets(note) for note in notes]
        )


def _providers(layers: Layers) -> list[str]:
    """The first is the one that the user's seats are on already, if any is."""
    if not (providers := providers_with_keys()):
        variables = ", ".join(str(PRESETS[name].api_key_env) for name in JUDGMENT_MODELS)
        fix = f"Export one of {variables}, and run this again. With no key, hames works on its embedded model."
        raise UsageError("missing_key", f"No provider's key is set. {fix}")
    config = layers.config
    seat = config.seats.get(DEFAULT_SEAT) or config.seats.get(config.seat or next(iter(config.seats), ""))
    in_use = seat.model.partition("/")[0].lower() if seat and not seat.base_url else None
    return sorted(providers, key=lambda name: name != in_use)


def _clashes(edit: Edit) -> list[str]:
    """A profile is a later layer, so choosing one could undo a value without touching it."""
    if not isinstance(layers := edit.tried(profile=PROFILE), Layers):
        raise layers
    return edit.overridden(layers).get(layers.describe(layers.profile_file or edit.path), [])


def _on_a_second_provider(providers: list[str], overflow_model: str | None) -> list[str]:
    first = providers[0]
    if overflow_model != _cheap_model(first):
        return []
    second = next(name for name in (*providers, *JUDGMENT_MODELS) if name != first)
    command = f"hames config set seats.overflow.model {_cheap_model(second)}"
    gain = f"The overflow seat is on {first} too. On a second provider, it would keep runs going when {first} is down."
    if second in providers:
        return [f"{gain} {PRESETS[second].api_key_env} is set, so: {command}"]
    return [f"{gain} With another key, such as {PRESETS[second].api_key_env}: {command}"]


def _cheap_model(provider: str) -> str:
    return f"{provider}/{PRESETS[provider].model}"


def _seat(model: str, effort: str, context: int, max_output: int) -> dict[str, Any]:
    return {"model": model, "effort": effort, "context": context, "max_output": max_output}
