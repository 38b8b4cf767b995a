import base64
import os
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, BinaryIO

from msgspec import Meta

from hames.core.errors import UsageError
from hames.core.events import Image
from hames.core.files import real_opener
from hames.core.text import clean, count
from hames.tools.base import Arguments, Context, Output, Tool, ToolError, file_errors, require_regular_file, spec

DEFAULT_LINES = 2000
MAX_LINE_BYTES = 2000
MAX_IMAGE_BYTES = 3_750_000  # 5 MB in base64, the lowest limit among the providers
IMAGE_TYPES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF.{4}WEBP",
}
IMAGE_ENDS = {"image/png": b"IEND", "image/jpeg": b"\xff\xd9"}


class ReadArguments(Arguments, frozen=True):
    path: str
    offset: Annotated[int, Meta(ge=0)] | None = None
    limit: Annotated[int, Meta(gt=0)] | None = None


def read(arguments: ReadArguments, context: Context) -> Output:
    path, name = context.resolve(arguments.path), arguments.path
    with file_errors(name):
        if path.is_dir():
            entries = sorted(clean(entry.name) + "/" * os.path.isdir(entry) + "\n" for entry in os.scandir(path))
            return _page(entries, arguments, context)
        size = require_regular_file(path, name)
        with open(path, "rb", opener=real_opener) as file:
            opening = file.read(8192)
            if image_type(opening):
                if not context.images:
                    raise ToolError(f"{name} is an image, and this seat does not take images.")
                return Output(f"{name} is attached.", image=as_image(opening + file.read(MAX_IMAGE_BYTES), name))
            if b"\0" in opening:
                raise ToolError(f"{name} is binary or UTF-16 ({size:,} bytes). Look at it with bash.")
            file.seek(3 if opening.startswith(b"\xef\xbb\xbf") else 0)
            return _page(_lines(file), arguments, context)


def _lines(file: BinaryIO) -> Iterator[str]:
    """As `edit` matches them: LF ends, and one replacement character for each byte that is not UTF-8."""
    while line := file.readline(MAX_LINE_BYTES):
        rest, skipped = line, 0
        while not rest.endswith(b"\n") and (rest := file.readline(2**20)):
            skipped += len(rest.rstrip(b"\r\n"))
        text = clean(line.decode("utf-8", "surrogateescape")).replace("\r\n", "\n")
        if skipped:
            yield f"{text}[… {skipped:,} more bytes on this line]\n"
        else:
            yield text if rest is line or not rest else text.removesuffix("\r") + "\n"


def _page(lines: Iterable[str], arguments: ReadArguments, context: Context) -> Output:
    first = arguments.offset or 1
    page: list[str] = []
    size = number = 0
    for number, line in enumerate(lines, 1):
        if number < first:
            context.deadline.enforce()
            continue
        size += len(line)
        if page and (len(page) == (arguments.limit or DEFAULT_LINES) or size > context.output_limit):
            return Output("".join(page) + f"[Lines {first}-{number - 1}. There is more: use offset={number}.]")
        page.append(line)
    if number and not page:
        raise ToolError(f"{arguments.path} has only {count(number, 'line')}.")
    text = "".join(page)
    return Output(text if text.strip() else "(empty, or only white space)")


def image_type(data: bytes) -> str | None:
    return next((kind for kind, magic in IMAGE_TYPES.items() if re.match(magic, data)), None)


def as_image(data: bytes, name: str) -> Image:
    if not (media_type := image_type(data)):
        raise ToolError(f"{name} is not a PNG, JPEG, GIF or WebP image.")
    if len(data) > MAX_IMAGE_BYTES:
        raise ToolError(f"{name} is too large: an image can be {MAX_IMAGE_BYTES:,} bytes. Make a smaller copy.")
    if IMAGE_ENDS.get(media_type, b"") not in data:  # a provider would refuse this and every later request
        raise ToolError(f"{name} is an image that is cut short.")
    return Image(media_type, base64.b64encode(data).decode())


def attached_image(data: bytes, name: str) -> Image:
    """One that the user gave, so a fault in it is theirs to hear of."""
    try:
        return as_image(data, name)
    except ToolError as error:
        raise UsageError("bad_image", str(error)) from None


READ = Tool(
    spec(
        "read",
        "Read a text file or image, or list a folder. offset is the first line, from 1; limit counts lines.",
        {"path": "string"},
        {"offset": "integer", "limit": "integer"},
    ),
    ReadArguments,
    read,
)
