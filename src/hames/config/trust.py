"""The baseline: the policy files as the user last accepted them. Trust and drift are both read off it."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct, field

from hames.config.paths import config_file, profiles_folder
from hames.config.policy_files import (
    INSTRUCTION_FILES,
    USER_SHARED_FILES,
    files_in,
    is_policy_entry,
    policy_paths,
    scripts_run_outside,
)
from hames.config.schema import Config
from hames.core.errors import UsageError
from hames.core.files import private_folder, write_atomically
from hames.core.project import Project, name_in
from hames.core.stored import decode_stored
from hames.core.text import clean
from hames.core.walk import walk

TRUST_VERSION = 1
UNWATCHED = (".claude/settings.json", ".claude/settings.local.json")  # trust covers the part that hames uses
MAX_KEPT_BYTES = 200_000  # of a larger file only the hash is kept


class Record(Struct):
    version: int
    files: dict[str, str] = field(default_factory=dict)
    trusted: dict[str, str] = field(default_factory=dict)  # the hash of each config file that may take effect


class Drift(Struct, frozen=True):
    path: str
    before: str | None
    after: str | None

    @property
    def change(self) -> str:
        return "new" if self.before is None else "removed" if self.after is None else "changed"

    def patch(self) -> str:
        import difflib

        before, after = (text.removesuffix("\n").split("\n") if text else [] for text in (self.before, self.after))
        lines = difflib.unified_diff(before, after, f"a/{self.path}", f"b/{self.path}", lineterm="")
        return "\n".join(lines) + "\n"


class Baseline:
    """With no project, it covers the user's own config and instructions."""

    def __init__(self, state: Path, project: Project | None) -> None:
        self._state = state
        self._project = project
        self._root = project.root if project else config_file().parent
        self.path = state / "trust" / f"{project.key if project else 'user'}.json"
        self._record = self._load()

    @property
    def exists(self) -> bool:
        return self.path.exists()

    def is_trusted(self, path: Path, text: str) -> bool:
        return self._record.trusted.get(self._name(path)) == _hash(text.encode())

    def was_ever_trusted(self, path: Path) -> bool:
        return self._name(path) in self._record.trusted

    def holds(self, name: str, path: Path) -> bool:
        """Whether the file at `path` is what was accepted under this name."""
        return self._record.files.get(name) in _forms(path)

    def current(self, config: Config, may_show: Callable[[Path], bool], everywhere: bool) -> dict[str, str]:
        """Looking `everywhere` also finds the files in folders that this run doesn't rely on."""
        paths: list[Path] = []
        if self._project:
            paths += [*policy_paths(self._project, config.trust.files), *scripts_run_outside(config, self._root)]
            if everywhere:
                paths += map(Path, filter(is_policy_entry, walk(self._root, skip=self._state)))
        else:
            paths += [self._root / name for name in (config_file().name, *USER_SHARED_FILES, *INSTRUCTION_FILES)]
            paths += profiles_folder().glob("[!.]*.[tT][oO][mM][lL]")
        paths = [path for path in paths if not str(path).endswith(UNWATCHED)]
        found = files_in([path for path in paths if os.path.lexists(path) and path != self._state], self._root)
        recorded = filter(os.path.lexists, (self._root / name for name in self._record.files))
        return {self._name(path): _describe(path, may_show) for path in dict.fromkeys([*recorded, *found])}

    def drift(self, current: dict[str, str]) -> list[Drift]:
        known = self._record.files
        pairs = (Drift(name, known.get(name), current.get(name)) for name in sorted({*known, *current}))
        return [pair for pair in pairs if pair.before != pair.after]

    def accept(self, current: dict[str, str]) -> None:
        self._record.files = current
        self._save()

    def accept_new(self, files: dict[str, str]) -> None:
        self.accept(files | self._record.files)

    def follow(self, before: dict[str, str], after: dict[str, str]) -> None:
        """Accepts a change that the user has approved, except in a file that had drifted before it."""
        drifted = {one.path for one in self.drift(before)}
        kept = {name: text for name, text in self._record.files.items() if name in drifted}
        self.accept(kept | {name: text for name, text in after.items() if name not in drifted})

    @contextlib.contextmanager
    def following(self, path: Path) -> Iterator[None]:
        """Around the user's own edit of one file: accepts it, unless that file had drifted before."""
        before, name = _forms(path), self._name(path)
        yield
        recorded = self._record.files.get(name)
        after = _forms(path)[before.index(recorded)] if self.exists and recorded in before else None
        if after not in (None, recorded):
            self.accept(self._record.files | {name: after or ""})

    def trust(self, configs: Iterable[tuple[Path, str]]) -> None:
        self._record.trusted |= {self._name(path): _hash(text.encode()) for path, text in configs}
        self._save()

    def revoke(self) -> None:
        self._record.trusted = {}
        self._save()

    def copy_to(self, other: Project) -> None:
        write_atomically(Baseline(self._state, other).path, msgspec.json.encode(self._record))

    def _name(self, path: Path) -> str:
        return name_in(self._root, path)

    def _load(self) -> Record:
        try:
            return decode_stored(self.path.read_bytes(), Record, self.path, TRUST_VERSION)
        except FileNotFoundError:
            return Record(TRUST_VERSION)
        except ValueError:
            raise UsageError("bad_trust", f"{self.path} is damaged. Delete it, and run hames trust.") from None

    def _save(self) -> None:
        private_folder(self.path.parent)
        write_atomically(self.path, msgspec.json.encode(self._record), mode=0o600)


def fingerprint(path: Path) -> str:
    return _describe(path, lambda _: False)


def _forms(path: Path) -> list[str | None]:
    """The record holds its text or its hash, as the last run was allowed to show it."""
    return [_describe(path, lambda _: True), fingerprint(path)] if os.path.lexists(path) else [None, None]


def _describe(path: Path, may_show: Callable[[Path], bool]) -> str:
    """The text, where it may be shown in a diff. Otherwise something that changes when the file does."""
    link = f"(a link to {clean(os.readlink(path))})\n" if path.is_symlink() else ""
    if not path.is_file():
        return link or "(not a regular file)\n"
    try:
        with path.open("rb") as file:
            if path.stat().st_size <= MAX_KEPT_BYTES and may_show(path.resolve()):
                return link + file.read().decode("utf-8", "backslashreplace")
            return f"{link}(not shown; SHA-256 {hashlib.file_digest(file, 'sha256').hexdigest()})\n"
    except OSError as error:
        return f"{link}(can't be read: {error.strerror})\n"


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
