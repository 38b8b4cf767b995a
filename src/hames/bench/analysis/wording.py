"""Figures in sentences."""

from hames.bench.analysis.report import Estimate


def shown(figure: Estimate, scale: float = 1, digits: int = 2, unit: str = "") -> str:
    if figure.value is None:
        return "undetermined"
    value = f"{figure.value * scale:z.{digits}f}{unit}"
    if figure.low is None or figure.high is None:
        return value
    return f"{value} ({figure.low * scale:z.{digits}f} to {figure.high * scale:z.{digits}f})"


def points(figure: Estimate) -> str:
    return shown(figure, 100, 0, " points")
