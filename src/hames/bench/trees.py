"""A folder's files as a value, which can be stored, compared and sent to another machine."""

import base64
import contextlib
import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from hames.core.errors import UsageError
from hames.core.files import read_real, real_folder
from hames.core.globs import matching
from hames.core.project import MEMORY, TASKS
from hames.core.text import clean
from hames.core.walk import NOT_ENTERED
from hames.workspace.tree import CACHE_FILES

MAX_FILES = 20_000
MAX_BYTES = 100 * 2**20
MAX_CHANGED_BYTES = 4 * 2**20
HARNESS_STATE = (TASKS, MEMORY, ".hames")  # a guest's own is in the project only while it runs

FileKind = Literal["file", "program", "link"]


class File(Struct, frozen=True, omit_defaults=True):
    content: str
    kind: FileKind = "file"
    base64: bool = False

    @classmethod
    def of(cls, data: bytes, kind: FileKind = "file") -> "File":
        try:
            return cls(data.decode(), kind)
        except UnicodeDecodeError:
            return cls(base64.b64encode(data).decode(), kind, base64=True)

    @property
    def data(self) -> bytes:
        return base64.b64decode(self.content) if self.base64 else self.content.encode()


Tree = dict[str, File]
Changes = dict[str, File | None]  # None: deleted


def read_tree(top: Path) -> Tree:
    """Empty if there is no such folder."""
    found = _listing(top)
    if len(found) > MAX_FILES or sum(info.st_size for info in found.values()) > MAX_BYTES:
        raise UsageError("too_large", f"{top} is over the limit of {MAX_FILES:,} files or {MAX_BYTES >> 20} MiB.")
    return {clean(path): _read(top / path, info) for path, info in found.items()}


def changes_in(top: Path, fixture: Tree) -> Changes:
    """What a worker left, which may be anything. The fixture's own files come first, so junk can't crowd them out."""
    found, room = _listing(top), MAX_CHANGED_BYTES
    for path in fixture.keys() - found.keys() if len(found) > MAX_FILES else ():
        found |= _stats(top, [path])
    changes: Changes = dict.fromkeys(sorted(fixture.keys() - map(clean, found)))
    for path, info in sorted(found.items(), key=lambda item: (item[0] not in fixture, item[1].st_size)):
        before = fixture.get(name := clean(path))
        fits = info.st_size <= room + (len(before.data) if before else 0)
        try:
            file = _read(top / path, info) if fits else File(f"[{info.st_size} bytes, too many to keep]")
        except OSError as error:
            file = File(f"[unreadable: {error.strerror}]")
        if file != before:
            changes[name], room = file, max(0, room - len(file.content))
    return changes


def changed(tree: Tree, changes: Changes | Tree) -> Tree:
    """A new file also replaces whatever stands in its way: a folder of its name, or a file where its folder goes."""
    added = {path for path, file in changes.items() if file}
    in_the_way = {folder for path in added for folder in _folders(path)}
    kept = {path: file for path, file in tree.items() if path not in in_the_way and added.isdisjoint(_folders(path))}
    return {path: file for path, file in {**kept, **changes}.items() if file}


def differences(before: Tree, after: Tree) -> list[str]:
    return sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))


def write_tree(top: Path, tree: Tree) -> None:
    """Into a new folder. No link is followed, since a tree may come from a model."""
    top.mkdir(parents=True)
    top = top.resolve()
    for path, file in tree.items():
        if {"", ".", "..", ".git"}.intersection(path.split("/")):
            raise UsageError("bad_results", f"'{path}' is not a path inside a project.")
        with real_folder((top / path).parent, create=True) as folder:
            name = os.path.basename(path)
            if file.kind == "link":
                os.symlink(file.data, name, dir_fd=folder)
                continue
            mode = 0o755 if file.kind == "program" else 0o644
            with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder), "wb") as target:
                target.write(file.data)


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:16]


def _folders(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _listing(top: Path) -> dict[str, os.stat_result]:
    """It stops just past the limit."""
    found: dict[str, os.stat_result] = {}
    for folder, folders, files in os.walk(top):
        inside = os.path.relpath(folder, top)
        paths = {name: os.path.normpath(f"{inside}/{name}") for name in sorted(folders + files)}
        paths = {name: path for name, path in paths.items() if name not in NOT_ENTERED and path not in HARNESS_STATE}
        folders[:] = [name for name in paths if name in folders]
        found |= _stats(top, paths.values())
        if len(found) > MAX_FILES:
            break
    caches = set(matching(CACHE_FILES, found))
    return {path: info for path, info in found.items() if path not in caches}


def _stats(top: Path, paths: Iterable[str]) -> dict[str, os.stat_result]:
    """Of files and links. What can't be reached counts as gone."""
    found = {}
    for path in paths:
        with contextlib.suppress(OSError):
            if stat.S_ISREG((info := os.lstat(top / path)).st_mode) or stat.S_ISLNK(info.st_mode):
                found[path] = info
    return found


def _read(path: Path, info: os.stat_result) -> File:
    if stat.S_ISLNK(info.st_mode):
        return File.of(os.readlink(os.fsencode(path)), "link")
    return File.of(read_real(path), "program" if info.st_mode & stat.S_IXUSR else "file")
