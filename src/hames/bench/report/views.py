"""What the page, its plots and the terminal all look up in a report."""

from collections.abc import Iterator
from statistics import fmean

from hames.bench.analysis.report import CellConditions, CellFigures, Findings, Report


def floor_of(report: Report, findings: Findings) -> dict[str, float]:
    """Each control's score on these scenarios. One that missed a suite has none."""
    suites = report.suites if findings.suite is None else [findings]
    weights = {one.suite or "": len(one.scenarios) for one in suites}
    return {
        control: fmean([scores[suite] for suite in weights], list(weights.values()))
        for control, scores in report.floor.items()
        if weights and weights.keys() <= scores.keys()
    }


def floor_height(report: Report, findings: Findings) -> float | None:
    """The most that a control scored without doing the work."""
    return max((score for name, score in floor_of(report, findings).items() if name != "oracle"), default=None)


def main_cells(findings: Findings) -> dict[tuple[str, str], CellFigures]:
    """By harness and tier."""
    return {(cell.harness, cell.tier): cell for cell in findings.cells if not cell.arm}


def scopes(report: Report) -> list[Findings]:
    """A study's only suite would repeat the whole."""
    return [report.overall, *report.suites] if len(report.suites) > 1 else [report.overall]


def scope_name(findings: Findings) -> str:
    return "All scenarios" if findings.suite is None else f"Suite {findings.suite}"


def has_dollars(report: Report) -> bool:
    """If every cost is 0 or unknown, only tokens tell cells apart."""
    return any(cell.cost.usd for cell in report.overall.cells)


def flags(conditions: CellConditions) -> Iterator[str]:
    """Whatever makes a cell less like the others."""
    if conditions.home_model:
        yield "on its home model"
    if conditions.preloads_map:
        yield "preloads a repository map"
    if conditions.fast_path_answers:
        yield f"fast-path answers: {conditions.fast_path_answers}"
    if not conditions.sandbox or conditions.sandbox == "none":
        yield "no sandbox"
