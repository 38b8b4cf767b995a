"""A command's output: the head and tail in memory, and all of it in a file once it is too long to send."""

import contextlib
import os
from pathlib import Path

from hames.core.files import private_folder
from hames.core.secrets import Secrets
from hames.core.text import decode, without_escapes

MAX_FILE_BYTES = 32 * 2**20


class Capture:
    def __init__(self, folder: Path, limit: int, secrets: Secrets) -> None:
        self.path = folder / f"output-{os.urandom(4).hex()}.txt"
        self.size = 0
        self._limit = limit
        self._secrets = secrets
        self._head = self._tail = b""
        self._on_disk = False

    def add(self, data: bytes) -> None:
        data = self._secrets.redact_bytes(data)  # before the cut, which could split a secret
        if self.size + len(data) > self._limit:
            self.keep_on_disk()
        if self._on_disk and self.size < MAX_FILE_BYTES:
            self._append(data)
        self._head += data[: self._limit - len(self._head)]
        self._tail = (self._tail + data)[-self._limit :]
        self.size += len(data)

    def keep_on_disk(self) -> None:
        if not self._on_disk:
            self._on_disk = True
            self._append(self._head)

    def text(self) -> str:
        if self.size <= self._limit:
            return without_escapes(decode(self._head))
        head, tail = self._head[: self._limit // 3], self._tail[self._limit // 3 :]
        kept = "all of it is" if self.size <= MAX_FILE_BYTES else f"the first {MAX_FILE_BYTES // 2**20} MiB are"
        gap = f"\n[… {self.size - len(head) - len(tail):,} bytes cut; {kept} in {self.path} …]\n"
        return without_escapes(decode(head + os.fsencode(gap) + tail))

    def last_line(self) -> str:
        return decode(self._tail[-400:]).rstrip().replace("\r", "\n").rpartition("\n")[2]

    def _append(self, data: bytes) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the copy, not the command
            private_folder(self.path.parent)
            with self.path.open("ab") as file:
                file.write(data)
