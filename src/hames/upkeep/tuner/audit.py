"""The tuner's audit log: one line for each change, written before the change is made."""

import os
from codecs import BOM_UTF8
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from hames.core.errors import HamesError
from hames.core.files import private_folder, private_opener
from hames.core.stored import decode_stored

AUDIT_VERSION = 1

Key = tuple[str, str, str]  # such as ("seats", "flash", "context")
Value = bool | int | str | None


class Entry(Struct, frozen=True, kw_only=True):
    version: int = AUDIT_VERSION
    time: Annotated[datetime, Meta(tz=True)]
    action: Literal["tune", "revert", "drop"]
    key: Annotated[str, Meta(pattern=r"(?s)^(seats\..*\.(context|effort)|mcp\..*\.enabled)$")]
    old: Value
    new: Value
    reason: str
    model: str | None = None  # the seat's, as the ledger names it
    was_tuned: Value = None  # what the tuner's file held before, which a revert puts back
    backup: str | None = None


def split_key(key: str) -> Key:
    """The name in the middle may have dots of its own."""
    table, _, rest = key.partition(".")
    name, _, setting = rest.rpartition(".")
    return table, name, setting


class Audit:
    def __init__(self, state: Path) -> None:
        """Refuses a damaged log, since the tuner's bounds rest on it."""
        self.path = state / "tuner" / "audit.jsonl"
        try:
            self._whole = _without_torn_end(self.path.read_bytes())
        except FileNotFoundError:
            self._whole = b""
        lines = enumerate(self._whole.removeprefix(BOM_UTF8).splitlines(), 1)
        self.entries = [self._parsed(line, number) for number, line in lines if line.strip()]

    def append(self, entry: Entry) -> None:
        """For whoever has held the lock since this was read."""
        line = msgspec.json.encode(entry) + b"\n"
        if self._whole and not self._whole.endswith(b"\n"):
            line = b"\n" + line
        private_folder(self.path.parent)
        with open(self.path, "ab", opener=private_opener) as file:
            file.truncate(len(self._whole))
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self._whole += line
        self.entries.append(entry)

    def _parsed(self, line: bytes, number: int) -> Entry:
        try:
            return decode_stored(line, Entry, self.path, AUDIT_VERSION)
        except ValueError as error:
            problem = f"Line {number} of {self.path} is damaged: {error}."
            raise HamesError("bad_audit", f"{problem} Mend that line, or remove it.") from None


def _without_torn_end(data: bytes) -> bytes:
    """A line that a kill cut short was followed by no change."""
    start = data.rfind(b"\n") + 1
    try:
        msgspec.json.decode(data[start:].removeprefix(BOM_UTF8))
    except (msgspec.DecodeError, ValueError, RecursionError):
        return data[:start]
    return data
