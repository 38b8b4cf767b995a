import os
from collections.abc import Iterable, Iterator
from typing import Annotated, BinaryIO

from msgspec import Meta

from hames.core.files import real_opener
from hames.core.text import clean, count
from hames.tools.base import Arguments, Context, Output, Tool, ToolError, file_errors, require_regular_file, spec
from hames.tools.images import MAX_IMAGE_BYTES, as_image, image_type

DEFAULT_LINES = 2000
MAX_LINE_BYTES = 2000


class ReadArguments(Arguments, frozen=True):
    path: str
    offset: Annotated[int, Meta(ge=0)] | None = None
    limit: Annotated[int, Meta(gt=0)] | None = None


def read(arguments: ReadArguments, context: Context) -> Output:
    path, name = context.resolve(arguments.path), arguments.path
    with file_errors(name):
        if path.is_dir():
            entries = sorted(clean(one.name) + ("/\n" if os.path.isdir(one) else "\n") for one in os.scandir(path))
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
