"""A study's folder: its registration, and one JSONL file for each cell. One sweep writes to it at a time."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import msgspec

from hames.bench.folders import alone_in
from hames.bench.records import RAN_SHORT, RESULTS_VERSION, Cell, Record, Results, Stage, Study
from hames.core.errors import HamesError, UsageError
from hames.core.files import write_atomically
from hames.core.stored import decode_stored
from hames.core.text import count

STUDY = "study.json"
FOLDER_BY_STAGE = {"probe": "probes", "pilot": "pilot", "main": "cells"}

T = TypeVar("T")


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.set_aside = self.folder / "set-aside.jsonl"  # paid for, and no finding

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with alone_in(self.folder) as is_alone:
            if not is_alone:
                raise HamesError("bench_busy", f"Another hames is writing to {self.folder}. Wait for it, or end it.")
            yield

    @property
    def has_study(self) -> bool:
        return (self.folder / STUDY).exists()

    def study(self) -> Study:
        if not self.has_study:
            raise UsageError("no_results", f"There are no results in {self.folder}. Make them with `hames bench run`.")
        return _decode((self.folder / STUDY).read_bytes(), Study, str(self.folder / STUDY))

    def save(self, study: Study) -> None:
        write_atomically(self.folder / STUDY, msgspec.json.format(msgspec.json.encode(study)) + b"\n")

    def path(self, stage: Stage, cell: Cell) -> Path:
        return self.folder / FOLDER_BY_STAGE[stage] / f"{quote(str(cell), safe='@+')}.jsonl"

    def paths(self) -> list[Path]:
        return [path for name in FOLDER_BY_STAGE.values() for path in sorted((self.folder / name).glob("*.jsonl"))]

    def read(self, path: Path) -> list[Record]:
        """What follows the last line break, unless it is a whole record, was cut off by a kill."""
        *lines, rest = (path.read_bytes() if path.exists() else b"").split(b"\n")
        numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
        records = [_decode(line, Record, f"Line {number} of {path}") for number, line in numbered]
        with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
            records.append(msgspec.json.decode(rest, type=Record))
        return records

    def append(self, path: Path, record: Record) -> None:
        path.parent.mkdir(exist_ok=True)
        if not _ends_whole(path):
            self.rewrite(path, self.read(path))
        with path.open("ab") as file:
            file.write(msgspec.json.encode(record) + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def rewrite(self, path: Path, records: Iterable[Record]) -> None:
        write_atomically(path, msgspec.json.Encoder().encode_lines(records))

    def audit(self, study: Study) -> None:
        """Refuses a record that is in the wrong cell, or there twice."""
        for path in self.paths():
            self._audited(path, study)

    def results(self) -> Results:
        study = self.study()
        files = {path: self._audited(path, study) for path in self.paths()}
        cells, missing = {}, {}
        needed = len(study.scenarios) * study.design.repetitions
        for cell in study.cells:
            records = files.get(path := self.path("main", cell), [])
            if len(records) == needed:
                cells[cell] = sorted(files.pop(path), key=lambda record: (record.scenario, record.repetition))
            else:
                unfinished = f"unfinished: it has {len(records)} of {count(needed, 'session')}"
                missing[cell] = study.dropped.get(str(cell), unfinished)
        others = [record for records in (*files.values(), self.read(self.set_aside)) for record in records]
        ran_short = [one.cell for one in others if one.problem == RAN_SHORT and one.stage == "main"]
        return Results(study, cells, missing, sum(record.cost_usd or 0 for record in others), ran_short)

    def _audited(self, path: Path, study: Study) -> list[Record]:
        records, seen = self.read(path), set()
        for number, record in enumerate(records, 1):
            if problem := "it is there twice" if record.place in seen else self._misfit(record, path, study):
                where = f"Record {number} of {path} ({record.scenario}, repetition {record.repetition})"
                raise HamesError("wrong_cell", f"{where} doesn't belong there: {problem}. Remove it.")
            seen.add(record.place)
        return records

    def _misfit(self, record: Record, path: Path, study: Study) -> str:
        cell, seen = record.cell, record.conditions
        if record.study != study.id:
            return "it is from another study"
        if cell not in study.cells or self.path(record.stage, cell) != path:
            return f"it is from {cell}, in the {record.stage} stage"
        if not record.grade or not seen:
            return "it has no grade"
        model = next(tier.model for tier in study.tiers if tier.name == cell.tier)
        if (seen.agent, seen.model) != (study.design.harnesses[cell.harness].agent, model):
            return f"it was worked by {seen.agent} on {seen.model}"
        is_planned = record.repetition <= study.design.repetitions and any(
            one.name == record.scenario for one in study.scenarios
        )
        return "the plan has no such session" if record.stage == "main" and not is_planned else ""


def _ends_whole(path: Path) -> bool:
    if not path.exists() or not path.stat().st_size:
        return True
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() == b"\n"


def _decode(data: bytes, kind: type[T], what: str) -> T:
    try:
        return decode_stored(data, kind, what, RESULTS_VERSION)
    except ValueError as error:
        raise HamesError("bad_results", f"{what} is damaged: {error}. Mend it, or remove it.") from None
