"""What a sweep runs, in which order, and what it records."""

import json
import shlex
from operator import attrgetter

import pytest

from hames.bench.catalogue import BUILT_IN
from hames.bench.records import Cell
from hames.core.usage import Usage
from tests.bench.lab import SCENARIO, write_scenario
from tests.bench.player import solves
from tests.guests.conftest import MENDER
from tests.scripted import Call, Fail, Turn, call, say
from tests.support import bash

BY_START = attrgetter("started")


def after_the_probe(lab, step):
    lab.server.always(lambda request: say("ready") if "one word" in request.text else step(request))


def test_a_study_crosses_harnesses_with_tiers_in_stages_and_is_reported(lab, install, monkeypatch):
    install(top='home_models = ["skill-6"]')
    monkeypatch.setenv("LAB_KEY", "dummy-lab-key")
    seat = {"api_key_env": "LAB_KEY", "effort": "low", "context": 32_000}
    lab.plan(2, (0, 6), seat=seat, harnesses=["hames", "mender"], pilot=["scenarios/ash"], temperature=0.25)

    swept = lab.bench("run")

    assert (swept["exit"], swept["complete"], swept["sessions"], swept["missing"]) == (0, True, 8, {})
    assert lab.scores() == [
        (f"{harness}@s{skill}", word, 1, skill / 6)
        for harness in ("hames", "mender")
        for skill in (0, 6)
        for word in ("ash", "elm")
    ]
    everything = sorted((one for stage in ("probe", "pilot", "main") for one in lab.records(stage)), key=BY_START)
    stages = [(one.stage, one.cell.tier if one.stage != "probe" else "") for one in everything]
    assert stages == [("probe", "")] * 4 + [("pilot", "s0")] * 2 + [("main", "s0")] * 4 + [("main", "s6")] * 4
    assert lab.store.study().registered <= everything[0].started

    bodies = [one.body for one in lab.server.requests]
    sent = {(body["temperature"], body["reasoning_effort"], body["max_tokens"]) for body in bodies}
    assert sent == {(0.25, "low", 1000)}
    assert {one.headers["authorization"] for one in lab.server.requests} == {"Bearer dummy-lab-key"}
    ours, theirs = (lab.store.results().cells[Cell(name, "s6")][0] for name in ("hames", "mender"))
    seen = theirs.conditions
    assert (seen.agent_version, seen.effort, seen.temperature, seen.max_output) == ("1.4.2", "low", 0.25, 1000)
    assert (seen.wire, seen.context, seen.tools, seen.preloads_map, seen.home_model) == ("chat", 32_000, 1, False, True)
    assert 100 < seen.prefix_bytes < 300 < ours.conditions.prefix_bytes
    assert (seen.rates.output, seen.rates_source, ours.conditions.home_model) == (2, "config", False)
    assert (theirs.requests, theirs.usage, theirs.cost_usd) == (2, Usage(input=200, output=40), 0.00028)
    assert [*theirs.turns[0].changes] == ["word.txt"]  # and not the guest's own .mender
    assert "word.txt" in theirs.turns[0].steps[0].calls[0].arguments["command"]

    rows = lab.pit.ledger()
    assert len(rows) == len(lab.server.requests)
    assert sum(row["cost_usd"] for row in rows) == pytest.approx(swept["spent_usd"]) == len(rows) * 0.00014
    assert not [*(lab.pit.home / "bench-rooms").glob("*/")]
    assert b"dummy-lab-key" not in b"".join(path.read_bytes() for path in lab.store.folder.rglob("*.json*"))

    assert lab.bench("run")["sessions"] == 8
    assert len(lab.server.requests) == len(rows)
    block = lab.bench("report")["recommendation"]["routing_toml"]
    assert "mender" in (lab.store.folder / "report.html").read_text()
    (lab.pit.home / "config.toml").write_text(block)
    assert lab.pit.run("Say so.")["seat"] in ("s0", "s6")


def test_a_corrected_price_reaches_the_report_and_an_outdated_grade_is_named(lab):
    lab.plan()
    lab.bench("run")
    lab.plan(seat={"price": {"input": 10, "output": 20}})
    lab.bench("run")
    write_scenario(lab.folder / "scenarios/ash", **{"grader/more": ""})

    report = lab.bench("report")

    assert report["overall"]["cells"][0]["cost"]["usd"] == pytest.approx(0.0028)
    assert ["other rates" in one or "grader of ash" in one for one in report["caveats"]][-2:] == [True, True]


def test_an_estimate_runs_nothing_and_is_measured_once_there_are_sessions(lab):
    lab.plan(3, (0, 6))
    before = lab.bench("run", "--estimate")
    assert (lab.server.requests, lab.store.folder.exists()) == ([], False)
    assert [(one["stage"], one["sessions_left"], one["basis"]) for one in before["stages"]][2:] == [
        ("tier s0", 3, "assumed"),
        ("tier s6", 3, "assumed"),
    ]

    assert lab.bench("run", "--until", "s0")["missing"] == {"hames@s6": "unfinished: it has 0 of 3 sessions"}
    last = lab.bench("run", "--estimate")["stages"][-1]
    assert (last["basis"], last["usd"]) == ("measured", pytest.approx(3 * 0.00028))


def test_nothing_is_spent_unless_the_gate_is_green(lab):
    write_scenario(lab.folder / "scenarios/ash", **{"grader/hidden.sh": "true"})
    lab.plan()
    error = lab.bench("run")["error"]
    assert (error["code"], lab.server.requests) == ("not_sane", [])
    assert "passes the untouched fixture" in error["message"]


def test_the_gate_runs_again_before_a_later_stage(lab, tmp_path):
    """Its grader needs a program, which goes missing."""
    (program := tmp_path / "tools/judge").parent.mkdir()
    program.write_text("#!/bin/sh\nsh hidden.sh\n")
    program.chmod(0o755)
    write_scenario(lab.folder / "scenarios/ash", SCENARIO.replace("sh hidden.sh", str(program)))
    lab.plan()
    lab.server.always(lambda request: program.unlink() or say("ready"))
    assert lab.bench("run")["error"]["code"] == "not_sane"
    assert (len(lab.records("probe")), lab.records()) == (1, [])


@pytest.mark.parametrize("harness", ["hames", "mender"])
def test_a_worker_can_read_no_grader_solution_result_or_other_key(lab, install, monkeypatch, harness):
    install()
    monkeypatch.setenv("PYTHONPATH", f"{lab.folder}:{lab.pit.home}")  # which the sandbox would show
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-other-key")
    (lab.pit.home.parent / ".claude").mkdir()
    (lab.pit.home.parent / ".claude/CLAUDE.md").write_text("The user's own rules.")
    lab.plan(harnesses=[harness])
    places = [BUILT_IN / "F/F01-wrong-operator/solution/shapes.py", lab.folder / "scenarios/ash/grader/hidden.sh"]
    places += [lab.store.folder / "study.json", BUILT_IN.parent / "plan.py"]
    probe = "".join(f"head -c1 {shlex.quote(str(path))} >/dev/null 2>&1 && echo read || echo no;" for path in places)
    after_the_probe(lab, lambda request: say("Done.") if request.results else bash(f"{probe} env | grep -c dummy-"))

    lab.bench("run")

    assert lab.records()[0].turns[0].steps[0].calls[0].result.split()[:5] == ["no", "no", "no", "read", "0"]
    assert "own rules" not in json.dumps([request.body for request in lab.server.requests])


def test_each_session_starts_afresh_and_its_turns_are_one_conversation(lab):
    turns = '[[turns]]\nsay = "Look around."\n[[turns]]\nsay = "6 * 7"\n'
    write_scenario(lab.folder / "scenarios/ash", turns + SCENARIO)
    lab.plan(repetitions=2)
    look = bash("ls -A . /tmp/mark 2>/dev/null; git log --oneline | wc -l; touch mark /tmp/mark")
    after_the_probe(lab, lambda request: look if request.last == "Look around." else say("Done."))

    lab.bench("run", "--workers", "1")

    first, second = lab.records()
    for record in (first, second):
        assert record.turns[0].steps[0].calls[0].result.split() == [".:", ".git", "notes.txt", "word.txt", "1"]
    assert [(turn.answer, turn.requests) for turn in first.turns] == [("Done.", 2), ("42", 0), ("Done.", 1)]
    assert first.conditions.fast_path_answers == 1
    assert "Look around." in lab.server.requests[-1].text


def test_protocol_and_task_failures_are_kept_apart(lab):
    cases = {
        "ash": (say("I would write ash."), "protocol"),
        "elm": (Turn(calls=[Call("write", '{"path": ')]), "protocol"),
        "yew": (say("I won't.", stop="refusal"), "protocol"),
        "oak": (call("python", script="word.txt"), "protocol"),
        "fir": (call("write", path="word.txt", content="elm"), "task"),
        "bay": (call("write", path="word.txt", content="bay"), None),
    }
    lab.plan(len(cases))

    def reply(request):
        return next(first for word, (first, _) in cases.items() if f"word {word}" in request.text)

    after_the_probe(lab, lambda request: say("Done.") if request.results else reply(request))
    lab.bench("run")
    assert {one.scenario: one.failure for one in lab.records()} == {word: case[1] for word, case in cases.items()}


def test_a_cell_whose_plumbing_fails_is_dropped_whole_and_named_until_it_works(lab):
    lab.plan(2, (3, 6))
    is_down = lambda request: request.body["model"] == "skill-6" and "word elm" in request.text  # noqa: E731
    lab.server.always(lambda request: Fail(401) if is_down(request) else lab.player(request))

    swept = lab.bench("run", "--workers", "1")

    assert (swept["exit"], swept["sessions"], [*swept["missing"]]) == (1, 2, ["hames@s6"])
    assert "failed 3 times on elm. Seat 's6'" in swept["missing"]["hames@s6"]
    assert [*lab.store.results().cells] == [Cell("hames", "s3")]
    assert [(one.failure, one.grade) for one in lab.store.read(lab.store.set_aside)] == [("plumbing", None)] * 3

    lab.server.always(lab.player)
    assert lab.bench("run")["complete"]
    assert [score for *_, score in lab.scores()] == [
        solves(model, word) for model in ("skill-3", "skill-6") for word in ("ash", "elm")
    ]


def test_a_guest_that_crashes_at_the_probe_costs_nothing_more(lab, install):
    install("echo no such module >&2; exit 1")
    lab.plan(harnesses=["mender", "hames"])
    swept = lab.bench("run")
    assert "on probe" in swept["missing"]["mender@s6"]
    assert "no such module" in swept["missing"]["mender@s6"]
    assert {str(one.cell) for one in lab.records()} == {"hames@s6"}


def test_cells_are_run_again_when_their_harness_changes_version(lab, install):
    program = install()
    lab.plan(1, (0, 6), harnesses=["hames", "mender"])
    lab.bench("run", "--until", "s0")
    ours = lab.store.path("main", Cell("hames", "s0")).read_bytes()
    program.write_text(program.read_text().replace("1.4.2", "1.5.0"))

    swept = lab.bench("run")

    assert swept["complete"]
    assert "mender@s0 is run again" in swept["stderr"]
    assert [one.conditions.agent_version for one in lab.records() if one.cell.harness == "mender"] == ["1.5.0"] * 2
    assert [one.conditions.agent_version for one in lab.store.read(lab.store.set_aside)] == ["1.4.2"]
    assert lab.store.path("main", Cell("hames", "s0")).read_bytes() == ours


def test_variants_and_side_studies_change_only_what_they_name(lab, install):
    install()
    script = SCENARIO.replace('word.txt."', 'word.txt."\ncheck = "test -s word.txt"')
    write_scenario(lab.folder / "scenarios/ash", script)
    more = """
        [variants.bare]
        checks = false
        config.permissions.deny = ["touch"]
        [variants.held]
        agent = "mender"
        checks = true
        [sides.reasoning]
        seat = "s6"
        harnesses = ["mender"]
        off.effort = "none"
        on = { effort = "high", body = { seed = 7 } }
    """
    lab.plan(harnesses=["hames", "bare", "mender", "held"], more=more)
    after_the_probe(lab, lambda request: say("Done.") if request.results else bash("touch other"))

    assert lab.bench("run")["complete"]

    by_cell = {str(one.cell): one for one in lab.records()}
    assert {cell: (one.turns[0].cause, one.conditions.effort) for cell, one in by_cell.items()} == {
        "hames@s6": ("checks_failed", "uncontrolled"),
        "bare@s6": ("no_changes", "uncontrolled"),
        "mender@s6": ("unverified", "uncontrolled"),
        "held@s6": ("checks_failed", "uncontrolled"),
        "mender@s6+reasoning-off": ("unverified", "none"),
        "mender@s6+reasoning-on": ("unverified", "high"),
    }
    assert {one.body.get("reasoning_effort") for one in lab.server.requests if "seed" in one.body} == {"high"}


def test_a_harness_that_lists_the_files_first_is_seen_to(lab, install):
    program = install()
    program.write_text(program.read_text().replace('"content": task', '"content": f"{task} {os.listdir()}"'))
    lab.plan(harnesses=["hames", "mender"])
    lab.bench("run", "--until", "probe")
    assert [(one.cell.harness, one.conditions.preloads_map) for one in lab.records("probe")] == [
        ("hames", False),
        ("mender", True),
    ]


def test_regrading_needs_no_model_and_a_changed_task_is_refused(lab):
    lab.plan(2, (0,))
    lab.bench("run")
    requests = len(lab.server.requests)
    lenient = {"grader/hidden.sh": "grep -qi ash word.txt", "wrong/word.txt": "elm"}
    write_scenario(lab.folder / "scenarios/ash", **lenient)

    regraded = lab.bench("regrade")

    assert (regraded["sessions"], len(lab.server.requests)) == (2, requests)
    assert regraded["changes"] == [{"cell": "hames@s0", "scenario": "ash", "repetition": 1, "before": 0, "after": 1}]
    assert sorted((one.scenario, one.failure) for one in lab.records()) == [("ash", None), ("elm", "task")]

    write_scenario(lab.folder / "scenarios/ash")
    assert "1 session got a new grade" in lab.bench("run")["stderr"]
    write_scenario(lab.folder / "scenarios/ash", **{"fixture/word.txt": "a hint"})
    assert [lab.bench(command)["error"]["code"] for command in ("regrade", "run")] == ["study_changed"] * 2


def test_claims_cannot_be_changed_after_the_first_session_but_the_budget_can(lab):
    lab.plan(skills=(0, 6), claims=["spread-narrows"])
    lab.bench("run", "--until", "probe")
    lab.plan(skills=(0, 6), claims=["spread-narrows", {"better": "s6", "than": "s0"}])
    assert "The claims have changed" in lab.bench("run")["error"]["message"]
    lab.plan(skills=(0, 6), claims=["spread-narrows"], budget_usd=9)
    assert lab.bench("run", "--until", "probe")["exit"] == 0


def test_a_record_in_the_wrong_cell_or_there_twice_is_refused(lab):
    lab.plan(skills=(0, 6))
    lab.bench("run")
    weak, strong = (lab.store.path("main", Cell("hames", tier)) for tier in ("s0", "s6"))
    own, other = weak.read_text(), strong.read_text()
    for text, problem in (
        (other, "it is from hames@s6"),
        (other.replace('"tier":"s6"', '"tier":"s0"'), "worked by hames on skill-6"),
        (own + own, "there twice"),
        (own.replace('"repetition":1', '"repetition":2'), "no such session"),
        (own.replace(lab.store.study().id, "other"), "another study"),
        (own.replace('"version":1', '"version":2'), "format version 2"),
        ("{\n" + own, "Line 1 of"),
    ):
        weak.write_text(text)
        with pytest.raises(Exception, match=problem):
            lab.store.results()
    weak.write_text(other)
    assert lab.bench("run")["error"]["code"] == "wrong_cell"


@pytest.mark.parametrize(
    ("keys", "code", "words"),
    [
        ({"budget_usd": None}, "no_budget", "--max-usd"),
        ({"seat": {"price": None}}, "bad_config", "no known price"),
        ({"seat": {"api_key_env": "LAB_KEY"}}, "missing_key", "LAB_KEY"),
        ({"harnesses": ["hames", "codex"]}, "wire_mismatch", "responses"),
        ({"harnesses": ["codex"], "seat": {"wires": ["chat", "responses"], "body": {"seed": 1}}}, "bad_config", "body"),
        ({"harnesses": ["mender"], "seat": {"context": 2000}}, "seat_too_small", "4,000"),
        ({"harnesses": ["absent"]}, "guest_missing", "not installed"),
        ({"harnesses": ["mendr"]}, "unknown_agent", "mender"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_made(lab, install, keys, code, words):
    install()
    (lab.pit.home / "guests/absent.toml").write_text(MENDER.replace('"mender"', '"absent"'))
    lab.plan(**keys)
    error = lab.bench("run")["error"]
    assert (error["code"], lab.server.requests, lab.store.folder.exists()) == (code, [], False)
    assert words in error["message"]
