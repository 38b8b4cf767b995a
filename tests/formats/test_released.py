"""What each release stored still opens, whole, and can be worked on."""

import json
import os
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from hames.core.project import Project
from tests.formats.make import MADE_IN, said
from tests.support import BUGGY, DONE, FIXED, Sandpit
from tests.upkeep.schedules.support import StandIns

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.gz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def stored(request, tmp_path, server, monkeypatch):
    """Unpacked somewhere new, as if it had been written there. Gives the project and the release's own answers."""
    pit = Sandpit(tmp_path / "project", tmp_path / "state", server)
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="tar")
    old_key, new_key = (Project(top / "project", top).key for top in (MADE_IN, tmp_path))
    url = json.loads((tmp_path / "answers.json").read_text())["url"]
    for path in sorted([*pit.home.rglob("*"), tmp_path / "answers.json"], reverse=True):
        if path.suffix in (".json", ".jsonl", ".toml"):
            text, info = path.read_text().replace(str(MADE_IN), str(tmp_path)), path.stat()
            path.write_text(text.replace(old_key, new_key).replace(url, server.url))
            os.utime(path, ns=(info.st_atime_ns, info.st_mtime_ns))
        path.rename(path.with_name(path.name.replace(old_key, new_key)))
    with closing(sqlite3.connect(pit.home / "ledger.sqlite")) as ledger, ledger:
        for table in ("requests", "failures"):
            ledger.execute(f"UPDATE {table} SET project = ?", [str(pit.root)])
    (pit.home / "undo" / new_key / "pruned").touch()  # or its age would have it pruned
    monkeypatch.setenv("HAMES_HOME", str(pit.home))
    monkeypatch.setenv("PATH", str(StandIns(tmp_path / "bin").folder), prepend=":")
    return pit, json.loads((tmp_path / "answers.json").read_text())["answers"]


def shaped_like(then, now):
    """Without the keys that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: shaped_like(then[key], now[key]) for key in then.keys() & now.keys()}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(shaped_like, then, now))
    return now


def test_there_is_an_archive():
    assert ARCHIVES


def test_it_reads_as_it_did_and_work_goes_on(stored, server):
    pit, answers = stored
    for words, then in answers:
        assert shaped_like(then, said(pit, *words)) == then, words
    assert [job["name"] for job in said(pit, "schedule", "list")["jobs"]] == ["tidy"]
    assert said(pit, "status")["problems"] == []
    assert said(pit, "bench", "report", pit.home / "bench/trial")["sessions"] == 24

    [task] = said(pit, "task", "list")["tasks"]
    assert said(pit, "task", "accept", task["id"], "--agent", "human")["status"] == "accepted"
    assert pit.read("calc.py") == FIXED
    said(pit, "undo")
    assert pit.read("calc.py") == BUGGY

    [blocked] = [one for one in said(pit, "sessions", "list")["sessions"] if one["state"] == "blocked"]
    server.script(DONE)
    said(pit, "run", "--resume", blocked["session"], "--no-check")
    assert all(text in server.requests[0].text for text in ("Add it up.", "The one in calc.py."))
