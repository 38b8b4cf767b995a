"""One edit of the user's config.toml: tried first, then written whole, under the lock that the tuner takes."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hames.config.keys import dotted, leaves, value_at
from hames.config.layers import Layers
from hames.config.load import MAX_CONFIG_BYTES, Document, Key, as_loaded, bad_config, parse_toml, read_config
from hames.config.masking import without_secrets
from hames.config.paths import config_file, state_folder, tuned_file
from hames.config.seats import seat_problems
from hames.config.toml_text import with_value
from hames.config.trust import Baseline
from hames.config.tuned import is_pinned, parse_tuned
from hames.core.errors import HamesError, UsageError, refuse_in_run
from hames.core.files import locked, private_folder, write_atomically
from hames.core.project import Project


def config_lock(dry_run: bool) -> contextlib.AbstractContextManager[object]:
    """For whoever changes the user's file or the tuner's."""
    refuse_in_run("change the config")
    return contextlib.nullcontext() if dry_run else locked(private_folder(state_folder()) / "config.lock")


@contextlib.contextmanager
def editing(dry_run: bool = False) -> Iterator["Edit"]:
    """Nothing is written before `Edit.save`."""
    with config_lock(dry_run):
        try:
            yield Edit(dry_run)
        except HamesError as error:
            raise type(error)(error.code, without_secrets(error.message)) from None


class Edit:
    def __init__(self, dry_run: bool) -> None:
        self.path = config_file()
        self.warnings: list[str] = []
        self._dry_run = dry_run
        self._read = {path: _exact_text(path) for path in (self.path, tuned_file())}
        self._texts = dict(self._read)
        self._keys: list[Key] = []
        self.document = self._parsed()  # the user's file alone, as edited so far
        self.before = self.tried()
        if isinstance(self.before, HamesError) and self.before.code == "newer_format":
            raise self.before

    @property
    def changed(self) -> bool:
        return self._texts != self._read

    @property
    def known(self) -> Document:
        """For the names in use: all of the user's layers, or the file alone while they are broken."""
        return self.before.document if isinstance(self.before, Layers) else self.document

    def sound(self) -> Layers:
        """The layers before the edit, for one that can't mend them."""
        if isinstance(self.before, HamesError):
            raise self.before
        return self.before

    def put(self, key: Key, value: Any, comment: str = "") -> None:
        """None removes it."""
        self._texts[self.path] = with_value(self._texts[self.path], key, value, comment)
        self._keys.append(key)
        self.document = self._parsed()

    def drop_tuned(self, keys: list[str]) -> None:
        """Takes these keys, and all below them, out of the tuner's file."""
        path = tuned_file()
        tuned = parse_tuned(as_loaded(self._texts[path]), path)
        entries = {("mcp", name): ["enabled"] for name in tuned.mcp}
        for name, seat in tuned.seats.items():
            entries["seats", name] = [one for one in ("context", "effort") if getattr(seat, one)]
        for entry, settings in entries.items():
            dropped = [(*entry, one) for one in settings if is_pinned((*entry, one), keys)]
            for key in [entry] if dropped and len(dropped) == len(settings) else dropped:
                self._texts[path] = with_value(self._texts[path], key, None)

    def tried(self, project: Project | None = None, profile: str | None = None) -> Layers | HamesError:
        texts = {path: as_loaded(text) for path, text in self._texts.items()}
        try:
            if not project:
                return Layers(texts=texts, profile=profile)
            return Layers(project, Baseline(state_folder(), project).is_trusted, texts)
        except HamesError as error:
            return error

    def overridden(self, layers: Layers, below: Key = ()) -> dict[str, list[str]]:
        """The user's values at or below this key that are not in force, by the layer that takes their place."""
        found: dict[str, list[str]] = {}
        for key, value in leaves(value_at(self.document, below), below):
            files = layers.files_of(key)
            if files and self.path not in files and value is not None and value != value_at(layers.document, key):
                found.setdefault(layers.describe(files[-1]), []).append(dotted(key))
        return found

    def save(self) -> None:
        self._validate()
        if self._dry_run:
            return
        with Baseline(state_folder(), None).following(self.path):
            self._write(self.path)  # first: the layers pass over a tuned value once it is pinned
        self._write(tuned_file())

    def _validate(self) -> None:
        if len(self._texts[self.path].encode()) > MAX_CONFIG_BYTES:
            raise bad_config(self.path, f"the file would be over the limit of {MAX_CONFIG_BYTES:,} bytes.")
        before, after = self.before, self.tried()
        if isinstance(after, Layers):
            problems = seat_problems(after.config)
            earlier = seat_problems(before.config) if isinstance(before, Layers) else problems
            for where, problem in problems.items():
                if where not in earlier or any(where[: len(key)] == key for key in self._keys):
                    raise UsageError("bad_config", f"Nothing was changed. '{dotted(where)}' would be broken. {problem}")
                self.warnings.append(f"'{dotted(where)}' is broken. {problem}")
        elif isinstance(before, Layers):
            raise type(after)(after.code, f"Nothing was changed. It would break {after.message}")
        elif after.message != before.message and any(self._is_named(key, before) for key in self._keys):
            self.warnings.append(f"There is more to mend in {after.message}")  # or two faults could never be mended
        else:
            raise type(before)(before.code, f"Nothing was changed. First mend {before.message}")

    def _is_named(self, key: Key, error: HamesError) -> bool:
        return key[-1] in error.message.removeprefix(str(self.path))

    def _write(self, path: Path) -> None:
        if self._texts[path] == self._read[path]:
            return
        target = Path(os.path.realpath(path))  # so that a link into a dotfiles repository stays one
        if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):  # root too
            raise HamesError("read_only", f"{target} is read-only. Make it writable, or edit what generates it.")
        if _exact_text(path) != self._read[path]:
            raise HamesError("edited_meanwhile", f"{path} has just been changed by something else. Try again.")
        private_folder(target.parent)
        write_atomically(target, self._texts[path].encode(), mode=None if target.exists() else 0o600)

    def _parsed(self) -> Document:
        return parse_toml(as_loaded(self._texts[self.path]), self.path)


def _exact_text(path: Path) -> str:
    """With its byte order mark and line endings."""
    read_config(path)  # for its refusals
    return path.read_bytes().decode() if path.exists() else ""
