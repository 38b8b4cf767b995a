from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from pathlib import Path

LOGS = Path(__file__).parent.parent / "logs"


@dataclass(frozen=True)
class Reading:
    day: date
    celsius: float | None
    rain: float | None
    trace: bool


def parse(line):
    day, celsius, rain = line.strip().split(",")
    return Reading(date.fromisoformat(day), _measured(celsius), 0.0 if rain == "T" else _measured(rain), rain == "T")


def read(folder=LOGS):
    readings = []
    for path in sorted(Path(folder).glob("*.csv")):
        for line in path.read_text(encoding="utf-8").splitlines():
            try:
                readings.append(parse(line))
            except ValueError:
                continue  # a heading, or the logger's chatter
    latest = {one.day: one for one in readings}
    return [latest[day] for day in sorted(latest)]


def _measured(text):
    return None if float(text) == -999 else float(text)
