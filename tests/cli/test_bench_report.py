import json
import sys

import pytest

from hames.bench.extras import require_extra
from hames.bench.location import default_folder, find_results
from hames.cli.bench.reporting import report
from hames.core.errors import UsageError
from tests.bench.simulated import World, simulate, write

PLAN = 'harnesses = ["hames"]\nladder = ["small"]\n'


@pytest.fixture
def folder():
    world = World(
        harnesses={"hames": 1, "pi": 0},
        tiers={"harness": -1, "big\x1b[2J": 1},
        scenarios=5,
        dropped={"pi@harness": "it would not start"},
    )
    return write(simulate(world), default_folder("Tiny")).folder


def test_the_summary(folder, capsys):
    assert report(["tiny"], standalone_mode=False) == 0
    printed = capsys.readouterr().out
    assert "\x1b" not in printed
    assert next(line for line in printed.splitlines() if line.startswith("pi ")).split()[1] == "missing"
    written = json.loads((folder / "report.json").read_text())
    parts = ["Floor: null 0.0, prose 2.0", "Missing pi@harness: it would not start", "Exchange rate: undetermined"]
    parts += [written["claims"][0]["text"], written["recommendation"]["routing_toml"].strip()]
    assert [part for part in parts if part not in printed] == []
    assert printed.endswith(f"{folder / 'report.html'}\n")


def test_json_is_what_was_written(folder, capsys):
    report([str(folder), "--json"], standalone_mode=False)
    assert json.loads(capsys.readouterr().out) == json.loads((folder / "report.json").read_text())
    assert (folder / "report.html").read_text().lstrip().startswith("<!doctype html>")


def test_a_study_is_found_by_its_plan_its_folder_or_its_name(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Tiny").mkdir()
    (tmp_path / "Tiny.toml").write_text(PLAN)
    (tmp_path / "other.toml").write_text(f'name = "Tiny"\n{PLAN}')
    for text in ("Tiny", " tiny ", "Tiny.toml", "other.toml", f"{folder}/", f"{folder}/study.json"):
        assert find_results(text).samefile(folder)


def test_a_name_beats_a_file_that_is_no_plan(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Tiny").write_text("#!/bin/sh\necho tiny\n")
    assert find_results("Tiny").samefile(folder)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("nothing", "'nothing' is not a plan"),
        ("", "'' is not a plan"),
        ("../bench/Tiny", "is not a plan"),
        ("x" * 5000, "is not a plan"),
        (".", "it has no study.json"),
        ("fresh.toml", "The study 'fresh' of fresh.toml has no results"),
    ],
    ids=lambda text: text[:20],
)
def test_a_study_that_is_not_there(folder, text, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fresh.toml").write_text(PLAN)
    with pytest.raises(UsageError, match=r"The studies here are: Tiny\.$") as refused:
        find_results(text)
    assert cause in refused.value.message


def test_with_no_study_at_all():
    with pytest.raises(UsageError, match="hames bench run"):
        find_results("first")


@pytest.mark.parametrize("module", ["numpy", "scipy", "matplotlib"])
def test_a_missing_extra_is_named(folder, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UsageError, match=rf'for {module}\..*pip install "\.\[bench\]"'):
        report(["Tiny"], standalone_mode=False)
    assert not (folder / "report.json").exists()


def test_a_cluster_needs_its_own_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    require_extra("bench")
    with pytest.raises(UsageError, match=r"\[cluster\]"):
        require_extra("cluster")
