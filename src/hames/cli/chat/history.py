"""What the user has typed in this project: one JSON string a line."""

import contextlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path

from prompt_toolkit.history import History

from hames.core.files import locked, private_folder, write_atomically

MOST_ENTRIES = 1000
MOST_BYTES = 1_000_000
LONGEST_ENTRY = 50_000


class ProjectHistory(History):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._unsaved: list[str] = []

    def load_history_strings(self) -> Iterable[str]:
        return reversed(self._read())

    def store_string(self, string: str) -> None:
        """Saved once it has been acted on, since by then more of the secrets are known."""
        if len(string) <= LONGEST_ENTRY:
            self._unsaved.append(string)

    def save(self, redact: Callable[[str], str]) -> None:
        if not (new := [self._unsaved.pop(0) for _ in range(len(self._unsaved))]):
            return
        with contextlib.suppress(OSError):  # a full disk must not end the chat
            private_folder(self._path.parent)
            with locked(self._path.with_suffix(".lock")):
                lines = [f"{json.dumps(redact(entry))}\n" for entry in [*self._read(), *new][-MOST_ENTRIES:]]
                size = sum(map(len, lines))
                while size > MOST_BYTES:
                    size -= len(lines.pop(0))
                write_atomically(self._path, "".join(lines).encode(), mode=0o600)

    def _read(self) -> list[str]:
        entries: list[str] = []
        with contextlib.suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                if line.startswith(b'"'):  # a string can't be nested
                    with contextlib.suppress(ValueError):  # a damaged line costs only itself
                        entries.append(json.loads(line))
        return entries
