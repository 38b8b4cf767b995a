"""A session's log file: append-only JSON lines, with one writer."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from hames.core.errors import HamesError, refuse_newer
from hames.core.events import Event
from hames.core.files import private_folder, try_lock
from hames.core.stored import Versioned

LOG_VERSION = 1
ONLOOKER_SECONDS = 0.2


class Line(msgspec.Struct, frozen=True):
    time: Annotated[float, msgspec.Meta(ge=0, le=10**11)]  # so that every reader can make a date of it
    event: Event


class _FirstLine(msgspec.Struct):
    """The part of a log that every format version keeps."""

    event: Versioned


class Log:
    def __init__(self, path: Path) -> None:
        self.path = path
        private_folder(path.parent)
        self._descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        if not try_lock(self._descriptor) and not self._outwait_onlooker():
            self.close()
            raise HamesError("session_busy", f"Session {path.stem} is open in another hames. Wait for it, or end it.")

    def _outwait_onlooker(self) -> bool:
        """Whoever looks whether it is open holds it for a moment."""
        time.sleep(ONLOOKER_SECONDS)
        return try_lock(self._descriptor)

    def append(self, event: Event) -> None:
        """Unbuffered, so the event is with the operating system before whatever follows it happens."""
        size = os.fstat(self._descriptor).st_size
        data = msgspec.json.encode(Line(round(time.time(), 4), event)) + b"\n"
        if size > 0 and os.pread(self._descriptor, 1, size - 1) != b"\n":  # the last line was torn
            data = b"\n" + data
        while data:
            data = data[os.write(self._descriptor, data) :]

    def close(self) -> None:
        os.close(self._descriptor)


def read_events(path: Path) -> Iterator[Event | None]:
    """Each line's event, or None for a line that is damaged."""
    return (line.event if line else None for line in read_lines(path))


def read_lines(path: Path) -> Iterator[Line | None]:
    decoder = msgspec.json.Decoder(Line)
    with path.open("rb") as file:
        _check_version(path, file.readline())
        file.seek(0)
        for line in file:
            # A crash can leave a run of NULs where records were, with a whole record right behind it.
            lost, nul, record = line.rpartition(b"\0")
            if nul:
                yield from (_decode(decoder, part) for part in lost.split(b"\0") if part)
                yield None
            if record.strip():
                yield _decode(decoder, record)


def _decode(decoder: msgspec.json.Decoder[Line], record: bytes) -> Line | None:
    try:
        return decoder.decode(record)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None


def _check_version(path: Path, first_line: bytes) -> None:
    try:
        version = msgspec.json.decode(first_line, type=_FirstLine).event.version
    except (ValueError, msgspec.DecodeError, RecursionError):
        return  # reported as damage with the rest
    refuse_newer(f"The session log {path}", version, LOG_VERSION)
