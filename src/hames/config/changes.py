"""What `hames config set`, `unset`, `pin`, `unpin` and `use` do to the user's file."""

import contextlib
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from hames.config.editing import Edit, editing
from hames.config.keys import dotted, find_key, find_written, leaves, parts_of, value_at
from hames.config.layers import Layers
from hames.config.load import WHOLE_ENTRIES, Key, checked
from hames.config.masking import NAMING_KEYS, masked, without_secrets
from hames.config.profiles import missing_seats, profile_file, profile_files
from hames.config.schema import Config, RoleConfig, SeatConfig
from hames.config.seats import resolve_seat
from hames.config.starter import PURPOSES
from hames.config.tuned import EFFORTS, is_pinned
from hames.config.typed_values import read_value
from hames.core.errors import HamesError, UsageError
from hames.core.project import Project
from hames.core.role import IMPLEMENT
from hames.core.text import clean, listed, suggestion

SMALLEST_LIKELY_CONTEXT = 2000
EXAMPLES = {
    "seats": '{ model = "NAME", base_url = "URL" }',
    "prices": "{ input = 1, output = 2 }",
    "mcp": '{ command = "PROGRAM" }',
}


class Change(Struct, frozen=True):
    key: str
    value: Any  # the one in force afterwards, here, with secrets masked
    pinned: bool
    changed: bool
    file: str
    warnings: list[str]


def set_value(typed_key: str, typed: str, project: Project) -> Change:
    with editing() as edit:
        key, kind = find_key(typed_key, edit.known)
        _set(edit, key, read_value(typed, key, kind))
        edit.drop_tuned([dotted(key), *_own_pins(edit).values()])
        return _finish(edit, key, project)


def unset(typed_key: str, project: Project) -> Change:
    with editing() as edit:
        key = find_written(parts_of(typed_key), edit.document) or find_key(typed_key, edit.known, must_exist=True)[0]
        if value_at(edit.document, key) is not None:
            edit.put(key, None)
        return _finish(edit, key, project)


def pin(typed_key: str, typed: str | None, project: Project) -> Change:
    with editing() as edit:
        layers = edit.sound()
        key, kind = find_key(typed_key, edit.known, must_exist=True)
        if typed is not None:
            _set(edit, key, read_value(typed, key, kind))
        else:
            for tuned in sorted(one for one in layers.tuned if one[: len(key)] == key):
                _set(edit, tuned, value := value_at(layers.document, tuned))
                was = layers.untuned.get(tuned)
                own = was
                if isinstance(value, bool):  # a server is enabled unless it says otherwise
                    own = "false" if was is False else "true"
                back = f"To go back to your own: hames config pin {dotted(tuned)} {own}"
                edit.warnings.append(f"The tuner's value of {dotted(tuned)} is now in your file. {back}")
        if dotted(key) not in (pins := _own_pins(edit)).values():
            edit.put(("pins",), [*pins, dotted(key)])
        edit.drop_tuned([dotted(key), *pins.values()])
        return _finish(edit, key, project)


def unpin(typed_key: str, project: Project) -> Change:
    with editing() as edit:
        pins, name = _own_pins(edit), _as_pin(edit, typed_key)
        if name in pins.values():
            edit.put(("pins",), [written for written in pins if pins[written] != name] or None)
            return _finish(edit, _key_of(edit, typed_key), project)
        key = find_key(typed_key, edit.known, must_exist=True)[0]
        if below := [one for one in pins.values() if one.startswith(f"{name}.")]:
            edit.warnings.append(f"Keys below it have pins of their own: {listed(below)}")
        return _finish(edit, key, project)


def use_profile(name: str, project: Project) -> Change:
    with editing() as edit:
        if name.strip().lower() == "none" and "none" not in profile_files():
            edit.put(("profile",), None)
        else:
            _set(edit, ("profile",), name)
        return _finish(edit, ("profile",), project)


def _set(edit: Edit, key: Key, value: Any) -> None:
    for leaf, text in leaves(value, key):
        if leaf[-1] in NAMING_KEYS and isinstance(text, str) and without_secrets(text) != text:
            raise UsageError("bad_value", f"'{dotted(leaf)}' takes a name, not the key itself.")
        if leaf[0] == "seats" and leaf[2:] == ("context",) and isinstance(text, int) and text < SMALLEST_LIKELY_CONTEXT:
            edit.warnings.append(f"That is {text} tokens. For thousands, write {text}k.")
        if leaf[0] == "seats" and leaf[2:] == ("effort",) and text not in EFFORTS:
            edit.warnings.append(f"Providers' efforts are among {', '.join(EFFORTS)}. This one is sent as written.")
    if key == ("profile",):
        value = _usable_profile(edit, value)
    if key[0] in WHOLE_ENTRIES and len(key) > 2 and value_at(edit.document, key[:2]) is None:
        _start_entry(edit, key, value)
    else:
        edit.put(key, value)


def _usable_profile(edit: Edit, name: str) -> str:
    path = profile_file(name)
    name = path.stem.lower()
    own = edit.tried(profile="")
    if isinstance(own, Layers) and (missing := missing_seats(path, own.config)):
        fix = "Add one with: hames config set seats.NAME.model PROVIDER/MODEL"
        if set(missing) <= PURPOSES.keys():
            fix = "Add them with: hames config starter"
        elif own.config.seats:
            fix = f"You have: {listed(list(own.config.seats))}. {fix}"
        raise UsageError("missing_seats", f"The profile '{name}' needs seats that you lack: {listed(missing)}. {fix}")
    return name


def _start_entry(edit: Edit, key: Key, value: Any) -> None:
    """A seat, a price or a server is replaced whole, so one key of it can't stand alone in the user's file."""
    entry, names = dotted(key[:2]), value_at(edit.known, key[:1]) or {}
    if isinstance(edit.before, Layers) and (files := edit.before.sources.get(key[:2])):
        untuned = edit.before.untuned.get(key, value_at(edit.known, key))
        if value != (True if untuned is None and key[2:] == ("enabled",) else untuned):
            raise HamesError(
                "set_elsewhere", f"'{entry}' comes from {edit.before.describe(files[-1])}. Change it there."
            )
        return
    edit.put(key, value)
    whole = f"To give several keys at once: hames config set '{entry}' '{EXAMPLES[key[0]]}'"
    try:
        checked({key[0]: {key[1]: value_at(edit.document, key[:2])}}, edit.path)
        if key[0] == "seats":
            resolve_seat(Config(seats={key[1]: SeatConfig(value)}), key[1], needs_key=False)
    except UsageError as error:
        if key[2:] == ("model",):
            raise UsageError(error.code, f"{error.message} {whole}") from None
        hint = suggestion(entry, [f"{key[0]}.{name}" for name in names])
        raise UsageError("unknown_key", f"Your config has no '{entry}'.{hint} {whole}") from None


def _own_pins(edit: Edit) -> dict[str, str]:
    """As the user's file has them, and as the layers spell them."""
    written = edit.document.get("pins")
    return {one: _as_pin(edit, one) for one in written if isinstance(one, str)} if isinstance(written, list) else {}


def _as_pin(edit: Edit, typed: str) -> str:
    return dotted(_key_of(edit, typed))


def _key_of(edit: Edit, typed: str) -> Key:
    """A pin that names no key can still be taken off."""
    with contextlib.suppress(UsageError):
        return find_key(typed, edit.known)[0]
    return (typed,)


def _finish(edit: Edit, key: Key, project: Project) -> Change:
    edit.save()
    layers = edit.tried(project)
    if isinstance(layers, HamesError) and isinstance(own := edit.tried(), Layers):
        edit.warnings.append(f"This project's config can't be used: {layers.message}")
        layers = own
    value, pinned = value_at(edit.document, key), False
    if isinstance(layers, Layers):
        value, pinned = value_at(layers.document, key), is_pinned(key, layers.config.pins)
        for layer, keys in edit.overridden(layers, () if key == ("profile",) else key).items():
            if key != ("profile",) or layer == layers.describe(layers.profile_file or edit.path):
                edit.warnings.append(f"Your {listed(keys)} {'are' if len(keys) > 1 else 'is'} overridden by {layer}.")
        edit.warnings += _surprises(layers.config, key)
    warnings = [clean(without_secrets(warning)) for warning in edit.warnings]
    return Change(clean(dotted(key)), masked(key, value), pinned, edit.changed, clean(str(edit.path)), warnings)


def _surprises(config: Config, key: Key) -> Iterator[str]:
    """Where a run would now go, if that is not what the edit suggests."""
    ladder, worker = config.routing.escalate, config.roles.get(IMPLEMENT, RoleConfig()).seat
    if key[0] in ("seat", "seats") and not config.seat and len(config.seats) > 1:
        yield "There are several seats and no default. Choose one: hames config set seat NAME"
    if key == ("seat",) and worker not in (None, config.seat):
        yield f"Runs still start on '{worker}', which roles.{IMPLEMENT}.seat names. See: hames config show"
    if key[0] in ("seat", "profile", "routing") and ladder and config.seat and config.seat not in ladder:
        yield f"'{config.seat}' is not in routing.escalate, so a run that stalls on it goes to '{ladder[0]}'."
