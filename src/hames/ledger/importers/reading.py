"""Reads what is new in agents' logs, in batches that can each be stored alone."""

import os
import sqlite3
import stat
import time
from collections.abc import Callable, Iterator
from operator import le
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import astuple, replace

from hames.core.usage import Usage
from hames.ledger.importers import importer_of
from hames.ledger.importers.entries import Call, Entry, Signal
from hames.ledger.importers.log import Cursor, Log
from hames.ledger.store import Ledger

BATCH_ENTRIES = 2000
BATCH_BYTES = 32 * 2**20
EARLIEST = 1577836800  # 2020: before any of these agents
FORMAT_ERRORS = (ValueError, TypeError, LookupError, ArithmeticError, RecursionError)


class File(Struct, array_like=True):
    """A log as it was found, and as far as it has been read."""

    path: bytes
    stamp: str
    size: int
    modified: float
    cursor: Cursor = field(default_factory=Cursor)
    failure: str | None = None  # it will be tried again

    @property
    def troubled(self) -> bool:
        return bool(self.cursor.problems or self.cursor.torn)

    @property
    def unread(self) -> int:
        return self.size - self.cursor.offset if self.size > self.cursor.offset else self.size


Work = dict[str, list[File]]  # by agent


class Batch(Struct):
    """A file comes after all its entries, so an import that is cut short reads it again and finds the same keys."""

    agent: str
    calls: dict[str, Call] = field(default_factory=dict)
    signals: list[Signal] = field(default_factory=list)
    files: list[File] = field(default_factory=list)
    notes: dict[str, bytes] = field(default_factory=dict)

    def add(self, entry: Entry) -> None:
        if isinstance(entry, Signal):
            self.signals.append(entry)
        elif (first := self.calls.setdefault(entry.key, entry)) is not entry:
            _merge(first, entry)

    @property
    def is_full(self) -> bool:
        return len(self.calls) + len(self.signals) + len(self.files) >= BATCH_ENTRIES


def find(agent: str) -> Iterator[File]:
    for path in importer_of(agent).logs():
        try:
            info = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:  # opening it will say why
            yield File(os.fsencode(path), "", 0, 0)
            continue
        if stat.S_ISREG(info.st_mode) or stat.S_ISDIR(info.st_mode):
            stamp = f"{info.st_ino} {info.st_size} {info.st_mtime_ns} {_stamp_of_wal(path)}"
            yield File(os.fsencode(path), stamp, info.st_size, info.st_mtime)


def unread(work: Work) -> int:
    return sum(file.unread for files in work.values() for file in files)


def batches(work: Work, ledger: Ledger) -> Iterator[Batch]:
    """The ledger is only read."""
    for agent, files in work.items():
        yield from _batches_of(agent, files, ledger)


def _batches_of(agent: str, files: list[File], ledger: Ledger) -> Iterator[Batch]:
    importer, batch, size = importer_of(agent), Batch(agent), 0
    latest, notes = time.time() + 2 * 86400, dict[str, bytes]()

    def stored(name: str) -> bytes | None:
        rows = ledger.execute("SELECT value FROM notes WHERE agent = ? AND name = ?", [agent, name])
        return rows[0][0] if rows else None

    def recall(name: str) -> bytes | None:
        return notes.get(name) or stored(name)

    for file in _in_order(files, getattr(importer, "order", os.path.getmtime)):
        try:
            log = Log(_path(file), replace(file.cursor, problems=dict(file.cursor.problems)), recall)
            for entry in importer.read(log):
                if not EARLIEST < entry.time < latest:
                    log.warn("a record has an impossible time, so it is not counted")
                    continue
                if bytes in map(type, astuple(entry)):  # a database's column can hold any type
                    log.warn("a record has bytes for a name, so it is not counted")
                    continue
                batch.add(entry)
                if file.size > BATCH_BYTES and batch.is_full:  # a smaller one is stored whole, with its notes
                    yield batch
                    batch = Batch(agent)
        except FileNotFoundError:  # the agent has just moved or deleted it
            continue
        except (OSError, sqlite3.Error) as error:
            done = replace(file, failure=getattr(error, "strerror", None) or str(error))
        except FORMAT_ERRORS as error:  # it must not cost the other logs
            done = replace(file, failure=f"an unknown format, which raised {type(error).__name__}")
        else:
            done = replace(file, cursor=log.finish())
            batch.notes |= log.notes
            notes |= log.notes
        batch.files.append(done)
        if (size := size + file.size) >= BATCH_BYTES or batch.is_full:
            yield batch
            batch, size = Batch(agent), 0
            notes = {name: note for name, note in notes.items() if note != stored(name)}  # still on their way
    yield batch


def _in_order(files: list[File], order: Callable[[Path], float | tuple[float, ...]]) -> list[File]:
    def key(file: File) -> tuple[object, ...]:
        try:
            return 0, order(_path(file)), file.path
        except OSError:
            return 1, file.path

    return sorted(files, key=key)


def _path(file: File) -> Path:
    return Path(os.fsdecode(file.path))


def _stamp_of_wal(path: Path) -> str:
    """SQLite's recent writes are there, while the database's own file stands still."""
    if not path.name.endswith((".db", ".sqlite")):
        return ""
    try:
        info = os.stat(f"{path}-wal")
    except OSError:
        return ""
    return f"{info.st_size} {info.st_mtime_ns}"


def _merge(first: Call, later: Call) -> None:
    old, new = first.usage, later.usage
    if old and new and not all(map(le, astuple(old), astuple(new))):
        new = Usage(*map(max, astuple(old), astuple(new)))
    first.usage = new or old
    if later.long_writes > first.long_writes:
        first.long_writes = later.long_writes
    if later.summed:
        first.summed = max(later.summed, first.summed or 0)
    first.model, first.tier = first.model or later.model, later.tier or first.tier
    first.provider = first.provider or later.provider
    first.subscription |= later.subscription
    first.billed_usd = later.billed_usd or first.billed_usd
    first.estimate_usd = later.estimate_usd or first.estimate_usd
