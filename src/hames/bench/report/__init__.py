"""A report as files: a page for people, and JSON."""

from pathlib import Path

import msgspec

from hames.bench.analysis.report import Report
from hames.core.files import write_atomically

PAGE = "report.html"
FIGURES = "report.json"


def write_report(report: Report, folder: Path) -> Path:
    """Returns the page's path. Neither file is touched until both are made."""
    from hames.bench.report.page import render

    folder, page = folder.resolve(), render(report).encode()
    write_atomically(folder / FIGURES, msgspec.json.format(msgspec.json.encode(report)) + b"\n")
    write_atomically(folder / PAGE, page)
    return folder / PAGE
