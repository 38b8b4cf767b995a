"""One of an agent's files, opened where the last import left off. It is only ever read."""

import contextlib
import errno
import functools
import io
import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct, field

from hames.core.text import clean

T = TypeVar("T")

MAX_LINE_BYTES = 64 * 2**20
SEAM_BYTES = 1024
BLOCK_BYTES = 2**18
COMPRESSED = (".zst", ".zstd")
UNREADABLE = "a record can't be read, so whatever it held is not counted"

_decoder: Callable[[Any], msgspec.json.Decoder[Any]] = functools.cache(msgspec.json.Decoder)


class Cursor(Struct, omit_defaults=True):
    """How far a file has been read, and what its importer must know to go on from there."""

    offset: int = 0
    seam: int = 0  # a checksum of the first and the last bytes read, which a rewritten file fails
    state: bytes = b""
    problems: dict[str, int] = field(default_factory=dict)
    torn: bool = False  # the last line is unfinished


class Log:
    def __init__(self, path: Path, cursor: Cursor, recall: Callable[[str], bytes | None]) -> None:
        self.path = path
        self.name = clean(path.stem)
        self.notes: dict[str, bytes] = {}
        self._recall = recall
        self._state: Struct | None = None
        if cursor.offset and (path.suffix in COMPRESSED or self._seam(cursor.offset) != cursor.seam):
            cursor = Cursor()
        self._cursor = cursor

    @classmethod
    def from_start(cls, path: Path) -> "Log":
        """For a look ahead: it recalls nothing, and nothing of it is stored."""
        return cls(path, Cursor(), lambda name: None)

    def state(self, kind: Callable[[], T]) -> T:
        """A struct to change at will. It comes back with the file's next rows, or new if the file was rewritten."""
        saved = self._cursor.state
        state = msgspec.msgpack.decode(saved, type=kind) if saved else kind()
        assert isinstance(state, Struct)
        self._state = state
        return state  # type: ignore[return-value]

    def remember(self, name: str, value: object) -> None:
        """For any later log of this agent, even once this file is gone."""
        self.notes[name] = msgspec.msgpack.encode(value)

    def recall(self, name: str, kind: type[T]) -> T | None:
        saved = self.notes.get(name) or self._recall(name)
        return msgspec.msgpack.decode(saved, type=kind) if saved else None

    def warn(self, problem: str) -> None:
        """Shown with every report. It must not quote the file's content."""
        self._cursor.problems[problem] = self._cursor.problems.get(problem, 0) + 1

    def rows(self, kind: type[T]) -> Iterator[T]:
        """The new lines of a JSONL file. A compressed one is read again from its start."""
        return chain.from_iterable(self._blocks(kind))

    def _blocks(self, kind: type[T]) -> Iterator[list[T]]:
        cursor = self._cursor
        cursor.torn = False
        with self._open() as file:
            read = file.read1 if self.path.suffix in COMPRESSED else file.read
            while not cursor.torn and (block := read(BLOCK_BYTES)):
                end = block.rfind(b"\n") + 1
                if end and file.seekable():  # cheaper than adding the rest of its last line
                    file.seek(end - len(block), os.SEEK_CUR)
                elif end < len(block):
                    rest = file.readline(MAX_LINE_BYTES)
                    if len(rest) == MAX_LINE_BYTES:
                        cursor.offset += len(block) - end
                        self._skip_long_line(file, rest)
                    else:
                        block += rest
                        end = len(block)
                cursor.offset += end
                try:
                    rows = _decoder(kind).decode_lines(memoryview(block)[:end])
                except (ValueError, RecursionError):
                    rows = list(self._one_by_one(block[:end], kind))
                yield rows
        if self.path.suffix not in COMPRESSED:
            cursor.seam = self._seam(cursor.offset)

    def _one_by_one(self, block: bytes, kind: type[T]) -> Iterator[T]:
        for line in io.BytesIO(block):
            if (row := _parse(line, kind)) is not None:
                yield row
            elif line.isspace():
                continue
            elif line.endswith(b"\n"):
                self.warn(UNREADABLE)
            else:
                self._cursor.torn = True
                self._cursor.offset -= len(line)

    def decode(self, text: bytes | str | Raw, kind: type[T]) -> T | None:
        """One JSON document, such as a database's cell. None, with a warning, if it is unreadable."""
        if (row := _parse(text, kind)) is None:
            self.warn(UNREADABLE)
        return row

    @contextlib.contextmanager
    def database(self) -> Iterator[sqlite3.Connection]:
        """One consistent view. With no agent at work, even a read-only connection would leave side files behind."""
        in_use = any(os.path.exists(f"{self.path}-{side}") for side in ("wal", "journal"))
        address = f"{self.path.as_uri()}?{'mode=ro' if in_use else 'immutable=1'}"
        with contextlib.closing(sqlite3.connect(address, uri=True, timeout=10, isolation_level=None)) as database:
            database.row_factory = sqlite3.Row
            database.execute("BEGIN")
            yield database

    def finish(self) -> Cursor:
        if self._state is not None:
            self._cursor.state = msgspec.msgpack.encode(self._state)
        return self._cursor

    @contextlib.contextmanager
    def _open(self) -> Iterator[io.BufferedReader]:
        with open(self.path, "rb") as file:
            if self.path.suffix not in COMPRESSED:
                file.seek(self._cursor.offset)
                yield file
                return
            import zstandard

            try:
                frames = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
                yield io.BufferedReader(FrameByFrame(frames))
            except zstandard.ZstdError:
                self.warn("its compression is damaged, so the rest of it is not counted")

    def _skip_long_line(self, file: io.BufferedReader, piece: bytes) -> None:
        self.warn(f"a line is over {MAX_LINE_BYTES >> 20} MiB, so whatever it held is not counted")
        self._cursor.offset += len(piece)
        while not piece.endswith(b"\n") and (piece := file.readline(BLOCK_BYTES)):
            self._cursor.offset += len(piece)

    def _seam(self, offset: int) -> int:
        size = min(offset, SEAM_BYTES)
        with open(self.path, "rb", buffering=0) as file:
            return zlib.crc32(file.read(size) + os.pread(file.fileno(), size, offset - size))


class FrameByFrame(io.RawIOBase):
    """Hands over what has been decompressed at once, or a damaged frame would take the ones before it along."""

    def __init__(self, frames: Any) -> None:
        self._frames = frames

    def readinto(self, buffer: Any) -> int:
        return int(self._frames.readinto1(buffer))

    def readable(self) -> bool:
        return True


class TooLargeError(OSError):
    """The log that needs this file is reported, and tried again at each import."""


def read_whole(path: Path) -> bytes:
    """A JSON file, which is held to the limit of a line. A pipe or a device reads as empty."""
    if (size := path.stat().st_size) > MAX_LINE_BYTES:
        raise TooLargeError(errno.EFBIG, f"{clean(path.name)} is over {MAX_LINE_BYTES >> 20} MiB")
    return path.read_bytes() if size else b""


def side_file(path: Path, kind: type[T]) -> T | None:
    """A JSON file that holds no usage. None if it is missing or damaged."""
    try:
        return _parse(read_whole(path), kind)
    except TooLargeError:
        raise
    except OSError:
        return None


def _parse(text: bytes | str | Raw, kind: type[T]) -> T | None:
    decoder: msgspec.json.Decoder[T] = _decoder(kind)
    try:
        try:
            return decoder.decode(text)
        except ValueError:  # JavaScript writes half an emoji where it cuts a string short, and msgspec refuses that
            return decoder.decode(
                clean(json.dumps(json.loads(bytes(text) if isinstance(text, Raw) else text), ensure_ascii=False))
            )
    except (ValueError, TypeError, RecursionError):
        return None
