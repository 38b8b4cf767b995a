"""Merges the config layers, and remembers which one set each value."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, get_args

import msgspec

from hames.config.load import Document, Table, parse_config, read_config, subtables
from hames.config.paths import config_file
from hames.config.policy_files import PROJECT_CONFIG
from hames.config.schema import Config, Decision
from hames.core.project import Project

DENY_LISTS = {("permissions", "deny"), ("sandbox", "secrets")}
# An untrusted file may add to these as well, since more of them is only stricter.
GUARD_LISTS = {("permissions", "ask"), ("review", "critical")}

Key = tuple[str, ...]


class Layers:
    """Defaults, then the user's file, then each project file from the top down."""

    def __init__(self, project: Project, is_trusted: Callable[[Path, str], bool]) -> None:
        self.values: dict[Key, Any] = dict(_flatten(msgspec.to_builtins(Config()), Config))
        self.sources: dict[Key, list[Path]] = {}
        self.held: dict[Path, list[str]] = {}  # the keys of untrusted files that do nothing yet
        self.files = [config_file(), *(folder / PROJECT_CONFIG for folder in project.folders)]
        self.checks_folder = project.root
        for path in dict.fromkeys(self.files):
            if not (text := read_config(path)):
                continue
            is_users = path == self.files[0]
            trusted = is_users or is_trusted(path, text)
            for key, value in _flatten(parse_config(text, path), Config):
                if not trusted:
                    self._tighten(key, value, path)
                    continue
                self._set(key, value, path, add=key in DENY_LISTS)
                if key == ("checks",) and not is_users:
                    self.checks_folder = path.parent.parent
        self.config = msgspec.convert(_nest(self.values), Config)

    def _set(self, key: Key, value: Any, path: Path, add: bool = False) -> None:
        self.values[key] = list(dict.fromkeys(self.values[key] + value)) if add else value
        self.sources[key] = [*self.sources.get(key, []), path] if add else [path]

    def _tighten(self, key: Key, value: Any, path: Path) -> None:
        current = self.values.get(key)
        if key in DENY_LISTS | GUARD_LISTS:  # a negated pattern would take something off the list
            self._set(key, [entry for entry in value if not entry.startswith("!")], path, add=True)
        elif _is_stricter(key, value, current):
            self._set(key, value, path)
        elif value != current:
            self.held.setdefault(path, []).append(".".join(key))


def _is_stricter(key: Key, value: Any, current: Any) -> bool:
    if key[0] == "budget":
        return current is None or value < current
    if key == ("permissions", "default"):
        return get_args(Decision).index(value) > get_args(Decision).index(current)
    return key == ("permissions", "read_only") and value


def _flatten(document: Document, kind: Table, above: Key = ()) -> Iterator[tuple[Key, Any]]:
    """A seat is one value, so that a later layer can't point an earlier seat's headers at another server."""
    for name, value in document.items():
        if name in subtables(kind):
            yield from _flatten(value, subtables(kind)[name], (*above, name))
        elif name == "seats":
            yield from (((name, seat), settings) for seat, settings in value.items())
        else:
            yield (*above, name), value


def _nest(values: dict[Key, Any]) -> Document:
    document: Document = {}
    for key, value in values.items():
        table = document
        for name in key[:-1]:
            table = table.setdefault(name, {})
        table[key[-1]] = value
    return document
