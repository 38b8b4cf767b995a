"""Rules over the parsed shell, and commands that would discard work."""

import os
import pty
import shlex

import pytest

from hames.config.schema import PermissionsConfig
from hames.core.asking import Answer
from hames.guard.parsing import parse
from hames.guard.rules import Rules
from tests.scripted import call, say
from tests.support import BUGGY, CHECK, DONE, FIX, Person, bash, contents, use


def judge(line, **settings):
    rules, commands = Rules(PermissionsConfig(**settings), ()), parse(line)
    return "deny" if any(map(rules.denying, commands)) else "ask" if any(map(rules.asking, commands)) else "allow"


@pytest.fixture
def unsaved(pit):
    """Work that git does not have: an edit, a new file and an ignored folder, all from before the run."""
    pit.write(".gitignore", "data/\n")
    pit.commit()
    for name in ("calc.py", "draft.txt", "data/results.csv"):
        os.utime(pit.write(name, "two days of work\n"), (1e9, 1e9))
    return contents(pit.root)


@pytest.mark.parametrize(
    "line",
    [
        "git clean -fd",
        "git log; git clean",
        "cd sub && git clean -fd",
        "false || git clean &",
        "yes | git clean -i",
        "echo $(git clean -fd)",
        'echo "a `git clean` b"',
        "diff <(git clean) x",
        "x=$(git clean)",
        "cat <<EOF\n$(git clean)\nEOF",
        "cat <<EOF\n`git clean`\nEOF",
        "(git log && { git clean; })",
        "if true; then for a in b; do git clean; done; fi",
        "tidy() { git clean; }; tidy",
        "bash -c 'git clean'",
        "sh -euc \"bash -lc 'git log; git clean'\"",
        "bash <<EOF\ngit clean\nEOF",
        "bash <<< 'git clean'",
        "eval git clean",
        "trap 'git clean' EXIT",
        "A=1 env -u B C=2 timeout -s 9 5 nice -n 1 git clean",
        "ls | xargs -n 1 git clean",
        "find . -exec git clean {} ';'",
        "/usr/bin/git -C sub -c a=b clean",
        "g'i't \"clean\"",
        "\\git \\\n clean",
        "git 2>/dev/null clean",
        "verb=clean; git $verb",
    ],
)
def test_a_rule_finds_its_command_wherever_it_stands(line):
    assert judge(line, deny=["git clean"], allow=["*"]) == "deny"
    assert judge(line, ask=["git clean"], allow=["git"]) == "ask"


@pytest.mark.parametrize(
    "line",
    [
        "echo git clean",
        "git commit -m 'git clean'",
        "git log clean",
        "cat <<'EOF'\n$(git clean)\nEOF",
        "ls # git clean",
    ],
)
def test_mere_words_are_no_command(line):
    assert judge(line, deny=["git clean"]) == "allow"


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u3000", "\t"])
def test_a_rule_holds_whatever_space_was_pasted_into_it(space):
    assert judge("git clean -f", deny=[f"git{space}clean"]) == "deny"


@pytest.mark.parametrize("line", ["$(echo git) clean", "git $(echo clean)", "echo git clean | sh", 'eval "$X"'])
def test_a_command_that_is_put_together_as_it_runs_asks_if_there_are_rules(line):
    assert (judge(line, deny=["git clean"]), judge(line)) == ("ask", "allow")


@pytest.mark.parametrize(
    ("line", "decision"),
    [
        ("cd src && git log --stat | grep py | head", "allow"),
        ("git log 2>/dev/null", "allow"),
        ("git log; touch x", "ask"),
        ("git log > x", "ask"),
        ("git log $(touch x)", "ask"),
        ("git logs", "ask"),
        ("./git log", "ask"),
        ("git log --all", "ask"),
        ("git log --all -p", "deny"),
    ],
)
def test_every_part_must_be_allowed_and_deny_beats_ask_beats_allow(line, decision):
    allow = ["cd", "git log", "grep", "head"]
    assert judge(line, default="ask", allow=allow, ask=["git log --all"], deny=["git log -p"]) == decision


@pytest.mark.parametrize("line", ["rm -rf x", "rm -fr x", "rm -r -v -f x", "rm x -rf"])
def test_short_options_match_in_any_order(line):
    assert judge(line, deny=["rm -rf"]) == "deny"


def test_a_denied_line_runs_no_part_asks_nobody_and_does_not_end_the_run(pit):
    pit.configure(top='[permissions]\ndeny = ["curl"]')
    person = Person(True)
    outcome = pit.work(bash("touch first; curl --version"), DONE, approver=person, allow=["curl"])
    assert "forbidden by the rule deny = 'curl'" in pit.results()[0]
    assert (outcome.state, person.asked) == ("no-op", [])


def test_what_cannot_be_parsed_does_not_run(pit):
    assert pit.work(bash("touch ran\necho 'open"), DONE).state == "no-op"
    assert pit.results()[0].startswith("Not run:")


def test_with_nobody_to_ask_the_run_ends_blocked_and_prints_the_flag_that_works(pit, server):
    pit.configure(top='[permissions]\nask = ["touch"]')
    server.script(bash("touch made"), say("I can't do it."))
    outcome = pit.run("make it")
    assert (outcome["state"], outcome["cause"], outcome["exit"]) == ("blocked", "permission_refused", 3)
    assert "Only the user can allow it, with --allow touch" in pit.results()[0]

    server.script(bash("touch made"), DONE)
    assert pit.run(*shlex.split(outcome["reason"].partition("hames run ")[2]))["changed"] == ["made"]


def test_a_refused_ask_does_not_spoil_a_success_but_turns_a_stall_into_blocked(pit):
    outcome = pit.work(bash("git clean -f"), *[DONE] * 4, checks=[CHECK])
    assert outcome.cause == "permission_refused"
    outcome = pit.work(bash("git clean -f"), FIX, DONE, checks=[CHECK])
    assert (outcome.state, [one.allow_with for one in outcome.refused]) == ("success", ["--allow 'git clean'"])


@pytest.mark.parametrize(("typed", "made"), [(b"y\n", True), (b"\n", False), (b"yes please no\n", False)])
def test_a_person_at_the_terminal_is_asked(pit, server, typed, made):
    pit.configure(top='[permissions]\nask = ["touch"]')
    server.script(bash("echo hi && touch made"), DONE)
    ours, theirs = pty.openpty()

    def take_terminal():
        os.setsid()
        os.close(os.open(os.ttyname(0), os.O_RDWR))

    with pit.start("run", "go", stdin=theirs, stderr=theirs, preexec_fn=take_terminal) as process:
        screen = b""
        while b"[y/N]" not in screen:
            screen += os.read(ours, 4096)
        os.write(ours, typed)
        process.communicate(timeout=60)
    assert b"| echo hi && touch made" in screen
    assert ((pit.root / "made").exists(), process.returncode) == (made, 0 if made else 3)


@pytest.mark.parametrize(
    "command",
    [
        "git reset --hard",
        "git clean -fdx",
        "git clean -fX calc.pyc",
        "git checkout -- .",
        "git restore calc.py",
        "git stash && git stash drop",
        "rm -rf data",
        "rm -rf *",
        "rm -rf .git",
        "cd data && rm *.csv",
        "rm -r {data,other}",
        'for f in $(ls data); do rm "data/$f"; done',
        "find . -name '*.csv' -delete",
        "echo > data/results.csv",
        "mv draft.txt data/results.csv",
    ],
)
def test_what_would_discard_work_asks_first(pit, unsaved, command):
    outcome = pit.work(bash(command), DONE)
    assert (outcome.cause, contents(pit.root)) == ("permission_refused", unsaved)


def test_the_write_tool_asks_before_it_replaces_an_ignored_file(pit, unsaved):
    outcome = pit.work(call("write", path="data/results.csv", content=""), DONE)
    assert "undo can't restore files that git ignores" in outcome.refused[0].what
    assert contents(pit.root) == unsaved


def test_what_the_run_made_itself_can_be_deleted_unasked(pit, unsaved):
    assert pit.work(bash("echo x > data/scratch"), bash("rm data/scratch draft.txt"), DONE).refused == []


def test_an_approved_reset_has_a_checkpoint_and_undo_brings_back_all_but_the_ignored(pit, unsaved):
    person = Person(True)
    pit.work(bash("git reset --hard"), bash("git clean -fdx"), DONE, approver=person)
    assert len(person.asked) == 2
    assert "ignored files" in person.asked[1]
    assert [event["moment"] for event in pit.events("tree")][:3] == ["start", "checkpoint", "checkpoint"]
    assert pit.read("calc.py") == BUGGY

    assert "data/results.csv, which is ignored by git" in pit.hames("undo").stdout
    assert pit.read("calc.py") == pit.read("draft.txt") == "two days of work\n"


@pytest.mark.parametrize("line", ["rm -Rf x", "rm --recursive --force x", "rm -r --force x"])
def test_a_rule_knows_the_other_spellings_of_its_options(line):
    assert (judge(line, deny=["rm -rf"]), judge("rm -r x", deny=["rm -rf"])) == ("deny", "allow")


def test_a_loop_is_judged_by_each_of_its_values(pit, unsaved):
    assert judge("for verb in log clean; do git $verb; done", deny=["git clean"]) == "deny"
    assert judge("for a in log; do for b in clean; do git $b; done; done", deny=["git clean"]) == "ask"
    assert pit.work(bash("touch a b.tmp; for f in a *.tmp; do rm $f; done"), DONE).refused == []
    outcome = pit.work(bash('for f in a data; do rm -r "$f"; done'), DONE)
    assert [one.allow_with for one in outcome.refused] == ["--allow 'rm -r data'"]


def test_leave_to_remove_one_file_is_no_leave_for_another(pit, unsaved):
    allow = ["rm -r draft.txt"]
    assert pit.work(bash("rm -r draft.txt data"), DONE, allow=allow).cause == "permission_refused"
    assert pit.work(bash("rm -r draft.txt data"), DONE, allow=["rm -r"]).refused == []


def test_a_deny_rule_that_is_added_in_mid_session_holds(pit):
    def forbid(request):
        pit.configure(top='[permissions]\ndeny = ["touch"]')
        return bash("touch late")

    assert pit.work(bash("true"), forbid, DONE).changed == []
    assert "forbidden by the rule deny = 'touch'" in pit.results()[1]


@pytest.mark.parametrize(
    ("command", "named"),
    [("sed -i d data/results.csv", "data/results.csv"), ("touch data/new", "data/new"), ("rm -r build", "build/out")],
)
def test_what_the_shell_does_to_ignored_files_unasked_is_named(pit, unsaved, command, named):
    pit.write(".gitignore", "data/\nbuild/\n")
    pit.write("build/out", "old\n")
    assert pit.work(bash(command), DONE).reason == f"Only files that git ignores changed: {named}."


def test_a_build_that_rewrites_its_output_is_not_worth_a_word(pit):
    pit.write(".gitignore", "build/\n")
    pit.write("build/out", "old\n")
    assert pit.work(bash("echo new > build/out; touch build/more"), DONE).reason == "Nothing changed."


@pytest.mark.parametrize(
    "command", ["git clean -fd", "git checkout --force", "git push nowhere main --force", "git reset HEAD --hard"]
)
def test_the_flag_that_is_printed_for_a_git_command_allows_it(pit, command):
    flag = pit.work(bash(command), DONE).refused[0].allow_with
    assert pit.work(bash(command), DONE, allow=shlex.split(flag)[1:]).refused == []


def test_always_is_kept_for_the_project_until_it_is_revoked(pit, site):
    pit.configure('[permissions]\nask = ["touch"]')
    person = Person(Answer(True, always=True))
    pit.work(bash("touch a"), bash("touch b"), use("fetch", url=site.url), DONE, approver=person)
    assert len(person.asked) == 2

    assert pit.work(bash("touch c"), use("fetch", url=site.url), DONE).refused == []
    assert "--allow touch" in pit.hames("trust", "--yes").stdout

    pit.hames("trust", "--revoke")
    assert pit.work(bash("touch d"), DONE).cause == "permission_refused"


def test_the_model_hears_the_reason_for_a_no(pit):
    pit.configure('[permissions]\nask = ["touch"]')
    pit.work(bash("touch a"), DONE, approver=Person(Answer(False, reason="Use the generator.")))
    assert pit.results()[0].endswith("The reason given: Use the generator.")
