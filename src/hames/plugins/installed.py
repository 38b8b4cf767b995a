"""Finds the installed plugins and calls their hooks."""

import os
import re
import sys
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from hames.core.errors import UsageError
from hames.core.role import AGENT, IMPLEMENT
from hames.core.seat import WIRES
from hames.core.text import one_line
from hames.plugins import Guest, Role, Tool, Wire

if TYPE_CHECKING:
    import pluggy

GROUP = "hames"
FAILURES = (Exception, SystemExit)  # a plugin may wrap a script that exits
ANSWERS = {"hames_config": dict, "hames_prompt": str}
RESERVED: dict[type, Collection[str]] = {Wire: WIRES, Guest: [AGENT], Role: [IMPLEMENT]}


class Plugins:
    """A plugin that fails stops hames, since it may be the one that guards something."""

    def __init__(self, disabled: Collection[str] = ()) -> None:
        self.settings: dict[str, dict[str, Any]] = {}
        self._managers = _load(disabled) if _any_is_installed() else {}
        self.names = sorted(self._managers)

    @property
    def installed(self) -> list[str]:
        """Disabled ones too."""
        from importlib.metadata import entry_points

        return [entry.name for entry in entry_points(group=GROUP)]

    def settings_of(self, name: str) -> dict[str, Any]:
        return {key: value for key, value in self.settings.get(name, {}).items() if key != "enabled"}

    def implementing(self, hook: str) -> list[str]:
        return [name for name in self.names if getattr(self._managers[name].hook, hook).get_hookimpls()]

    def call(self, name: str, hook: str, /, **arguments: object) -> Any:
        answers = getattr(self._managers[name].hook, hook)(settings=self.settings_of(name), **arguments)
        return next(filter(None, answers), None)

    def gather(self, hook: str, /, **arguments: object) -> list[tuple[str, Any]]:
        """Each answer, with its plugin's name."""
        answers = []
        for name in self.names:
            try:
                answer = self.call(name, hook, **arguments)
            except FAILURES as error:
                raise broken(name, f"failed in {hook}: {described(error)}") from error
            if not answer:
                continue
            if not isinstance(answer, ANSWERS.get(hook, object)):
                raise broken(name, f"must return a {ANSWERS[hook].__name__} from {hook}")
            answers.append((name, answer))
        return answers

    def each(self, hook: str, kind: type) -> list[tuple[str, Any]]:
        """For a hook that returns a list."""
        found, taken = [], set(RESERVED.get(kind, ()))
        for name, answer in self.gather(hook):
            if not isinstance(answer, list | tuple) or not all(isinstance(one, kind) for one in answer):
                raise broken(name, f"must return a list of hames.plugins.{kind.__name__} from {hook}")
            for one in answer:
                if problem := _problem(one, taken):
                    raise broken(name, f"has a bad {kind.__name__.lower()} {one.name!r}: {problem}")
                taken.add(one.name)
                found.append((name, one))
        return found

    @cached_property
    def wires(self) -> dict[str, Wire]:
        return {wire.name: wire for _, wire in self.each("hames_wires", Wire)}

    @cached_property
    def guests(self) -> dict[str, Guest]:
        return {guest.name: guest for _, guest in self.each("hames_guests", Guest)}


def broken(name: str, problem: str) -> UsageError:
    fix = f"Uninstall it, or set enabled = false under [plugins.{name}] in your config."
    return UsageError("bad_plugin", f"The plugin '{name}' {problem}. {fix}")


def described(error: BaseException) -> str:
    return one_line(f"{type(error).__name__}: {error}".rstrip(":. "), 500)


def _problem(one: Tool | Role | Wire | Guest, taken: Collection[str]) -> str | None:
    try:
        msgspec.convert(msgspec.structs.asdict(one), type(one))  # a Struct doesn't check the types that it is given
        if isinstance(one, Tool):
            msgspec.json.encode(one.parameters)
    except (msgspec.ValidationError, TypeError) as error:
        return str(error).replace("`", "'").replace(" - at '$.", ", in '")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", one.name):
        return "a name is up to 64 letters, digits, _ and -"
    if one.name in taken:
        return "the name is taken"
    if isinstance(one, Role) and one.name != one.name.lower():
        return "a role's name is in lower case"
    if isinstance(one, Tool) and one.parameters.get("type") != "object":
        return 'its parameters must be a JSON Schema with "type": "object"'
    if isinstance(one, Guest) and not any("{task}" in word for word in one.command):
        return "its command has no {task}"
    return None


def _any_is_installed() -> bool:
    """importlib.metadata would add a tenth to the start-up of everyone who has no plugin."""
    for folder in filter(os.path.isdir, sys.path):
        for name in os.listdir(folder) if os.access(folder, os.R_OK) else ():
            if name.endswith("-info") and os.access(path := f"{folder}/{name}/entry_points.txt", os.R_OK):
                with open(path, "rb") as file:
                    if f"[{GROUP}]".encode() in file.read():
                        return True
    return False


def _load(disabled: Collection[str]) -> "dict[str, pluggy.PluginManager]":
    """A manager each, since each is called with its own settings and answers under its own name."""
    from importlib.metadata import entry_points

    managers = {}
    for entry in entry_points(group=GROUP):
        if entry.name in managers:
            raise broken(entry.name, "is in two installed packages")
        if entry.name not in disabled:
            try:
                managers[entry.name] = _manager_of(entry.load())
            except FAILURES as error:
                raise broken(entry.name, f"can't be loaded: {described(error)}") from error
    return managers


def _manager_of(plugin: object) -> "pluggy.PluginManager":
    import pluggy

    from hames.plugins import hookspecs

    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(hookspecs)
    manager.register(plugin, "it")
    hooks = [name for name in vars(hookspecs) if name.startswith("hames_")]
    for name in hooks:  # pluggy would pass over it in silence, and a policy would guard nothing
        if hasattr(plugin, name) and not manager.parse_hookimpl_opts(plugin, name):
            raise TypeError(f'{name} is not marked with pluggy.HookimplMarker("{GROUP}")')
    for name, caller in vars(manager.hook).items():
        if name not in hooks and not all(one.optionalhook for one in caller.get_hookimpls()):
            raise TypeError(f"there is no hook {name}, only {', '.join(hooks)}")
    return manager
