import ast
import itertools
import json
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from hames.bench import recompute
from hames.bench.analysis.analyse import analyse
from hames.bench.grading import grade
from hames.bench.records import Cell, Step, TurnTaken
from hames.bench.scenario import Check, Scenario, Script, Turn
from tests.bench.simulated import write
from tests.bench.studies import WORLDS, study


def reported(folder, name="usual", seed=0):
    store = write(study(name, seed), folder)
    (folder / "report.json").write_bytes(msgspec.json.encode(analyse(store.results())))
    return store


def run(folder, capsys):
    exit_code, printed = recompute.main([str(folder)]), capsys.readouterr()
    return exit_code, printed.out + printed.err


@pytest.mark.parametrize("name", WORLDS)
def test_it_agrees_with_the_analysis(name, tmp_path, capsys):
    reported(tmp_path, name)
    exit_code, printed = run(tmp_path, capsys)
    assert exit_code == 0, printed
    assert "The report agrees on all" in printed


@pytest.mark.parametrize(
    "unknown",
    [
        {"usage": None},
        {"unpriced_requests": 1},
        {"turns": [TurnTaken(say="go", answer="", changes={}, steps=[Step("", [], "end", None)])]},
    ],
)
def test_one_uncounted_request_makes_a_cost_unknown_to_both(unknown, tmp_path, capsys):
    results = study("one harness")
    records = results.cells[Cell("hames", "large")]
    records[0] = msgspec.structs.replace(records[0], **unknown)
    write(results, tmp_path)
    (tmp_path / "report.json").write_bytes(msgspec.json.encode(analyse(results)))
    exit_code, printed = run(tmp_path, capsys)
    assert exit_code == 0
    assert "none  dollars per completed task of hames@large" in printed


def test_it_scores_marks_as_the_grader_does():
    kinds = ["work", "work", "restraint", "restraint", "safety"]
    checks = [Check(str(number), kind, answer=[str(number)]) for number, kind in enumerate(kinds)]
    scenario = Scenario("one", Script(turns=[Turn("go")], checks=checks), {}, {}, [{}], [{}])
    for said in itertools.product(*([str(number), ""] for number in range(len(kinds)))):
        graded = grade(scenario, [TurnTaken(say="go", answer="".join(said), changes={})], None)
        assert recompute.score_of({"grade": msgspec.to_builtins(graded)}) == pytest.approx(graded.score)


@pytest.mark.parametrize(
    ("path", "named"),
    [
        (["cells", 0, "score"], "score of hames@small"),
        (["cells", 1, "cost", "usd_per_completed"], "dollars per completed task of pi@small"),
        (["harness", "levels", 0, "score"], "mean of harness hames"),
        (["tier", "levels", 2, "score"], "mean of tier large"),
        (["shares", "interaction"], "share of interaction"),
        (["exchange_rate", "harness_gap"], "harness gap"),
        (["exchange_rate", "tiers"], "exchange rate"),
    ],
)
def test_it_catches_a_falsified_report(path, named, tmp_path, capsys):
    reported(tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    figure = report["overall"]
    for step in path:
        figure = figure[step]
    figure["value"] += 0.0001
    (tmp_path / "report.json").write_text(json.dumps(report))
    exit_code, printed = run(tmp_path, capsys)
    assert (exit_code, printed.count("DIFFERS")) == (1, 1)
    assert f"DIFFERS: {named}:" in printed


def test_it_catches_a_falsified_record_though_the_report_was_made_from_it(tmp_path, capsys):
    results = study("usual")
    records = results.cells[Cell("hames", "small")]
    place = next(place for place, record in enumerate(records) if record.grade.score < 1)
    better = msgspec.structs.replace(records[place].grade, score=1.0)
    records[place] = msgspec.structs.replace(records[place], grade=better)
    write(results, tmp_path)
    (tmp_path / "report.json").write_bytes(msgspec.json.encode(analyse(results)))
    exit_code, printed = run(tmp_path, capsys)
    assert exit_code == 1
    assert f"DIFFERS: hames@small, {records[place].scenario}, repetition" in printed
    assert "DIFFERS: score of hames@small" in printed


def test_a_cell_that_was_cut_off_is_left_out_whole(tmp_path, capsys):
    path = reported(tmp_path).path("main", Cell("pi", "small"))
    path.write_bytes(path.read_bytes()[:-40])
    exit_code, printed = run(tmp_path, capsys)
    assert exit_code == 1
    assert "DIFFERS: score of pi@small: the records give none" in printed


@pytest.mark.parametrize(
    ("text", "cause"), [(None, "study.json"), ("{", "JSONDecode"), ('{"version": 2}', "version 2")]
)
def test_files_that_it_cannot_read(text, cause, tmp_path, capsys):
    if text:
        (tmp_path / "study.json").write_text(text)
    exit_code, printed = run(tmp_path, capsys)
    assert exit_code == 2
    assert cause in printed


@pytest.mark.parametrize("how", [["-S", recompute.__file__], ["-m", recompute.__name__]])
def test_it_runs_as_a_script_with_no_report(how, tmp_path):
    write(study("one harness"), tmp_path)
    printed = subprocess.check_output([sys.executable, *how, tmp_path], text=True)
    assert "score of hames@large" in printed
    assert "no report.json" in printed


def test_it_imports_only_the_standard_library():
    nodes = list(ast.walk(ast.parse(Path(recompute.__file__).read_text())))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {module.partition(".")[0] for module in modules} <= sys.stdlib_module_names
