"""The page's plots. Each is as narrow as a phone, and its legend is on the page."""

from typing import Any

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from hames.bench.analysis.report import CellFigures, Estimate, Findings, Report
from hames.bench.report import views
from hames.bench.report.svg import FLOOR, INK, MUTED, SERIES, inline, label

WIDTH, HEIGHT = 3.7, 2.6  # inches
TIER_CHARACTERS = 44  # that fit along the axis
MARKERS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "P": "✚", "X": "✖", "*": "★"}
SHARES = {
    "harness": "Harness",
    "tier": "Tier",
    "interaction": "Harness \N{MULTIPLICATION SIGN} tier",
    "scenario": "Scenario",
    "scenario_interactions": "With scenario",
    "rerun": "Rerun noise",
}


def key(report: Report, harness: str) -> tuple[int, str]:
    """The number of a harness's colour, and its marker. There is one more marker than colours, so pairs differ."""
    place = report.harnesses.index(harness)
    return place % len(SERIES), list(MARKERS)[place % len(MARKERS)]


def scores(report: Report, findings: Findings) -> Markup:
    figure, axes = _figure()
    for harness, row in _rows(report, findings).items():
        look = _look(report, harness)
        _series(axes, {x: _scaled(cell.score) if cell else None for x, cell in row.items()}, look)
        dots = [(x, 100 * one) for x, cell in row.items() if cell for one in cell.repetition_scores]
        if report.repetitions > 1 and dots:
            axes.plot(*zip(*dots, strict=True), linestyle="", marker="_", markersize=7, color=look["color"], alpha=0.7)
    _tier_axis(axes, report)
    _score_axis(axes, report, findings)
    return inline(figure, f"Score by tier and harness. {views.scope_name(findings)}")


def costs(report: Report) -> Markup | None:
    found = [_cost(report, cell).value for cell in views.main_cells(report.overall).values()]
    if not any(values := [value for value in found if value is not None]):
        return None
    figure, axes = _figure(left=0.17)
    for harness, row in _rows(report, report.overall).items():
        _series(axes, {x: _cost(report, one) if one else None for x, one in row.items()}, _look(report, harness))
    _tier_axis(axes, report)
    axes.set(**({"yscale": "log"} if _is_wide(values) else {"ylim": (0, 1.05 * axes.get_ylim()[1])}))
    _cost_axis(axes.yaxis, report)
    return inline(figure, "Cost per completed task, by tier and harness")


def frontier(report: Report) -> Markup | None:
    figure, axes = _figure()
    drawn = []
    for harness, row in _rows(report, report.overall).items():
        spent = [(_spent(report, cell), cell.score.value) for cell in row.values() if cell]
        known = [(cost, 100 * score) for cost, score in spent if cost is not None and score is not None]
        axes.plot([cost for cost, _ in known], [score for _, score in known], **_look(report, harness))
        drawn += [cost for cost, _ in known]
    if not any(drawn):
        return None
    axes.set(**({"xscale": "log"} if _is_wide(drawn) else {"xlim": (0, 1.1 * max(drawn))}))
    _cost_axis(axes.xaxis, report)
    _score_axis(axes, report, report.overall)
    return inline(figure, "Score against the cost of a session")


def shares(findings: Findings) -> Markup | None:
    parts = [_scaled(getattr(findings.shares, name)) for name in SHARES]
    if all(part.value is None for part in parts):
        return None
    figure, axes = _figure(height=1.9, left=0.26)
    for row, part in enumerate(parts):
        if part.value is not None:
            axes.barh(row, part.value, height=0.6, color=SERIES[0] if row < 3 else MUTED, alpha=0.55, linewidth=0)
        if part.low is not None and part.high is not None:
            axes.plot([part.low, part.high], [row, row], color=INK, linewidth=0.9)
    axes.set_yticks(range(len(SHARES)), list(SHARES.values()))
    axes.set_xticks(range(0, 101, 25), [f"{tick}%" for tick in range(0, 101, 25)])
    axes.set(xlim=(0, 103), ylim=(len(SHARES) - 0.4, -0.6))
    axes.grid(axis="x")
    return inline(figure, f"Shares of variance. {views.scope_name(findings)}")


def _figure(height: float = HEIGHT, left: float = 0.1) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(WIDTH, height))
    figure.subplots_adjust(left=left, right=0.96, bottom=0.26 / height, top=0.98)
    return figure, figure.add_subplot()


def _rows(report: Report, findings: Findings) -> dict[str, dict[float, CellFigures | None]]:
    """Each harness's cells, by their places on the axis. They stand a little apart, so that intervals don't overlap."""
    cells, middle = views.main_cells(findings), (len(report.harnesses) - 1) / 2
    step = min(0.11, 0.6 / len(report.harnesses))
    return {
        harness: {x + step * (n - middle): cells.get((harness, tier.name)) for x, tier in enumerate(report.tiers)}
        for n, harness in enumerate(report.harnesses)
    }


def _look(report: Report, harness: str) -> dict[str, Any]:
    colour, marker = key(report, harness)
    return {"color": SERIES[colour], "marker": marker, "markersize": 4, "linewidth": 1.3, "clip_on": False}


def _series(axes: Axes, figures: dict[float, Estimate | None], look: dict[str, Any]) -> None:
    """A missing cell breaks the line."""
    heights = [float("nan") if one is None or one.value is None else one.value for one in figures.values()]
    axes.plot(list(figures), heights, zorder=3, **look)
    for x, one in figures.items():
        if one and one.low is not None and one.high is not None:
            axes.plot([x, x], [one.low, one.high], color=look["color"], linewidth=0.8, alpha=0.5)


def _scaled(figure: Estimate) -> Estimate:
    value, low, high = (None if one is None else 100 * one for one in (figure.value, figure.low, figure.high))
    return Estimate(value, low, high)


def _cost(report: Report, cell: CellFigures) -> Estimate:
    return cell.cost.usd_per_completed if views.has_dollars(report) else Estimate(cell.cost.tokens_per_completed)


def _is_wide(values: list[float]) -> bool:
    """Whether they call for a logarithmic axis. Any other starts at 0."""
    return 0 < 10 * min(values) < max(values)


def _spent(report: Report, cell: CellFigures) -> float | None:
    total = cell.cost.usd if views.has_dollars(report) else cell.cost.tokens
    return None if total is None else total / cell.sessions


def _tier_axis(axes: Axes, report: Report) -> None:
    names, room = [tier.name for tier in report.tiers], TIER_CHARACTERS // len(report.tiers)
    if room < 12 and max(map(len, names)) > room:
        axes.set_xticks(range(len(names)), [label(name, 14) for name in names], rotation=35, ha="right")
        axes.figure.subplots_adjust(bottom=0.27, left=0.17)
    else:
        axes.set_xticks(range(len(names)), [label(name, room) for name in names])
    axes.set_xlim(-0.5, len(names) - 0.5)
    axes.grid(True, axis="y")


def _score_axis(axes: Axes, report: Report, findings: Findings) -> None:
    axes.set(ylim=(-10, 104), yticks=range(0, 101, 25))
    axes.grid(True, axis="y")
    if (height := views.floor_height(report, findings)) is not None:
        axes.axhspan(-10, 100 * height, color=FLOOR, alpha=0.13, linewidth=0)
        axes.axhline(100 * height, color=FLOOR, linewidth=0.8, linestyle=(0, (4, 3)))
    words = "floor not measured" if height is None else f"floor {100 * height:.1f}"
    axes.text(0.99, 0.022, words, transform=axes.transAxes, ha="right", color=MUTED)


def _cost_axis(axis: Axis, report: Report) -> None:
    low, high = axis.get_view_interval()
    if axis.get_scale() == "log":
        axis.set_major_locator(LogLocator(subs=(1,) if high > 200 * low else (1, 3)))
    else:
        axis.set_major_locator(MaxNLocator(4))
    axis.set_minor_locator(NullLocator())
    unit = "$" if views.has_dollars(report) else ""
    axis.set_major_formatter(FuncFormatter(lambda value, _: unit + _short(value)))


def _short(value: float) -> str:
    if value >= 1000:
        return f"{value / 1e6:g}M" if value >= 1e6 else f"{value / 1e3:g}k"
    return f"{value:.9f}".rstrip("0").rstrip(".")
