"""CSV and its kin as items."""

import re
from collections.abc import Iterator
from itertools import chain

from hames.core.text import count
from hames.judgments.inputs.columns import Columns
from hames.judgments.inputs.header import NO_SEPARATOR, SAMPLE_ROWS, SEPARATORS, Header, find_header, is_blank
from hames.judgments.inputs.lines import Line
from hames.judgments.inputs.records import Records
from hames.judgments.inputs.source import MAX_ITEM_BYTES, BadRowError, Source
from hames.judgments.items import BadItem, Item

_EXCEL_HINT = re.compile(r'"?sep=([^\w"\n\x1f ])"?[,;\t ]*\n?', re.IGNORECASE)
_UNDERLINE = re.compile(r"(:?-+:?)?")


def table_items(lines: Iterator[Line], source: Source) -> Iterator[Item | BadItem]:
    sample = _sample(lines)
    separators = SEPARATORS
    if sample and (hint := _EXCEL_HINT.fullmatch(sample[0][1])):
        separators, sample = hint[1], sample[1:]
    if header := find_header(sample, separators, source):
        yield from _rows(chain((line for line in sample if line[0] >= header.row.line), lines), header, source)


def _sample(lines: Iterator[Line]) -> list[Line]:
    sample: list[Line] = []
    filled = size = quotes = 0
    for line in lines:
        is_filled = bool(line[2]) or not is_blank(line[1])
        if is_filled or sample:
            sample.append(line)
            quotes += line[1].count('"')
            filled += is_filled and quotes % 2 == 0  # so as not to stop inside a cell
            size += len(line[1]) + 50  # a blank line takes room too
        if filled >= SAMPLE_ROWS or (size > MAX_ITEM_BYTES and filled > 1) or size > 3 * MAX_ITEM_BYTES:
            break
    return sample


def _rows(lines: Iterator[Line], header: Header, source: Source) -> Iterator[Item | BadItem]:
    names = header.row.cells
    width = len(names)
    try:
        columns = Columns([name for name in names if name], source)
    except BadRowError as error:
        raise source.refusal(f"{error}.") from None
    if not columns.state:
        raise source.refusal("no column is left to judge, apart from --id and --truth. Name one with --column.")
    # Files that were joined repeat their titles too.
    repeats = [names, *(row.cells for row in header.above if len(row.cells) < width)]
    for first, last, cells, problem in Records(lines, header.separator, width):
        where = f"line {first}"
        if not problem:
            length = len(cells)
            while cells and not cells[-1]:
                cells.pop()
            if not cells or cells in repeats or (header.separator == NO_SEPARATOR and is_blank(cells[0])):
                continue
            if header.separator == "|" and first == header.row.line + 1 and all(map(_UNDERLINE.fullmatch, cells)):
                continue  # as in Markdown
            if len(cells) <= width <= length:
                cells += [""] * (width - len(cells))
                yield columns.item(dict(zip(names, cells, strict=True)), where)
                continue
            problem = f"it has {count(max(len(cells), min(length, width)), 'cell')}, and the header has {width}"
            if len(cells) > width:
                problem += "; put a cell that holds the separator in quotes"
        yield BadItem(None, where if first == last else f"lines {first} to {last}", problem)
