import re
from collections.abc import Iterable, Iterator

from hames.models.errors import ProviderError

MAX_LINE_BYTES = 32 * 2**20
LINE_END = re.compile(rb"\r\n|\n|\r(?!\Z)")  # a last CR may be half of a CRLF


def event_data(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The data of each server-sent event. Lines are split as bytes, because JSON text may hold U+2028."""
    data: list[bytes] = []
    for line in _lines(chunks):
        if line.startswith(b"data:"):
            data.append(line[5:].removeprefix(b" "))
        elif not line and data:
            yield b"\n".join(data)
            data = []
    if data:
        yield b"\n".join(data)


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        *lines, rest = LINE_END.split(rest + chunk)
        yield from lines
        if len(rest) > MAX_LINE_BYTES:
            raise ProviderError("invalid", f"the server sent a line of over {MAX_LINE_BYTES // 2**20} MiB")
    yield rest.removesuffix(b"\r")
