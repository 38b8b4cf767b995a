"""Undo is exact, and loses nothing of the user's."""

import json
import os
import random
import shlex
import shutil
import signal
import stat
import time

import pytest

from hames.core.project import Project
from hames.workspace.history import History
from hames.workspace.snapshots import MOST_LOOSE_FILES
from hames.workspace.survey import MAX_STORED_BYTES
from tests.scripted import call, say
from tests.support import BUGGY, CHECK, DONE, FIX, FIXED, bash, contents, wait_until

NAMES = ["a", "b.txt", "é x", "-n", "*", "new\nline", ".hidden", "d", "d/a", "d/e", "d/e/f", "inner/g", "calc.py"]
OPERATIONS = [
    "head -c {size} /dev/urandom > {0}",
    "printf 'line\\r\\n' >> {0}",
    "sed -i s/a/b/ {0}",
    ": > {0}",
    "rm -rf {0}",
    "mv -T {0} {1}",
    "cp -aT {0} {1}",
    "mkdir -p {0}",
    "ln -sfnT {name} {0}",
    "ln {0} {1}",
    "chmod {mode} {0}",
]


def picture(root):
    """Every path's kind, mode and bytes."""
    found = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (os.path.join(folder, name) for name in folders + files):
            mode = os.lstat(path).st_mode
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    found[path] = mode, file.read()
            else:
                found[path] = mode, os.readlink(path) if stat.S_ISLNK(mode) else None
    return found


def random_commands(chance, count):
    def one():
        paths = [shlex.quote(f"./{name}") for name in chance.choices(NAMES, k=2)]
        mode, size = chance.choice(["700", "755", "u+x", "go=", "g+w", "u=rX"]), chance.choice([1, 100, 70_000])
        return chance.choice(OPERATIONS).format(
            *paths, mode=mode, size=size, name=shlex.quote(f"./{chance.choice(NAMES)}")
        )

    return bash("\n".join(one() for _ in range(count)))


def undo(pit, *arguments):
    done = pit.hames("undo", "--json", *arguments)
    return json.loads(done.stdout) | {"exit": done.returncode}


@pytest.mark.parametrize("seed", range(int(os.environ.get("PYTEST_UNDO_SEEDS", 20))))
def test_undo_and_redo_restore_random_shell_operations_byte_for_byte(pit, seed):
    chance = random.Random(seed)
    pit.write(".gitattributes", "* text=auto eol=lf\n")
    pit.git("init", "-q", "inner")
    if seed % 4 == 0:
        shutil.rmtree(pit.root / ".git")
    pit.work(random_commands(chance, 40), DONE, allow=["*"])
    before = picture(pit.root)

    pit.work(*(random_commands(chance, 15) for _ in range(3)), DONE, allow=["*"])
    after = picture(pit.root)
    assert after != before

    assert undo(pit)["left"] == {}
    assert picture(pit.root) == before
    assert undo(pit, "--redo")["left"] == {}
    assert picture(pit.root) == after


def test_undo_lists_previews_and_leaves_git_alone(pit):
    pit.write("old.sh", "old\n").chmod(0o750)
    pit.commit()
    pit.write("old.sh", "stashed\n")
    pit.git("stash", "-q")
    pit.write("staged", "staged\n")
    pit.git("add", "staged")
    before, repository = picture(pit.root), contents(pit.root / ".git")
    outcome = pit.work(bash("sed -i s/-/+/ calc.py; rm old.sh; mkdir made; echo x > made/file"), DONE, task="tidy up")
    after = picture(pit.root)

    [run] = undo(pit, "--list")["runs"]
    assert (run["session"], run["task"], run["status"], run["changed"]) == (
        outcome.session,
        "tidy up",
        "applied",
        outcome.changed,
    )
    preview = undo(pit, "--dry-run")
    assert preview["paths"] == {"calc.py": "restore", "made/": "remove", "made/file": "remove", "old.sh": "recreate"}
    assert "+    return a - b" in preview["diff"]
    assert picture(pit.root) == after

    assert 'Undid "tidy up": 4 paths' in pit.hames("undo").stdout
    assert (picture(pit.root), contents(pit.root / ".git")) == (before, repository)
    assert undo(pit)["error"]["code"] == "nothing_to_undo"


def test_undo_goes_back_run_by_run_and_passes_over_a_question(pit):
    pit.work(bash("echo 1 > n"), DONE)
    pit.resume(bash("echo 2 > n"), DONE, task="two")
    pit.resume(say("It is 2."), task="what is n?")
    undo(pit)
    assert pit.read("n") == "1\n"
    undo(pit)
    assert not (pit.root / "n").exists()
    undo(pit, "--redo")
    undo(pit, "--redo")
    assert pit.read("n") == "2\n"


def test_an_earlier_session_can_be_named(pit):
    first = pit.work(FIX, DONE)
    pit.work(bash("touch later"), DONE)
    assert undo(pit, first.session[:8].upper())["paths"] == {"calc.py": "restore"}
    assert (pit.root / "later").exists()


def test_the_model_is_told_once_what_was_undone(pit, server):
    pit.work(FIX, DONE)
    undo(pit)
    pit.resume(DONE, task="try another way")
    pit.resume(DONE, task="and again")
    assert server.requests[-1].text.count("The user undid your changes to: calc.py") == 1


def test_unrelated_edits_are_left_alone(pit):
    pit.write("mine", "1")
    pit.work(FIX, bash("mkdir made; touch made/x"), DONE)
    pit.write("mine", "2")
    pit.write("made/also-mine", "3")
    assert undo(pit)["exit"] == 0
    assert (pit.read("calc.py"), pit.read("mine"), os.listdir(pit.root / "made")) == (BUGGY, "2", ["also-mine"])


@pytest.mark.parametrize("name", ["calc.py", "made", "deleted"])
def test_undo_stops_at_a_file_that_the_user_has_since_edited(pit, name):
    pit.write("deleted", "old")
    start = picture(pit.root)
    pit.work(FIX, bash("touch made; rm deleted"), DONE)
    pit.write(name, "the user's")
    edited = picture(pit.root)

    refused = undo(pit)
    assert (refused["exit"], refused["error"]["code"]) == (1, "undo_conflict")
    assert refused["error"]["message"].startswith(f"{name} changed after the run")
    assert picture(pit.root) == edited

    undo(pit, "--force")
    assert picture(pit.root) == start
    undo(pit, "--redo")
    assert picture(pit.root) == edited


@pytest.mark.parametrize("lost", ["the store", "a file's copy"])
def test_a_missing_object_never_means_delete(pit, lost):
    blob = pit.git("rev-parse", "HEAD:calc.py").strip()
    pit.work(FIX, DONE)
    if lost == "the store":
        shutil.rmtree(pit.home / "snapshots")
        assert undo(pit)["error"]["code"] == "snapshot_missing"
    else:
        next(pit.home.glob(f"snapshots/*/objects/{blob[:2]}/{blob[2:]}")).unlink()
        assert list(undo(pit)["left"]) == ["calc.py"]
    assert pit.read("calc.py") == FIXED


def test_what_is_outside_undo_is_named_and_never_removed(pit):
    pit.write(".gitignore", "*.db\n")
    pit.write("data.db", "only copy")
    pit.write("edited.db", "one")
    pit.write("big.bin", bytes(MAX_STORED_BYTES + 1))
    pit.work(bash("mv data.db data.bak; echo two >> edited.db; echo x >> big.bin"), FIX, DONE)
    report = undo(pit)
    assert report["paths"] == {"calc.py": "restore"}
    assert sorted(report["left"]) == ["big.bin", "data.bak", "data.db", "edited.db"]
    assert pit.read("data.bak") == "only copy"


def test_a_file_that_was_only_unignored_is_not_removed(pit):
    pit.write(".gitignore", "data\n")
    pit.write("data/only-copy", "kept")
    pit.work(bash("rm .gitignore"), DONE)
    undo(pit)
    assert (pit.read(".gitignore"), pit.read("data/only-copy")) == ("data\n", "kept")


def test_undo_never_writes_through_a_link_that_the_run_planted(pit, outside):
    pit.write("sub/diary", "the project's")
    pit.work(bash(f"rm -r sub; ln -s {outside} sub"), DONE)
    undo(pit)
    assert (pit.read("sub/diary"), (outside / "diary").read_text()) == ("the project's", "private words\n")


def test_a_killed_run_can_be_undone_but_not_while_it_runs(pit, server):
    server.script(FIX, say("Hm", cut_at=0.5, then="hang"))
    with pit.start("run", "go") as process:
        wait_until(lambda: len(server.requests) == 2)
        assert undo(pit)["error"]["code"] == "project_busy"
        process.send_signal(signal.SIGKILL)
        process.communicate()
    assert "killed" in undo(pit)["error"]["message"]
    undo(pit, "--force")
    assert pit.read("calc.py") == BUGGY


def test_a_continued_run_is_undone_as_one(pit):
    pit.work(bash("touch first"), call("blocked", reason="Which?"), checks=[CHECK])
    pit.resume(FIX, DONE)
    assert sorted(undo(pit)["paths"]) == ["calc.py", "first"]


def test_a_continued_run_that_had_changed_nothing_is_not_joined_to_the_one_before(pit):
    pit.work(bash("touch first"), DONE)
    pit.resume(call("blocked", reason="Which?"), task="second")
    pit.resume(bash("touch third"), DONE, task="third")
    assert list(undo(pit)["paths"]) == ["third"]


def test_the_store_is_capped_by_size_and_keeps_the_latest_run(pit):
    pit.configure(top="[undo]\nmax_mb = 1")
    for _ in range(4):
        previous = picture(pit.root)
        pit.work(bash("head -c 400000 /dev/urandom > blob"), DONE)
    pruned = undo(pit, "--prune")
    assert pruned["runs"] == 1
    assert sum(map(len, contents(pit.home / "snapshots").values())) < pruned["bytes"] + 2000 < 2**20
    undo(pit)
    assert picture(pit.root) == previous


def test_a_large_first_snapshot_is_packed_restored_and_pruned(pit):
    for number in range(MOST_LOOSE_FILES + 1):
        pit.write(f"many/{number}", f"{number}\n")
    gone = pit.git("hash-object", "many/7").strip()
    pit.work(bash("rm many/7"), DONE)
    pit.work(bash("rm -r many/8*"), DONE)
    [store] = pit.home.glob("snapshots/*")

    def stored():
        return pit.git("--git-dir", store, "cat-file", "--batch-all-objects", "--batch-check")

    assert (gone in stored(), len([*store.glob("objects/??/*")]) < 20) == (True, True)
    history = History(Project.around(pit.root), pit.home)
    history.forget(history.entries()[0])
    undo(pit, "--prune")
    undo(pit)
    assert (gone in stored(), pit.read("many/88"), len([*store.glob("objects/pack/*.pack")])) == (False, "88\n", 1)


def test_old_runs_are_pruned_without_being_asked(pit):
    for number in range(2):
        pit.work(bash(f"echo {number} > n"), DONE)
    history = History(Project.around(pit.root), pit.home)
    oldest = history.entries()[0]
    history.forget(oldest)
    oldest.time -= 31 * 86400
    history.save(oldest)
    os.utime(history.folder / "pruned", (time.time() - 7200,) * 2)
    pit.work(DONE)
    assert len(undo(pit, "--list")["runs"]) == 1


def test_a_newer_or_damaged_record_is_refused_by_name(pit):
    pit.work(FIX, DONE)
    [record] = pit.home.glob("undo/*/*.json")
    record.write_text('{"version": 2}')
    assert "format version 2" in undo(pit)["error"]["message"]
    record.write_text("{")
    assert str(record) in undo(pit)["error"]["message"]


def test_undo_goes_on_into_the_session_before(pit):
    before = picture(pit.root)
    for name in ("one", "two"):
        pit.work(bash(f"touch {name}"), DONE)
    assert [pit.hames("undo").returncode for _ in range(3)] == [0, 0, 1]
    assert picture(pit.root) == before


def test_undo_says_where_a_moved_ignored_file_is_now(pit):
    pit.write(".gitignore", "*.db\n")
    for name in ("sub/code.py", "sub/local.db"):
        pit.write(name, name)
    pit.work(bash("mv sub moved"), DONE)
    report = json.loads(pit.hames("undo", "--json").stdout)
    assert report["left"]["sub/local.db"] == "is ignored by git, and is now at moved/local.db"
    assert ("moved" in report["left"], "moved/" in report["paths"]) == (True, False)


def test_an_undo_says_when_the_run_that_was_taken_up_still_stands(pit):
    pit.work(FIX, call("blocked", reason="Hm"))
    pit.write("mine.txt", "")
    pit.resume(call("write", path="new.py", content=""), DONE, task="Go on.")
    assert ["takes another undo" in pit.hames("undo").stdout for _ in range(2)] == [True, False]
