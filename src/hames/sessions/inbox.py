"""Messages that wait for a session: one file each, beside its log, where no sandbox can reach them."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from hames.core.errors import UsageError
from hames.core.files import private_folder, write_atomically
from hames.core.stored import decode_stored
from hames.core.text import clean, one_line

INBOX_VERSION = 1
MAX_CHARACTERS = 16_000
MAX_LETTER_BYTES = 100_000  # JSON takes up to six bytes for a character
MAX_WAITING = 100


class Letter(Struct, frozen=True):
    version: int
    sender: str
    text: str


def send(log: Path, sender: str, text: str) -> None:
    if not text.strip() or len(text) > MAX_CHARACTERS:
        raise UsageError("bad_message", f"A message holds 1 to {MAX_CHARACTERS:,} characters. Name a file for more.")
    if len(waiting(log)) >= MAX_WAITING:
        raise UsageError("inbox_full", f"{MAX_WAITING} messages already wait for session {log.stem}. Resume it first.")
    letter = Letter(INBOX_VERSION, one_line(clean(sender), 80), clean(text).strip())
    path = private_folder(log.with_suffix(".inbox")) / f"{time.time_ns():020}-{os.urandom(4).hex()}.json"
    write_atomically(path, msgspec.json.encode(letter), mode=0o600)


def waiting(log: Path) -> list[Path]:
    folder = log.with_suffix(".inbox")
    return sorted(folder.glob("*.json")) if folder.is_dir() else []


def collect(log: Path) -> Iterator[Letter | Path]:
    """Each is removed only once the caller has dealt with it. A bad one is set aside, and its path comes."""
    for path in waiting(log):
        if path.stat().st_size > MAX_LETTER_BYTES:
            yield path.rename(path.with_suffix(".too-large"))
            continue
        try:
            letter = decode_stored(path.read_bytes(), Letter, path, INBOX_VERSION)
        except (ValueError, UsageError):
            yield path.rename(path.with_suffix(".unreadable"))
        else:
            yield letter
            path.unlink()
