"""Reads a command's output for what the sandbox kept from it. Output is only a clue: each find is checked."""

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

from hames.core.text import decode
from hames.guard.boundary import Boundary, Denial

WRITE_ERROR = r"(?i)read-only file system|EROFS|resource busy|EBUSY"
FILE_ERROR = rf"{WRITE_ERROR}|permission denied|not permitted|no such file|not found|EACCES|ENOENT|can only add"
CONNECTION_ERROR = r"(?i)refused|(failed to|couldn't|could not|can't|unable to) connect|permission denied"
PROXY_ERROR = r"(?i)\b403\b|proxy|tunnel|has not been granted"
NO_NETWORK = r"(?i)network is unreachable|name resolution|could not resolve host|EAI_AGAIN|ENETUNREACH"
PATH = r"""['"‘`]([^'"‘’`\n]+)['"’`]|([^\s:'"‘’`()]*[/.][^\s:'"‘’`(),]+)"""  # noqa: RUF001
LISTENING = "0A"
MAX_LINES = 20
MAX_FINDS = 3


def refused_paths(
    command: str, output: str, failed: bool, folder: Path, boundary: Boundary, locate: Callable[[Path], Path]
) -> list[tuple[Path, bool, Denial]]:
    """Each path, whether it was to be written, and why it can't be."""
    if not re.search(FILE_ERROR, output):
        return []
    finds: dict[str, tuple[Path, bool, Denial]] = {}
    for line in [line[:500] for line in output.splitlines() if re.search(FILE_ERROR, line)][-MAX_LINES:]:
        matters = failed or "resource busy" in line  # git only warns when it can't replace a sealed file
        for name in ("".join(parts) for parts in re.findall(PATH, _without_speaker(line))):
            if "\0" in name or not (matters or os.path.basename(name) in command):
                continue
            path = locate(Path(os.path.realpath(folder / os.path.expanduser(name))))
            writing = bool(re.search(WRITE_ERROR, line) or re.search(r">\s*\S*" + re.escape(path.name), command))
            writing = writing or "cannot create" in line or "cannot touch" in line
            denial = boundary.denial(path, writing)
            is_there = os.path.exists(path) or (writing and os.path.isdir(path.parent))
            if denial and is_there and path.parts[1:2] not in ((), ("proc",), ("dev",)):
                finds.setdefault(denial.allow_with or denial.reason, (path, writing, denial))
    return list(finds.values())[:MAX_FINDS]


def refused_ports(command: str, output: str, granted: Collection[int]) -> list[int]:
    """The ports that the command names, and on which something outside is listening."""
    if not re.search(CONNECTION_ERROR, output):
        return []
    lines = [command, *(line for line in output.splitlines() if re.search(CONNECTION_ERROR, line))]
    named = {int(number) for number in re.findall(r"\b\d{2,5}\b", " ".join(lines))}
    return sorted((named & _listening()).difference(granted))[:MAX_FINDS]


def _without_speaker(line: str) -> str:
    """A program puts its own path before its complaint."""
    speaker, _, rest = line.partition(": ")
    return rest if ": " in rest and os.path.isfile(speaker) and os.access(speaker, os.X_OK) else line


def _listening() -> set[int]:
    tables = (Path("/proc/net", name) for name in ("tcp", "tcp6"))
    return listening_ports("".join(decode(table.read_bytes()) for table in tables if table.exists()))


def listening_ports(tables: str) -> set[int]:
    """From the text of /proc/net/tcp."""
    rows = map(str.split, tables.splitlines())
    return {int(row[1].rpartition(":")[2], 16) for row in rows if row[3:4] == [LISTENING]}
