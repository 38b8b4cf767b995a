"""Finds the installed plugins and calls their hooks."""

import os
import sys
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hames.core.errors import UsageError
from hames.plugins import Guest, Wire

if TYPE_CHECKING:
    import pluggy

GROUP = "hames"


class Plugins:
    """A plugin that fails stops hames, since it may be the one that guards something."""

    def __init__(self, disabled: Collection[str] = ()) -> None:
        self.settings: dict[str, dict[str, Any]] = {}
        self._manager = _load(disabled) if _any_is_installed() else None
        self.names = sorted(name for name, _ in self._manager.list_name_plugin()) if self._manager else []

    def call(self, name: str, hook: str, /, **arguments: object) -> Any:
        assert self._manager
        others = [plugin for other, plugin in self._manager.list_name_plugin() if other != name]
        results = self._manager.subset_hook_caller(hook, others)(settings=self.settings.get(name, {}), **arguments)
        return results[0] if results else None

    def gather(self, hook: str, /, **arguments: object) -> list[tuple[str, Any]]:
        """Each answer, with its plugin's name."""
        answers = []
        for name in self.names:
            try:
                answers.append((name, self.call(name, hook, **arguments)))
            except Exception as error:
                raise broken(name, f"failed in {hook}: {error!r}") from error
        return [(name, answer) for name, answer in answers if answer]

    def each(self, hook: str, kind: type) -> list[tuple[str, Any]]:
        """For a hook that returns a list."""
        answers = self.gather(hook)
        for name, answer in answers:
            if not isinstance(answer, list | tuple) or not all(isinstance(one, kind) for one in answer):
                raise broken(name, f"must return a list of hames.plugins.{kind.__name__} from {hook}")
        return [(name, one) for name, answer in answers for one in answer]

    @cached_property
    def wires(self) -> dict[str, Wire]:
        return {wire.name: wire for _, wire in self.each("hames_wires", Wire)}

    @cached_property
    def guests(self) -> dict[str, Guest]:
        return {guest.name: guest for _, guest in self.each("hames_guests", Guest)}


def broken(name: str, problem: str) -> UsageError:
    fix = f"Uninstall it, or set enabled = false under [plugins.{name}] in your config."
    return UsageError("bad_plugin", f"The plugin '{name}' {problem}. {fix}")


def _any_is_installed() -> bool:
    """importlib.metadata would add a tenth to the start-up of everyone who has no plugin."""
    for folder in filter(os.path.isdir, sys.path):
        for name in os.listdir(folder) if os.access(folder, os.R_OK) else ():
            if name.endswith("-info") and os.access(path := f"{folder}/{name}/entry_points.txt", os.R_OK):
                with open(path, "rb") as file:
                    if f"[{GROUP}]".encode() in file.read():
                        return True
    return False


def _load(disabled: Collection[str]) -> "pluggy.PluginManager":
    from importlib.metadata import entry_points

    import pluggy

    from hames.plugins import hookspecs

    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(hookspecs)
    for entry in entry_points(group=GROUP):
        if entry.name not in disabled:
            try:
                manager.register(entry.load(), entry.name)
                manager.check_pending()
            except Exception as error:
                raise broken(entry.name, f"can't be loaded: {error!r}") from error
    return manager
