"""The folder that scenarios are mined into, and its record of the commits that were tried."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import field

from hames.bench.folders import alone_in
from hames.bench.mining.reasons import REASONS, PassedOver
from hames.bench.sanity import try_controls
from hames.bench.scenario import SCENARIO_VERSION, SCRIPT, Scenario, Script, read_scenario
from hames.bench.toml_text import as_toml
from hames.bench.trees import write_tree
from hames.core.errors import HamesError, UsageError
from hames.core.files import remove_folder, write_atomically
from hames.core.stored import Versioned, decode_stored

RECORD_VERSION = 1
RECORD, DRAFTS = "mined.json", ".hames-draft"


class Record(Versioned):
    check: str = ""
    timeout: float = 0
    works_on: str = ""  # a commit on which that check was seen to work
    made: dict[str, str] = field(default_factory=dict)  # by commit. Kept, so that a deleted scenario stays deleted
    passed_over: dict[str, str] = field(default_factory=dict)


class Folder:
    def __init__(self, path: Path, check: str, timeout: float) -> None:
        self.path, self.record = path, _read_record(path / RECORD)
        if (self.record.check, self.record.timeout) != (check, timeout):
            self.record = Record(RECORD_VERSION, check, timeout, made=self.record.made)

    def save(self) -> None:
        write_atomically(self.path / RECORD, msgspec.json.format(msgspec.json.encode(self.record)) + b"\n")

    def add(self, scenario: Scenario, notes: list[str]) -> None:
        """It is put to the controls as it lies on disk, and gets its place only then."""
        draft = self.path / DRAFTS / scenario.name  # one level down, where no search for scenarios looks
        try:
            trees = {"fixture": scenario.fixture, "grader": scenario.grader, "solution": scenario.solution[0]}
            for name, tree in trees.items():
                write_tree(draft / name, tree)
            (draft / SCRIPT).write_bytes(_toml(scenario.script, notes).encode())
            tried = try_controls(read_scenario(draft))
            if tried.problems or tried.scores != {"null": 0, "prose": 0, "oracle": 1}:
                raise PassedOver("flaky")
            draft.rename(self.path / scenario.name)
        finally:
            remove_folder(draft.parent)


@contextlib.contextmanager
def open_folder(path: Path, check: str, timeout: float) -> Iterator[Folder]:
    path = Path(os.path.realpath(os.path.expanduser(path)))
    if path.exists() and not path.is_dir():
        raise UsageError("bad_usage", f"{path} is a file. Name a folder for the scenarios.")
    if (path / ".git").exists() and Path.cwd().resolve().is_relative_to(path):
        raise UsageError("bad_usage", f"{path} is the project itself. Name a folder of their own, such as ../mined.")
    is_new = not path.exists()
    path.mkdir(parents=True, exist_ok=True)
    with alone_in(path) as is_alone:
        if not is_alone:
            raise HamesError("busy", f"Another hames is mining into {path}. Wait for it, or name another folder.")
        remove_folder(path / DRAFTS)
        try:
            yield Folder(path, check, timeout)
        finally:
            if is_new and not any(path.iterdir()):
                path.rmdir()


def _read_record(path: Path) -> Record:
    if not path.exists():
        return Record(RECORD_VERSION)
    try:
        record = decode_stored(path.read_bytes(), Record, path, RECORD_VERSION)
    except ValueError as error:
        raise UsageError("bad_results", f"{path} is damaged: {error}. Delete it. The scenarios will stay.") from None
    record.passed_over = {commit: reason for commit, reason in record.passed_over.items() if reason in REASONS}
    return record


def _toml(script: Script, notes: list[str]) -> str:
    document = {"version": SCENARIO_VERSION} | msgspec.to_builtins(script)
    return "".join(f"# {note}\n" for note in notes) + as_toml(document)
