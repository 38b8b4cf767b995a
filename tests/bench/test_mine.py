import json
import os
import subprocess
import sys

import pytest

from hames.bench.catalogue import scenarios_for
from hames.bench.mining.candidate import runnable
from hames.bench.mining.miner import mine
from hames.bench.mining.wording import request_of
from hames.bench.sanity import try_controls
from hames.bench.scenario import read_scenario
from hames.bench.trees import File
from hames.core.errors import HamesError
from hames.core.files import try_lock
from tests.support import contents

CHECK = 'for file in {files}; do sh "$file" || exit; done'
WHOLE = CHECK.replace("{files}", "tests/*")
BUGGY, FIXED = "add() { echo $(($1 - $2)); }\n", "add() { echo $(($1 + $2)); }\n"
ZERO = '. ./calc.sh; test "$(add 2 0)" = 2\n'
SUM = '. ./calc.sh; test "$(add 2 3)" = 5\n'
MESSAGE = "Make add give the sum and not the difference"


def commit(pit, message, files):
    for name, content in files.items():
        pit.write(name, content) if content is not None else (pit.root / name).unlink()
    pit.git("add", "-A")
    pit.git("commit", "-q", "--allow-empty", "--allow-empty-message", "--cleanup=verbatim", "-m", message)
    return pit.git("rev-parse", "HEAD").strip()


def fix(pit, message=MESSAGE, files=None):
    return commit(pit, message, {"calc.sh": FIXED, "tests/test_sum.sh": SUM} | (files or {}))


@pytest.fixture
def repo(pit, monkeypatch):
    commit(pit, "Start", {"calc.sh": BUGGY})
    commit(pit, "Test it", {"tests/test_zero.sh": ZERO})
    monkeypatch.chdir(pit.root)
    return pit


@pytest.fixture
def out(tmp_path):
    return tmp_path / "mined"


def dig(out, check=CHECK, revisions=(), limit=20, seconds=60):
    return mine(out, check, revisions, limit, seconds, lambda mined: None)


def only(out, **options):
    (made,) = dig(out, **options).made
    return read_scenario(out / made.scenario)


def refusal(out, **options):
    with pytest.raises(HamesError) as caught:
        dig(out, **options)
    return caught.value


def test_the_command_makes_a_sane_scenario_and_leaves_the_checkout_alone(repo, out):
    made = fix(repo, f"{MESSAGE}\n\nSigned-off-by: A <a@example.invalid>\n")
    commit(repo, "Later", {"later.txt": "from the future"})
    repo.write("calc.sh", "not committed")
    before = contents(repo.root)
    done = repo.hames("bench", "mine", out, "--check", CHECK, "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["looked_at"], result["stopped"]) == (0, 5, "end")
    assert result["passed_over"] == {"no_tests": 2, "only_tests": 1, "no_parent": 1}
    assert contents(repo.root) == before
    (scenario,) = scenarios_for([str(out)], out)
    assert sorted(scenario.fixture) == ["calc.py", "calc.sh", "tests/test_zero.sh"]
    assert scenario.fixture["calc.sh"] == File(BUGGY)
    assert (scenario.grader, scenario.solution) == ({"tests/test_sum.sh": File(SUM)}, [{"calc.sh": File(FIXED)}])
    assert scenario.script.turns[0].say.endswith(f"\n\n{MESSAGE}")
    assert "tests/test_zero.sh" in scenario.script.acceptance
    assert made in (out / scenario.name / "scenario.toml").read_text()
    assert made[:6] not in repr(scenario.task) + scenario.name
    assert try_controls(scenario).scores == {"null": 0, "prose": 0, "oracle": 1}


@pytest.mark.parametrize(
    ("message", "name", "why"),
    [
        ("Offer a way to total two numbers", "plus", "the message lacks: plus"),
        ("Offer plus, which totals two numbers", "plus", None),
        ("Fix add", "add", "too short"),
        ("", "add", "too short"),
        ("Deal with comments from yesterday's review", "add", "doesn't speak of"),
    ],
)
def test_tests_are_shown_unless_the_message_is_enough(repo, out, message, name, why):
    test = SUM.replace("add", name)
    fix(repo, message, {"calc.sh": BUGGY + FIXED.replace("add", name), "tests/test_sum.sh": test})
    scenario = only(out, limit=1)
    (turn,) = scenario.script.turns
    assert ("tests/test_sum.sh" in scenario.fixture, bool(turn.check)) == (bool(why), bool(why))
    assert (why or "are hidden") in (out / scenario.name / "scenario.toml").read_text()
    assert not why or turn.check in turn.say
    assert scenario.grader == {"tests/test_sum.sh": File(test)}


def test_files_come_through_as_git_holds_them(repo, out):
    odd = "-a \"b\" 'c' $(touch pwned)\n\x1b[31m\\é.sh"
    os.symlink("calc.sh", repo.root / "link")
    repo.write("run", "#!/bin/sh\n").chmod(0o755)
    start = {".gitattributes": "tests export-ignore\nid export-subst\n", "id": "$Format:%H$", "blob": b"\xff\0\r\n"}
    commit(repo, "More", start | {odd: "x", "old": "moved", "was-file": "x", "was-folder/a": "x", "venv/x": "x"})
    (repo.root / "module").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    commit(repo, "A submodule", {os.fsdecode(b"caf\xe9"): "x"} if sys.platform == "linux" else {})
    repo.git("rm", "-qr", "was-folder", "was-file")
    (repo.root / "run").chmod(0o644)
    moves = {odd: None, "old": None, "new": "moved", "was-file/a": "y", "was-folder": "y", f"tests/test_{odd}": SUM}
    fix(repo, f'{MESSAGE} """ \\ \x1b[2J\x7f\n\n[[checks]]\r\n"', moves)
    done = repo.hames("bench", "mine", out, "--check", CHECK)
    assert "made 1 scenario" in done.stdout
    assert "changes a submodule" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    (scenario,) = scenarios_for([str(out)], out)
    fixture = scenario.fixture
    assert (fixture["link"], fixture["run"].kind) == (File("calc.sh", "link"), "program")
    assert (fixture["id"].data, fixture["blob"].data) == (b"$Format:%H$", b"\xff\0\r\n")
    assert {odd, "tests/test_zero.sh"} <= fixture.keys()
    assert sorted(scenario.solution[0]) == ["calc.sh", "new", "run", "was-file/a", "was-folder"]
    assert '""" \\ �\n\n[[checks]]\n"' in scenario.script.turns[0].say
    folder = out / scenario.name / "fixture"
    before = set(os.listdir(folder))
    subprocess.run(scenario.script.turns[0].solution.run, shell=True, cwd=folder, check=True)
    assert before ^ set(os.listdir(folder)) == {odd, "old"}


def test_old_tests_that_the_commit_overturns_are_replaced_and_are_no_acceptance(repo, out):
    commit(repo, "Pin the fault", {"tests/test_old.sh": SUM.replace("5", "-1")})
    fix(repo, files={"tests/test_old.sh": None})
    scenario = only(out, limit=1)
    assert scenario.script.acceptance == CHECK.replace("{files}", "tests/test_zero.sh")
    assert [path for path in scenario.fixture if "test" in path] == ["tests/test_sum.sh", "tests/test_zero.sh"]
    assert only(out / "whole", check=WHOLE, limit=1).script.acceptance is None


def test_a_hidden_grader_drops_the_tests_that_the_commit_deleted(repo, out):
    fix(repo, files={"tests/test_zero.sh": None})
    scenario = only(out, check=WHOLE, limit=1)
    assert (scenario.script.acceptance, scenario.script.checks[0].run) == (
        WHOLE,
        f"rm -f -- tests/test_zero.sh\n{WHOLE}",
    )


def test_a_word_is_unstated_even_if_other_files_had_it(repo, out):
    commit(repo, "Others", {"other.sh": "# plus", "tests/test_other.sh": "# plus", "tests/test_sum.sh": ZERO})
    code = FIXED + FIXED.replace("add", "plus")
    fix(repo, files={"other.sh": "", "calc.sh": code, "tests/test_sum.sh": f"{SUM}plus 1 1"})
    assert dig(out, limit=1).made[0].tests_shown


def test_a_grader_asks_for_the_runners_word_that_tests_passed(repo, out):
    test = "import calc, unittest\nclass T(unittest.TestCase):\n def test(self): assert calc.add(2, 3) == 5\n"
    commit(repo, MESSAGE, {"calc.py": "def add(a, b): return a + b\n", "test_calc.py": test})
    assert only(out, check="python -S -m unittest {files}", limit=1).script.checks[0].prints == r"^OK\b"


def test_each_commit_that_is_passed_over_is_counted_by_its_reason(repo, out):
    commit(repo, "Only tests", {"tests/test_more.sh": ZERO})
    commit(repo, "Red", {"a.sh": "", "tests/test_red.sh": "false"})
    commit(repo, "Wide", {f"wide/{number}": "" for number in range(50)} | {"tests/test_wide.sh": ""})
    commit(repo, "Heavy", {"heavy": "x" * (4 * 2**20 + 1), "tests/test_heavy.sh": ""})
    commit(repo, "Light", {"heavy": None})
    repo.git("checkout", "-qb", "side")
    fix(repo)
    repo.git("checkout", "-q", "-")
    repo.git("merge", "-q", "--no-ff", "side", "-m", "Merge")
    mined = dig(out, revisions=["HEAD~6..HEAD"])
    assert len(mined.made) == 1
    assert mined.passed_over == {"merge": 1, "only_tests": 1, "fails_after": 1, "too_large": 2, "no_tests": 1}


@pytest.mark.parametrize("lucky_runs", [1, 2])
def test_a_flaky_commit_is_dropped(repo, out, lucky_runs):
    """The test passes only in the sandbox where the later commit's test left its luck."""
    fix(repo, files={"tests/test_sum.sh": f'{SUM.strip()} && rm "$(ls $TMPDIR/luck* | head -n 1)"'})
    luck = "; ".join(f"touch $TMPDIR/luck{number}" for number in range(lucky_runs))
    commit(repo, "Leave luck", {"b.sh": "", "tests/test_luck.sh": f"{luck}; . ./calc.sh"})
    assert dig(out, revisions=["HEAD~2..HEAD"]).passed_over == {"passes_before": 1, "flaky": 1}
    assert os.listdir(out) == ["mined.json"]


def test_a_second_run_goes_on_and_keeps_what_the_user_did(repo, out):
    for number in range(3):
        commit(repo, "Break it", {"calc.sh": BUGGY})
        commit(repo, f"{MESSAGE} {number}", {"calc.sh": FIXED, f"tests/test_{number}.sh": SUM})
    first = dig(out, limit=2)
    assert (first.stopped, [one.title[-1] for one in first.made]) == ("limit", ["2", "1"])
    edited, renamed = (out / one.scenario for one in first.made)
    (edited / "scenario.toml").write_text("mine")
    renamed.rename(out / "renamed")
    (out / ".hames-draft/left-by-a-kill/fixture").mkdir(parents=True)
    second = dig(out)
    assert (second.made_earlier, [one.title[-1] for one in second.made]) == (2, ["0"])
    assert sorted(os.listdir(out)) == sorted([edited.name, "renamed", second.made[0].scenario, "mined.json"])
    (out / "mined.json").unlink()
    assert dig(out, revisions=["HEAD^!"]).made_earlier == 1
    assert (edited / "scenario.toml").read_text() == "mine"


def test_a_check_that_has_stopped_working_spoils_no_record(repo, out, monkeypatch):
    fix(repo)
    check = f'test -z "$BROKEN" || exit 9; {CHECK}'
    dig(out, check, limit=1)
    before = contents(out)
    monkeypatch.setenv("BROKEN", "1")
    assert "exits 9" in refusal(out, check=check).message
    assert contents(out) == before


def test_it_stops_where_the_history_no_longer_passes_and_can_go_on(repo, out):
    for number in range(11):
        commit(repo, "Red", {"a.sh": f"# {number}", "tests/test_red.sh": f"false {number}"})
    fix(repo)
    first, second = dig(out), dig(out)
    assert (first.stopped, first.passed_over) == ("failures", {"fails_after": 10})
    assert (second.stopped, second.passed_over["fails_after"]) == ("end", 11)


@pytest.mark.parametrize(
    ("check", "words", "most_looked_at"),
    [
        ("no-such-program {files}", ["can't start", "no-such-program: ", "PATH"], 0),
        ("python -S -c 'import no_such_module'", ["exits 1", "No module named 'no_such_module'", "install"], 2),
        ("cd $INSTALLED && sh tests/test_sum.sh", ["tests some other copy", "PYTHONPATH=src"], 2),
    ],
)
def test_a_check_that_cannot_work_is_refused_early(repo, out, monkeypatch, check, words, most_looked_at):
    for number in range(5):
        fix(repo, files={"calc.sh": f"{FIXED}# {number}", "tests/test_sum.sh": f"{SUM}# {number}"})
    for name in ("INSTALLED", "PYTHONPATH"):  # the second lets the sandbox see the checkout
        monkeypatch.setenv(name, str(repo.root))
    seen = []
    with pytest.raises(HamesError) as caught:
        mine(out, check, [], 20, 60, seen.append)
    assert caught.value.code == "check_unusable"
    assert [word for word in words if word not in caught.value.message] == []
    assert (len(seen), out.exists()) == (most_looked_at, False)


def test_a_check_that_never_ends_is_refused(repo, out):
    fix(repo)
    assert "Raise --timeout" in refusal(out, check="sleep 600", seconds=0.05).message


def test_a_shallow_or_partial_clone_gives_what_it_can(repo, out, tmp_path, monkeypatch):
    fix(repo)
    repo.git("config", "uploadpack.allowFilter", "true")
    for option, reason in (("--depth=1", "no_parent"), ("--filter=blob:none", "unreadable")):
        repo.git("clone", "-q", "--no-checkout", option, repo.root.as_uri(), tmp_path / reason)
        monkeypatch.chdir(tmp_path / reason)
        assert dig(out, revisions=["HEAD^!"]).passed_over == {reason: 1}


def test_bad_input_is_refused_by_name(repo, out, tmp_path, monkeypatch):
    for revision in ("nowhere", f"--output={tmp_path}/written"):
        assert "can't list the history" in refusal(out, revisions=[revision]).message
    assert "is a file" in refusal(repo.root / "calc.sh").message
    assert "the project itself" in refusal(repo.root).message
    out.mkdir()
    for text, words in (('{"version": 2}', "format version 2"), ("{", "is damaged")):
        (out / "mined.json").write_text(text)
        assert words in refusal(out).message
    descriptor = os.open(out, os.O_RDONLY)
    assert try_lock(descriptor)
    assert refusal(out).code == "busy"
    os.close(descriptor)
    monkeypatch.chdir(out)
    assert refusal(out).code == "not_a_project"


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("Fix #387: Handle None (#392)\r\n\r\nCloses #1, #2\r\nCo-authored-by: A\r\nChange-Id: I1\r\n", "Handle None"),
        ("Undo it\n\nThis reverts commit 0a1b2c3d.\n(cherry picked from commit 0a1b2c3d)", "Undo it"),
        ("Mend 0a1b2c3 now https://example.invalid/a/b/pull/3", "Mend now"),
        ("Mend it\n\ndiff --git a/x b/x\n+the answer", "Mend it"),
        ("Note: keep #aa00ff11, 0x00ff00aa, 12345678 and defaced\n\nExpected: 5", None),
    ],
)
def test_the_request_keeps_the_words_and_drops_what_leads_to_the_answer(message, kept):
    assert request_of(message) == (kept or message)


def test_only_what_a_runner_can_take_is_given_as_files():
    support = ["tests/__init__.py", "tests/conftest.py", "tests/test_a.json", "tests/data/a.py", "src/a.py"]
    named = ["a/b_test.go", "src/a.spec.ts", "tests/test_a.py"]
    assert runnable([*support, *named, "tests/mixins.py", "a/testdata/c_test.go"]) == named
    assert runnable([*support, "test/parse.js", "__tests__/a.js"]) == ["__tests__/a.js", "test/parse.js"]
