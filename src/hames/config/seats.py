"""From a seat's name to its full settings."""

import os
import re
from typing import Any, get_args
from urllib.parse import urlsplit

import msgspec

from hames.config.load import Key, bad_config
from hames.config.paths import config_file
from hames.config.presets import PRESETS
from hames.config.schema import Config, SeatConfig
from hames.core.errors import UsageError
from hames.core.outcome import MoveKind
from hames.core.seat import JUDGING_WIRES, Seat
from hames.core.text import suggestion

HEADER_NAME = re.compile(r"[\w-]+", re.ASCII)
HEADER_VALUE = re.compile(r"[ -~]*")


def default_seat(config: Config) -> tuple[str, str | None]:
    """The seat to use when none is named, and why, unless the user chose it."""
    if config.seat:
        return config.seat, None
    if len(config.seats) == 1:
        return next(iter(config.seats)), "it is the only seat in the config"
    if config.seats:
        names = ", ".join(config.seats)
        raise bad_config(config_file(), f'no default among the seats {names}. Put seat = "NAME" first, or pass --seat.')
    if name := next(iter(providers_with_keys()), None):
        return name, f"{PRESETS[name].api_key_env} is set. `hames config starter` adds a stronger seat for hard work"
    return "local", "no seat is configured and no provider key is set"


def providers_with_keys() -> list[str]:
    """Those that can work a task."""
    presets = ((name, preset) for name, preset in PRESETS.items() if preset.wire not in JUDGING_WIRES)
    return [name for name, preset in presets if os.environ.get(preset.api_key_env or "", "").strip()]


def resolve_seat(config: Config, name: str, needs_key: bool = True) -> Seat:
    """`name` is a configured seat, a provider, or provider/model."""
    written = config.seats.get(name) or _unconfigured(config, name)
    provider, model = _provider_and_model(name, written)
    settings: dict[str, Any] = msgspec.to_builtins(PRESETS[provider]) if provider else {}
    if model != settings.get("model"):
        settings.pop("effort", None)
    if written.base_url:  # nothing is known of what another server offers, and the key must go nowhere else
        settings |= {"wires": [], "wire_urls": {}}
    if written.wires and settings.get("wire", "chat") not in written.wires:
        settings["wire"] = written.wires[0]
    settings |= {key: value for key, value in msgspec.structs.asdict(written).items() if value is not None}
    settings.update(name=name, provider=provider, model=model, price=written.price or config.price_of(provider, model))
    seat = Seat(**settings)
    _check_connection_settings(seat)
    return msgspec.structs.replace(seat, base_url=seat.base_url.strip(), api_key=_api_key(seat) if needs_key else None)


def working_seat(config: Config, name: str, needs_key: bool = True) -> Seat:
    """For whatever needs a model that writes."""
    if resolve_seat(config, name, needs_key=False).wire in JUDGING_WIRES:
        raise UsageError("wrong_seat", f"Seat '{name}' only judges, and writes no text. It is for hames judge.")
    return resolve_seat(config, name, needs_key)


def require_routes(config: Config) -> None:
    """Now, and not when a run has come to need one."""
    for kind in get_args(MoveKind):
        for name in config.routing.seats(kind):
            try:
                working_seat(config, name, needs_key=False)
            except UsageError as error:
                raise UsageError("bad_config", f"routing.{kind}: {error.message}") from None


def seats_named(config: Config) -> list[tuple[Key, str]]:
    """Each key that names a seat, with that name."""
    named: list[tuple[Key, str | None]] = [(("seat",), config.seat), (("judge", "seat"), config.judge.seat)]
    named += [(("routing", kind), name) for kind in get_args(MoveKind) for name in config.routing.seats(kind)]
    named += [(("roles", name, "seat"), role.seat) for name, role in config.roles.items()]
    return [(key, name) for key, name in named if name]


def seat_problems(config: Config) -> dict[Key, str]:
    """What a run would find wrong with each seat, and with each key that names one. No key is needed."""
    problems: dict[Key, str] = {}
    undefined = [(key, name) for key, name in seats_named(config) if name not in config.seats]
    for key, name in [*((("seats", name), name) for name in config.seats), *undefined]:
        try:
            resolve_seat(config, name, needs_key=False)
        except UsageError as error:
            problems.setdefault(key, error.message)
    return problems


def key_variables(config: Config) -> set[str]:
    return {seat.api_key_env for seat in (*PRESETS.values(), *config.seats.values()) if seat.api_key_env}


def _unconfigured(config: Config, name: str) -> SeatConfig:
    if "/" in name or name.lower() in PRESETS:
        return SeatConfig(model=name)
    known = [*config.seats, *PRESETS, *(f"{provider}/{seat.model}" for provider, seat in PRESETS.items() if seat.model)]
    hint = suggestion(name, known)
    raise UsageError("unknown_seat", f"There is no seat '{name}'.{hint} Seats are defined in {config_file()}.")


def _provider_and_model(name: str, written: SeatConfig) -> tuple[str | None, str]:
    provider, model = written.provider, written.model.strip()
    if provider is None and written.base_url is None:
        provider, _, model = model.partition("/")
    if provider is not None:
        provider = provider.lower()
        if provider not in PRESETS:
            hint = suggestion(provider, list(PRESETS))
            raise _bad_seat(name, f"'{provider}' is not a known provider.{hint} Write provider/model, or set base_url.")
        model = model or PRESETS[provider].model
    if not model:
        raise _bad_seat(name, f"it names no model. Write {f'{provider}/' if provider else 'model = '}NAME.")
    return provider, model


def _check_connection_settings(seat: Seat) -> None:
    if "classifier" in (seat.provider, seat.wire):
        if seat.base_url or seat.provider != seat.wire:
            raise _bad_seat(seat.name, 'a classifier is written model = "classifier/FILE", with no base_url or wire.')
    elif seat.provider == "local":
        if seat.base_url:
            raise _bad_seat(seat.name, "hames starts the server of a local model itself. Remove base_url or provider.")
    elif not all(_is_plain_url(url.strip()) for url in (seat.base_url, *seat.wire_urls.values())):
        raise _bad_seat(seat.name, "base_url must look like http://HOST:PORT/v1, with no user name or password.")
    if seat.is_llama_cpp and seat.guided and seat.wire == "messages":
        raise _bad_seat(seat.name, "llama.cpp can't shape a turn on this wire. Remove wire, or set guided = false.")
    if seat.api_key_env is not None and not re.fullmatch(r"([A-Za-z_]\w*)?", seat.api_key_env):
        raise _bad_seat(seat.name, "api_key_env takes the name of an environment variable, not the key itself.")
    for header, value in (seat.headers | {seat.api_key_header or "Authorization": ""}).items():
        if not HEADER_NAME.fullmatch(header) or not HEADER_VALUE.fullmatch(value):
            raise _bad_seat(seat.name, f"the header {header!r} holds characters that HTTP does not allow.")


def _is_plain_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        plain = "@" not in parts.netloc and not re.search(r"\s", url)
        return plain and parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _api_key(seat: Seat) -> str | None:
    if not seat.api_key_env:
        return None
    key = os.environ.get(seat.api_key_env, "").strip()
    if not key:
        raise UsageError("missing_key", f"Seat '{seat.name}' needs a key. Set it with: export {seat.api_key_env}=...")
    if not HEADER_VALUE.fullmatch(key):
        raise UsageError("bad_key", f"{seat.api_key_env} holds a line break or a non-ASCII character. Set it again.")
    return key


def _bad_seat(name: str, problem: str) -> UsageError:
    return UsageError("bad_config", f"Seat '{name}': {problem}")
