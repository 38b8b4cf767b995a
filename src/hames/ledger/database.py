"""Opens the ledger's file, and brings an older one up to date."""

import contextlib
import os
import sqlite3
from pathlib import Path

from hames.core.errors import HamesError, refuse_newer
from hames.core.files import locked, private_folder

LEDGER_VERSION = 3


def open_database(path: Path, read_only: bool) -> sqlite3.Connection:
    try:
        database = _open_to_read(path) if read_only else _open_to_write(path)
        refuse_newer(f"The ledger {path}", _version(database), LEDGER_VERSION)
    except sqlite3.Error as error:
        is_damaged = not isinstance(error, sqlite3.OperationalError)
        fix = "Move it aside." if is_damaged else "Check that its folder can be written, and that the disk has room."
        raise HamesError("ledger_unreadable", f"Can't open the ledger {path}: {error}. {fix}") from None
    return database


def _open_to_write(path: Path) -> sqlite3.Connection:
    private_folder(path.parent)
    # SQLite gives its side files the mode of the database. Opening an existing one here would drop its locks.
    if not path.exists():
        path.touch(0o600)
    database = _connect(str(path))
    database.execute("PRAGMA synchronous = NORMAL")
    if _version(database) < LEDGER_VERSION:
        with locked(path.with_suffix(".lock")):  # the switch to WAL does not wait for other writers
            _bring_up_to_date(database)
    return database


def _open_to_read(path: Path) -> sqlite3.Connection:
    # With no log beside it nobody has it open, and even a reader would leave side files unless it is "immutable".
    has_log = os.path.exists(f"{path}-wal")
    mode = "mode=ro&readonly_shm=1" if has_log else "immutable=1"
    database = _connect(f"{path.absolute().as_uri()}?{mode}" if path.exists() else ":memory:")
    try:
        _version(database)
    except sqlite3.OperationalError:
        database.close()
        if not has_log:
            raise
        database = _from_copied_files(path)
    if _version(database) < LEDGER_VERSION:
        database = _moved_to_memory(database)
        _bring_up_to_date(database)
    database.execute("PRAGMA query_only = ON")
    return database


def _from_copied_files(path: Path) -> sqlite3.Connection:
    """For a log without its index, as in a backup or while a writer closes. To read it, SQLite would make one."""
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        for name in (f"{path.name}-wal", path.name):
            with contextlib.suppress(FileNotFoundError):  # the last writer has just closed it
                shutil.copyfile(path.with_name(name), f"{folder}/{name}")
        return _moved_to_memory(_connect(f"{folder}/{path.name}"))


def _moved_to_memory(stored: sqlite3.Connection) -> sqlite3.Connection:
    copy = _connect(":memory:")
    with contextlib.closing(stored):
        stored.backup(copy)
    return copy


def _bring_up_to_date(database: sqlite3.Connection) -> None:
    if _version(database) == 0:
        database.execute("PRAGMA journal_mode = WAL")
    for version in range(_version(database) + 1, LEDGER_VERSION + 1):
        step = (Path(__file__).parent / "schema" / f"{version}.sql").read_text(encoding="utf-8")
        database.executescript(f"BEGIN IMMEDIATE; {step} PRAGMA user_version = {version}; COMMIT;")


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _connect(address: str) -> sqlite3.Connection:
    is_uri = address.startswith("file:")
    return sqlite3.connect(address, timeout=30, isolation_level=None, check_same_thread=False, uri=is_uri)
