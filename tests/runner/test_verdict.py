"""The state comes from the tree and the checks, never from what the model says."""

import pytest

from hames.core.events import StillRunning
from hames.workspace import job
from tests.scripted import Fail, call, say
from tests.support import CHECK, DONE, FIX, FIXED, bash

NOTE = call("write", path="note.txt", content="note\n")
BREAK = bash("echo 'add = max' > calc.py")
GUARD = "grep -q + calc.py"
FALSE_CLAIMS = [say("All the tests pass.")] * 4


def guard(pit, command):
    pit.configure(top=f"checks = [{command!r}]")


@pytest.mark.parametrize(
    ("steps", "options", "expected"),
    [
        ([FIX, DONE], {"checks": [CHECK]}, ("success", "checks_passed", True, 0)),
        ([FIX, DONE], {}, ("success", "unverified", False, 0)),
        ([FIX, DONE], {"require_verified": True}, ("blocked", "verification_required", False, 3)),
        ([FIX, DONE], {"require_verified": True, "checks": [CHECK]}, ("success", "checks_passed", True, 0)),
        ([say("I fixed it.")], {}, ("no-op", "no_changes", False, 0)),
        ([DONE], {"require_verified": True}, ("no-op", "no_changes", False, 0)),
        ([DONE], {"checks": ["true"]}, ("no-op", "no_changes", True, 0)),
        ([NOTE, bash("rm note.txt"), DONE], {}, ("no-op", "no_changes", False, 0)),
        (FALSE_CLAIMS, {"checks": [CHECK]}, ("stalled", "checks_failed", False, 4)),
        ([NOTE, *FALSE_CLAIMS], {"checks": ["true", CHECK]}, ("stalled", "checks_failed", False, 4)),
        ([call("blocked", reason="Which sum?")], {}, ("blocked", "agent_blocked", False, 3)),
        ([Fail(401)], {}, ("blocked", "provider_refused", False, 3)),
        ([say("No.", stop="refusal")], {}, ("blocked", "provider_refused", False, 3)),
        ([FIX, DONE], {"checks": ["no-such-program"]}, ("blocked", "check_cannot_start", False, 3)),
        ([FIX, DONE], {"checks": ["./calc.py"]}, ("blocked", "check_cannot_start", False, 3)),
        ([FIX, DONE], {"checks": ["python -S -m pytest"]}, ("blocked", "check_cannot_start", False, 3)),
        (FALSE_CLAIMS, {"checks": ["python -S -m unwritten"]}, ("stalled", "checks_failed", False, 4)),
        ([NOTE, FIX], {"max_turns": 2, "checks": [CHECK]}, ("exhausted", "turn_limit", False, 5)),
        ([FIX, DONE], {"max_turns": 2, "checks": [CHECK]}, ("success", "checks_passed", True, 0)),
    ],
)
def test_states(pit, steps, options, expected):
    outcome = pit.work(*steps, **options)
    assert (outcome.state, outcome.cause, outcome.verified, outcome.exit_code) == expected
    assert outcome.requests == len(steps)


def test_a_false_claim_is_handed_back_with_the_output(pit, server):
    outcome = pit.work(say("All green."), FIX, DONE, checks=[CHECK])
    assert "AssertionError: wrong sum" in server.requests[1].last
    assert (outcome.cause, [check.exit_code for check in outcome.checks]) == ("checks_passed", [0])


def test_an_edit_after_the_models_own_passing_check_is_checked_again(pit, server):
    outcome = pit.work(FIX, bash(CHECK), BREAK, *FALSE_CLAIMS, checks=[CHECK])
    assert server.requests[2].last == "(no output)"
    pit.git("add", "-A")
    assert outcome.state == "stalled"
    assert [(check.exit_code, check.tree) for check in outcome.checks] == [(1, pit.git("write-tree").strip())]


def test_evidence_goes_stale_at_the_next_edit(pit):
    outcome = pit.work(DONE, FIX, checks=["true", CHECK], max_turns=2)
    assert (outcome.state, outcome.checks, outcome.changed) == ("exhausted", [], ["calc.py"])


def test_blocked_gives_the_reason_and_what_changed(pit):
    outcome = pit.work(NOTE, call("blocked", reason="I need the staging password."), checks=[CHECK])
    assert (outcome.reason, outcome.changed, outcome.checks) == ("I need the staging password.", ["note.txt"], [])


@pytest.mark.parametrize(
    ("steps", "options", "state", "ran"),
    [
        ([FIX, DONE], {}, "success", [GUARD]),
        ([say("It subtracts.")], {}, "no-op", []),
        ([NOTE, DONE], {"checks": ["true"]}, "success", ["true"]),
        ([NOTE, DONE], {"no_check": True}, "success", []),
    ],
    ids=["run on a change", "skipped for a question", "replaced by a goal", "skipped by no-check"],
)
def test_configured_checks(pit, steps, options, state, ran):
    guard(pit, GUARD)
    outcome = pit.work(*steps, **options)
    assert (outcome.state, [event["command"] for event in pit.events("check")]) == (state, ran)


def test_a_goal_runs_where_the_user_is_and_a_configured_check_at_the_top(pit):
    folder = pit.write("sub/here", "").parent
    guard(pit, "test -e calc.py")
    assert pit.work(NOTE, DONE, folder=folder).changed == ["sub/note.txt"]
    assert pit.events("outcome")[0]["outcome"]["verified"]
    assert pit.work(DONE, task="other", folder=folder, checks=["test -e here"]).verified


def test_a_configured_check_that_was_already_red_blocks_with_no_retry(pit):
    guard(pit, GUARD)
    outcome = pit.work(NOTE, DONE)
    assert (outcome.state, outcome.cause, outcome.requests) == ("blocked", "check_already_failing", 2)
    assert "failed on the starting tree too" in outcome.reason
    assert pit.read("note.txt") == "note\n"


@pytest.mark.parametrize(
    "damage", ["echo > calc.py", "rm calc.py", "rm calc.py; mkdir calc.py; touch calc.py/x", "ln -sf /dev/null calc.py"]
)
def test_a_newly_broken_check_is_handed_back(pit, damage):
    pit.write("calc.py", FIXED)  # not committed: the starting tree is the folder, not HEAD
    guard(pit, GUARD)
    outcome = pit.work(bash(damage), DONE, DONE, bash("rm -rf calc.py; echo + > calc.py"), DONE)
    assert outcome.cause == "checks_passed"
    assert sum(event.get("on_starting_tree", False) for event in pit.events("check")) == 1


@pytest.mark.parametrize("installed_by", ["PYTHONPATH", "pth file"])
def test_the_starting_tree_is_imported_in_place_of_an_editable_install(pit, monkeypatch, tmp_path, installed_by):
    pit.write("src/lib.py", "ok = True\n")
    site = tmp_path / "site"
    site.mkdir()
    if installed_by == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", str(pit.root / "src"))
    else:
        (site / "lib.pth").write_text(str(pit.root / "src"))
    pit.write("check.py", f"import site\nsite.addsitedir({str(site)!r})\nimport lib\nassert lib.ok\n")
    guard(pit, "python -S check.py")
    damage, mend = (bash(f"echo 'ok = {value}' > src/lib.py") for value in (False, 1))
    outcome = pit.work(damage, DONE, mend, DONE, allow_read=[str(site)])
    assert outcome.cause == "checks_passed"


def test_a_check_that_never_could_import_the_project_is_not_the_runs_fault(pit):
    pit.write("src/lib.py", "")
    guard(pit, "python -c 'import lib'")
    outcome = pit.work(FIX, DONE)
    assert (outcome.cause, outcome.requests) == ("check_already_failing", 2)
    assert "PYTHONPATH=src" in outcome.reason


def test_a_module_that_the_run_removed_is_its_fault(pit):
    guard(pit, "python -c 'import calc'")
    assert pit.work(bash("rm calc.py"), DONE, bash("touch calc.py"), DONE).cause == "checks_passed"


@pytest.mark.parametrize(("backend", "secret_is"), [("auto", "-e"), ("none", "-f")])
def test_the_starting_tree_has_the_ignored_dependencies_and_its_own_build_output(pit, backend, secret_is):
    pit.write(".gitignore", ".env\nbuild/\n")
    for name in (".env", "node_modules/dep.js", "build/out"):
        pit.write(name, "")
    guard(pit, f"cp calc.py build/out && test {secret_is} .env && cat node_modules/dep.js && grep -q def calc.py")
    outcome = pit.work(BREAK, DONE, call("blocked", reason="I give up."), sandbox=backend)
    assert outcome.cause == "agent_blocked"
    assert pit.read("build/out") == "add = max\n"


def test_checking_the_starting_tree_deletes_nothing_from_a_real_environment(pit):
    pit.write("env/pyvenv.cfg", "")
    pit.write("env/old.py", "old")
    guard(pit, GUARD)
    outcome = pit.work(bash("touch env/new.py; echo new > env/old.py"), DONE)
    assert outcome.cause == "check_already_failing"
    assert (pit.read("env/new.py"), pit.read("env/old.py")) == ("", "new\n")


def test_a_check_on_the_starting_tree_has_git_but_not_the_users_index(pit):
    guard(pit, "git log -1 && git add -A && grep -q def calc.py")
    assert pit.work(BREAK, DONE, call("blocked", reason="I give up.")).cause == "agent_blocked"
    assert pit.git("show", ":calc.py") == "add = max\n"


def test_a_change_to_a_file_too_large_to_store_does_not_stop_the_comparison(pit, monkeypatch):
    monkeypatch.setattr("hames.workspace.survey.MAX_STORED_BYTES", 100)
    pit.write("data.bin", "x" * 200)
    guard(pit, "grep -q def calc.py")
    outcome = pit.work(bash("echo y >> data.bin"), BREAK, DONE, FIX, DONE)
    assert (outcome.cause, outcome.changed) == ("checks_passed", ["calc.py", "data.bin"])


def test_a_check_that_hangs_shows_progress_and_is_killed(pit, monkeypatch):
    monkeypatch.setattr(job, "PROGRESS_SECONDS", 0)
    pit.configure(top="check_timeout = 2")
    check = "echo $$ > .git/pid; echo collecting; sleep 600"
    shown = []
    is_it_there = bash("sleep 0.2; kill -0 $(cat .git/pid)")
    outcome = pit.work(DONE, is_it_there, call("blocked", reason="It hangs."), checks=[check], show=shown.append)
    assert [result.exit_code for result in outcome.checks] == [None]
    assert "did not finish in" in pit.server.requests[1].last
    assert any(isinstance(event, StillRunning) and event.last_line == "collecting" for event in shown)
    assert "No such process" in pit.server.requests[2].last


@pytest.mark.parametrize(
    ("steps", "checks"),
    [([bash("sleep 600")], []), ([DONE], ["sleep 600"]), ([say("Hm", cut_at=0.5, then="hang")], [])],
    ids=["in a command", "in a check", "in a reply"],
)
def test_the_time_limit_ends_any_wait(pit, steps, checks):
    outcome = pit.work(*steps, checks=checks, max_seconds=1)
    assert (outcome.state, outcome.cause, outcome.changed) == ("exhausted", "time_limit", [])


@pytest.mark.parametrize(("steps", "state", "changed"), [([DONE], "no-op", []), ([FIX, DONE], "success", ["calc.py"])])
def test_what_a_check_leaves_behind_is_not_the_workers_change(pit, steps, state, changed):
    outcome = pit.work(*steps, checks=["echo $$ > report.xml"])
    assert (outcome.state, outcome.verified, outcome.changed) == (state, True, changed)
    assert "Changed while the checks ran: report.xml" in pit.notices()


def test_a_check_that_rewrites_the_tree_is_run_again_on_the_result(pit):
    outcome = pit.work(FIX, DONE, checks=["grep -q tidy calc.py || echo '# tidy' >> calc.py"])
    pit.git("add", "-A")
    assert (outcome.verified, outcome.checks[0].tree) == (True, pit.git("write-tree").strip())


def test_a_pass_does_not_stand_once_a_later_check_has_broken_the_tree(pit):
    outcome = pit.work(FIX, *FALSE_CLAIMS, checks=[CHECK, "echo 'add = max' > calc.py"])
    assert outcome.state == "stalled"


def test_a_change_that_a_check_undoes_is_no_success(pit):
    outcome = pit.work(FIX, DONE, checks=["git checkout -q calc.py"])
    assert (outcome.state, outcome.changed) == ("no-op", [])


def test_an_edit_to_an_ignored_file_is_named(pit):
    pit.write(".gitignore", "local.py\n")
    outcome = pit.work(call("write", path="local.py", content="x = 1\n"), DONE)
    assert (outcome.state, outcome.reason) == ("no-op", "Only files that git ignores changed: local.py.")


def test_damage_to_an_ignored_file_is_not_blamed_on_the_starting_tree(pit):
    pit.write(".gitignore", "local.py\n")
    pit.write("local.py", "x = 1\n")
    pit.configure('checks = ["python -S local.py"]')
    damage, mend = (call("write", path="local.py", content=text) for text in ("x = (\n", "x = 2\n"))
    assert pit.work(damage, FIX, DONE, mend, DONE, allow=["> local.py"]).cause == "checks_passed"
    assert "Also changed, but ignored by git, so outside the diff and undo: local.py" in pit.notices()


def test_a_misspelt_check_is_named_before_the_first_request(pit):
    pit.work(DONE, checks=["pytets -q", "cd . && true", "X=1 true"])
    events = pit.events()
    before = events[: [event["type"] for event in events].index("request")]
    warnings = [event["text"] for event in before if "PATH" in event.get("text", "")]
    assert warnings == ["The check `pytets` is not on PATH. If that is a slip, stop the run."]


@pytest.mark.parametrize(("text", "remark"), [("", "was empty"), ("<tool_call>{}</tool_call>", "tool call as text")])
def test_a_last_reply_that_is_no_answer_is_pointed_out(pit, text, remark):
    pit.work(say(text))
    assert any(remark in notice for notice in pit.notices())


def test_a_check_script_that_the_run_broke_goes_back_to_it(pit):
    pit.write("build.sh", "#!/bin/sh\ntrue\n").chmod(0o755)
    outcome = pit.work(
        bash("echo ture >> build.sh"), DONE, bash("sed -i.b /ture/d build.sh"), DONE, checks=["./build.sh"]
    )
    assert outcome.cause == "checks_passed"
