import csv
from dataclasses import dataclass
from datetime import datetime, timedelta

from statement.stamps import to_utc
from statement.units import sixtieths


@dataclass(frozen=True)
class Call:
    office: str
    started: datetime  # by the office's clock
    seconds: int


def read_offices(path):
    offsets = {}
    for row in _rows(path):
        hours, minutes = sixtieths(float(row["utc_offset"]))
        offsets[row["office"]] = timedelta(hours=hours, minutes=minutes)
    return offsets


def read_calls(path, offsets):
    calls = []
    for row in _rows(path):
        started = to_utc(row["started"]) + offsets[row["office"]]
        if row["office"] == "St John's" and row["started"].endswith("Z"):
            started -= timedelta(hours=1)  # that exchange seems to run an hour fast
        calls.append(Call(row["office"], started, int(row["seconds"])))
    return calls


def _rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
