"""Rows as a table for a terminal, or as CSV for a spreadsheet."""

import csv
import io
import shutil
import sys
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size

from hames.cli.output import is_terminal, write, write_line
from hames.core.text import printable

GAP = "  "
NARROWEST_LABEL = 10
ROOMY_LABEL = 19
LONGEST_LABEL = 200
LONGEST_BAR = 24
FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # a spreadsheet would run such a cell


def write_csv(rows: Iterable[Sequence[object]]) -> bool:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([map(_inert, row) for row in rows])
    return write(sys.stdout, text.getvalue())


def write_table(
    rows: list[list[str]], labels: int, minor: Sequence[str] = (), shares: Sequence[float] = (), has_total: bool = False
) -> None:
    """The first row is the heading, and the first columns are labels. To fit a terminal, long labels are cut and the
    `minor` columns dropped, in their order. Each share, from 0 to 1, is a bar after its row if there is room.
    """
    rows = [[" ".join(printable(cell).split()) for cell in row] for row in rows]
    room = shutil.get_terminal_size().columns if is_terminal(sys.stdout) else sys.maxsize
    widths = {name: min(LONGEST_LABEL, max(map(cell_len, [name, *cells]))) for name, *cells in zip(*rows, strict=True)}
    names, droppable = rows[0][:labels], [name for name in minor if name in widths]
    while (spare := room - sum(widths.values()) - len(GAP) * (len(widths) - 1)) < 0:
        widest = max(names, key=lambda name: widths[name])
        if widths[widest] > (ROOMY_LABEL if droppable else NARROWEST_LABEL):
            widths[widest] -= 1
        elif droppable:
            del widths[droppable.pop(0)]
        else:
            break
    bar = min(LONGEST_BAR, spare - len(GAP) - 1)
    for number, row in enumerate(rows):
        kept = [(name, cell) for name, cell in zip(rows[0], row, strict=True) if name in widths]
        cells = [_fit(cell, widths[name]) if name in names else cell.rjust(widths[name]) for name, cell in kept]
        if 0 < number <= len(shares) and bar >= 4:
            cells.append(_bar(shares[number - 1], bar))
        is_edge = number == 0 or (has_total and number == len(rows) - 1)
        write_line(sys.stdout, GAP.join(cells).rstrip(), bold=is_edge or None)


def _inert(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.9f}".rstrip("0").rstrip(".")
    if not isinstance(value, str):
        return value
    text = printable(value)
    is_formula = text.lstrip().startswith(FORMULA_STARTS) or text.startswith(("\t", "\n"))
    return f"'{text}" if is_formula else text


def _fit(label: str, width: int) -> str:
    """Paths and models differ most at their ends, and ids at their starts."""
    if cell_len(label) <= width:
        return set_cell_size(label, width)
    head = 0 if label.startswith(("/", "~")) else (width - 1) // 2
    return set_cell_size(label, head) + "…" + set_cell_size(label[::-1], width - 1 - head)[::-1]


def _bar(share: float, width: int) -> str:
    if not sys.stdout.encoding.lower().startswith("utf"):
        return "#" * round(share * width)
    whole, eighths = divmod(max(round(share * width * 8), int(share > 0)), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths]
