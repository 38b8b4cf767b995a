"""Merges the config layers, and remembers which one set each value."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, get_args

import msgspec

from hames.config.load import Document, Key, bad_config, checked, flatten, nest, parse_config, read_config
from hames.config.paths import config_file, tuned_file
from hames.config.policy_files import PROJECT_CONFIG, SHARED_FILES, USER_SHARED_FILES
from hames.config.schema import Config, Decision
from hames.core.errors import UsageError
from hames.core.project import Project
from hames.core.seat import WIRES
from hames.core.text import listed
from hames.plugins.installed import Plugins

DENY_LISTS = {("permissions", "deny"), ("sandbox", "secrets"), ("pins",)}
# An untrusted file may add to these as well, since more of them is only stricter.
GUARD_LISTS = {("permissions", "ask"), ("review", "critical")}


class Layers:
    """Defaults, plugins' bundles, the user's files, the profile, each project file from the top down, then the tuner's.

    With no `project` they are the user's alone. `texts` stand in for files, so that an edit can be tried first.
    `profile` takes the place of the one that the config chooses, and "" means none.
    """

    def __init__(
        self,
        project: Project | None = None,
        is_trusted: Callable[[Path, str], bool] = lambda path, text: False,
        texts: Mapping[Path, str] = {},
        profile: str | None = None,
    ) -> None:
        self.values: dict[Key, Any] = dict(flatten(msgspec.to_builtins(Config())))
        self.sources: dict[Key, list[Path]] = {}
        self.held: dict[Path, list[str]] = {}  # the keys of untrusted files that do nothing yet
        self.unreadable: list[Path] = []
        self.remarks: list[str] = []
        self.checks_folder = project.root if project else Path()
        self.user_files = [*(config_file().with_name(name) for name in USER_SHARED_FILES), config_file()]
        folders = project.folders if project else ()
        in_project = (folder / name for folder in folders for name in (*SHARED_FILES, PROJECT_CONFIG))
        self.files = list(dict.fromkeys([*self.user_files, *in_project]))
        self.profile_file: Path | None = None
        self.tuned: set[Key] = set()  # such as ("seats", "flash", "context")
        self.untuned: dict[Key, Any] = {}  # what those keys would be without the tuner
        self._below_profile: dict[Key, list[Path]] = {}  # the sources of a seat's keys that the profile left alone
        self._held_keys: list[Key] = []
        self._pin_files: dict[str, Path] = {}
        self._is_trusted, self._texts = is_trusted, texts
        self._restrictions: dict[Path, Document] = {}  # from other agents' files; they only ever add

        users = {path: self._read(path)[0] for path in self.user_files}
        settings = users[config_file()].get("plugins", {})
        self.plugins = Plugins(disabled=[name for name in settings if settings[name].get("enabled") is False])
        for name, bundle in self.plugins.gather("hames_config"):
            self._apply(checked(bundle, Path(f"plugin {name}")), True, Path(f"plugin {name}"))
        for path in self.user_files:
            self._apply(users[path], True, path)
        if profile := self.values["profile",] if profile is None else profile:
            self._apply_profile(profile)
        for path in self.files[len(self.user_files) :]:
            document, trusted = self._read(path)
            if "profile" in document:
                raise bad_config(path, "only your own config can choose a profile. Remove 'profile'.")
            self._apply(document, trusted, path)
        for path, restrictions in self._restrictions.items():
            for key, value in flatten(restrictions):
                if value:
                    self._tighten(key, value, path)
        if self.values["pins",]:
            self._check_pins()
        if text := self._text_of(tuned_file()):
            self._apply_tuned(text)
        self.document = nest(self.values)
        self.config = msgspec.convert(self.document, Config)
        self.plugins.settings = self.config.plugins
        self._check_wires()

    def files_of(self, key: Key) -> list[Path]:
        """The files that gave a key its value, be it one of a seat's. None for a default."""
        if key[:3] in self.tuned:
            return [tuned_file()]
        files = next((self.sources[key[:length]] for length in (1, 2, 3) if key[:length] in self.sources), [])
        return self._below_profile.get(key[:3], files) if files == [self.profile_file] else files

    def layer_of(self, path: Path) -> str:
        if path in (self.profile_file, tuned_file()):
            return "profile" if path == self.profile_file else "tuner"
        return "user" if path in self.user_files else "project" if path in self.files else "plugin"

    def describe(self, path: Path) -> str:
        if path == self.profile_file:
            return f"the profile '{path.stem.lower()}'"
        return f"the project's {path}" if self.layer_of(path) == "project" else str(path)

    def _text_of(self, path: Path) -> str:
        return self._texts[path] if path in self._texts else read_config(path)

    def _apply_profile(self, name: str) -> None:
        from hames.config.profiles import parse_profile, profile_file

        self.profile_file = path = profile_file(name)
        self.user_files.append(path)
        self.files.insert(len(self.user_files) - 1, path)
        document = parse_profile(self._text_of(path), path, self.values)
        for seat, settings in document.get("seats", {}).items():
            for setting, value in self.values.get(("seats", seat), {}).items():
                if settings[setting] == value:
                    self._below_profile["seats", seat, setting] = self.sources["seats", seat]
        self._apply(document, True, path)

    def _check_pins(self) -> None:
        """A mistyped pin would hold nothing. Each is respelled as `is_pinned` compares it."""
        from hames.config.keys import dotted, find_key

        known, pins = nest({key: {} for key in self._held_keys} | self.values), []
        for pin in self.values["pins",]:
            try:
                pins.append(dotted(find_key(pin, known, must_exist=True)[0]))
            except UsageError as error:
                problem = f"bad value for 'pins': {error.message} Correct that pin, or take it off."
                raise bad_config(self._pin_files[pin], problem) from None
        self.values["pins",] = list(dict.fromkeys(pins))

    def _apply_tuned(self, text: str) -> None:
        from hames.config.tuned import is_pinned, parse_tuned

        for key, value in list(parse_tuned(text, tuned_file()).over(self.values)):
            if not is_pinned(key, self.values["pins",]):
                self.untuned[key] = self.values[key[:2]].get(key[2])
                self.values[key[:2]] = self.values[key[:2]] | {key[2]: value}
                self.tuned.add(key)

    def _read(self, path: Path) -> tuple[Document, bool]:
        """With whether it is trusted."""
        if path.suffix == ".json":
            return self._read_shared(path) if os.path.lexists(path) else ({}, True)
        if not (text := self._text_of(path)):
            return {}, True
        trusted = path in self.user_files or self._is_trusted(path, text)
        return parse_config(text, path), trusted

    def _read_shared(self, path: Path) -> tuple[Document, bool]:
        from hames.config.shared_files import parse_shared

        try:
            shared = parse_shared(read_config(path), path)
        except UsageError as error:
            if path in self.user_files or path.parent.name == ".hames":
                raise
            self.remarks.append(f"Passed over {error.message}")  # it must not stop a run that has never used it
            self.unreadable.append(path)
            return {}, True
        self._restrictions[path] = shared.restrictions
        if shared.loses_something:
            self.remarks.append(f"{path}: hames can't follow {listed(shared.left_out)}")
        return shared.document, path in self.user_files or not shared.document or self._is_trusted(path, shared.taken)

    def _apply(self, document: Document, trusted: bool, path: Path) -> None:
        self._pin_files = dict.fromkeys(document.get("pins", ()), path) | self._pin_files
        for key, value in flatten(document):
            if not trusted:
                self._tighten(key, value, path)
                continue
            self._set(key, value, path, add=key in DENY_LISTS or key[0] == "hooks")
            if key == ("checks",) and path.is_absolute() and path not in self.user_files:
                self.checks_folder = path.parent.parent

    def _check_wires(self) -> None:
        for name, seat in self.config.seats.items():
            if seat.wire not in (None, *(wires := [*WIRES, "systemone", *self.plugins.wires])):
                problem = f"expected one of {', '.join(wires)}"
                raise bad_config(self.sources["seats", name][-1], f"bad value for 'seats.{name}.wire': {problem}.")

    def _set(self, key: Key, value: Any, path: Path, add: bool = False) -> None:
        if add:
            earlier = self.values.get(key, [])
            value = earlier + [entry for entry in value if entry not in earlier]
        self.values[key] = value
        self.sources[key] = [*self.sources.get(key, []), path] if add else [path]

    def _tighten(self, key: Key, value: Any, path: Path) -> None:
        current = self.values.get(key)
        if key in DENY_LISTS | GUARD_LISTS:  # a negated pattern would take something off the list
            self._set(key, [entry for entry in value if not entry.startswith("!")], path, add=True)
        elif _is_stricter(key, value, current):
            self._set(key, value, path)
        elif value != current:
            self.held.setdefault(path, []).append(".".join(key))
            self._held_keys.append(key)


def _is_stricter(key: Key, value: Any, current: Any) -> bool:
    if key[0] == "budget":
        return current is None or value < current
    if key == ("permissions", "default"):
        return get_args(Decision).index(value) > get_args(Decision).index(current)
    return key == ("permissions", "read_only") and value
