"""The report as one HTML file that loads nothing and runs nothing."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from hames.bench.analysis.report import Report
from hames.bench.report import plots, views, wording
from hames.bench.report.svg import house_style
from hames.core.text import count, printable


def render(report: Report) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_as_text,
    )
    environment.globals |= {"report": report, "plots": plots, "views": views, "say": wording, "count": count}
    with house_style():
        return environment.get_template("page.html").render()


def _as_text(value: object) -> object:
    """So that no name can reorder a line, and an unknown value never shows as Python's None."""
    if value is None:
        return wording.NOTHING
    if isinstance(value, Markup):
        return Markup(printable(value))
    return printable(value) if isinstance(value, str) else value
