import os
import signal
import subprocess
import threading

import pytest

from hames.core.errors import HamesError
from hames.core.files import locked
from hames.core.project import Project
from hames.workspace import changes, snapshots
from hames.workspace.history import History, Journal
from hames.workspace.snapshots import Snapshots
from hames.workspace.survey import MAX_STORED_BYTES
from tests.support import CHECK, DONE, FIX, bash, contents

COMMIT = "git add -A && git -c user.name=t -c user.email=t@example.invalid commit -qm m"


def shell(folder, command):
    subprocess.run(["bash", "-ec", command], cwd=folder, check=True, capture_output=True)


def watch(pit, command, root=None):
    """What changed, and the patch."""
    store = Snapshots(Project.around(root or pit.root), pit.home)
    before = store.take()
    shell(root or pit.root, command)
    after = store.take()
    changed = store.changed(before, after)
    return changed, store.patch(before, after, changed)


@pytest.mark.parametrize("in_git", [True, False], ids=["repository", "plain folder"])
@pytest.mark.parametrize(
    ("setup", "command", "changed"),
    [
        ("", "echo x >> calc.py; echo y > new.txt", ["calc.py", "new.txt"]),
        ("", "rm calc.py", ["calc.py"]),
        ("", "mv calc.py 'é *.py'", ["calc.py", "é *.py"]),
        ("", "touch calc.py", []),
        ("echo a > f", "echo b > f", ["f"]),
        ("", "chmod +x calc.py", ["calc.py"]),
        ("ln -s calc.py link", "ln -sfn nowhere link; ln -s / root", ["link", "root"]),
        ("", "rm calc.py; mkdir calc.py; touch calc.py/x", ["calc.py", "calc.py/x"]),
        ("mkdir d; touch d/x", "rm -r d; touch d", ["d", "d/x"]),
        ("mkdir d; touch d/x", "mv d e; ln -s e d", ["d", "d/x", "e/x"]),
        ("git init -q inner; touch inner/x", "echo y > inner/x; git init -q new; touch new/y", ["inner/x", "new/y"]),
        ("echo '*.log' > .gitignore", "touch debug.log", []),
        ("touch notes", "echo notes > .gitignore; echo x > notes", [".gitignore", "notes"]),
        ("touch notes", "echo notes > .gitignore", [".gitignore"]),
        ("", "mkdir -p a/__pycache__ node_modules; touch a/__pycache__/x node_modules/x .coverage", []),
        ("", "mkdir -p .agents/{tasks,skills}; touch .agents/{tasks,skills}/x", [".agents/skills/x"]),
        ("", "touch -- -rf $'a\\nb' ':(top)x'; mkfifo pipe", ["-rf", ":(top)x", "a\nb"]),
        ("echo '* text=auto' > .gitattributes; echo a > f", "printf 'a\\r\\n' > f", ["f"]),
    ],
)
def test_what_counts_as_a_change(pit, in_git, setup, command, changed):
    shell(pit.root, setup if in_git else f"rm -rf .git; {setup}")
    assert watch(pit, command)[0] == changed


@pytest.mark.parametrize(
    ("setup", "command", "changed"),
    [
        ("echo '*.lock' > .gitignore; touch a.lock; git add -f a.lock", "echo x > a.lock", ["a.lock"]),
        ("mkdir venv; touch venv/x.py; git add venv", "echo x > venv/x.py", ["venv/x.py"]),
        ("echo private > .git/info/exclude", "touch private", []),
        ("git update-index --assume-unchanged calc.py", "echo x >> calc.py", ["calc.py"]),
        ("", f"echo x >> calc.py; {COMMIT}", ["calc.py"]),
        ("", "rm -rf .git", []),
        (
            f"git init -q lib; (cd lib; touch x; {COMMIT}); git submodule add ./lib; git submodule absorbgitdirs",
            "echo y > lib/x; touch lib/new",
            ["lib/new", "lib/x"],
        ),
    ],
)
def test_what_git_knows_about_a_file_hides_no_change(pit, setup, command, changed):
    shell(pit.root, setup)
    assert watch(pit, command)[0] == changed


def test_a_worktree_is_a_project_of_its_own(pit, tmp_path):
    pit.git("worktree", "add", "-q", tmp_path / "linked")
    assert watch(pit, "echo x >> calc.py; touch ../project/other", tmp_path / "linked")[0] == ["calc.py"]


def test_a_stray_empty_git_folder_above_does_not_widen_the_project(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "plain").mkdir()
    assert Project.around(tmp_path / "plain").root == tmp_path / "plain"


def test_a_large_file_counts_but_is_not_stored(pit):
    pit.write("big.bin", os.urandom(MAX_STORED_BYTES + 1))
    changed, patch = watch(pit, "echo x >> big.bin; echo '# note' >> calc.py")
    assert changed == ["big.bin", "calc.py"]
    assert patch.endswith("+# note\nbig.bin changed, and is too large to show\n")
    assert sum(map(len, contents(pit.home).values())) < 100_000


def test_an_unreadable_file_is_left_out_and_named(pit):
    pit.write("locked", "x").chmod(0)
    if os.access(pit.root / "locked", os.R_OK):
        pytest.skip("root can read any file")
    assert pit.work(FIX, DONE).changed == ["calc.py"]
    assert "Unreadable, so left out of the tree: locked" in pit.notices()


def test_a_name_that_is_not_utf8_is_reported_and_sent_cleanly(pit, server):
    try:
        pit.write(os.fsdecode(b"old\xff"), "")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    outcome = pit.work(bash("touch $'caf\\xe9'; rm old*; ls"), DONE)
    assert outcome.changed == ["caf\ufffd", "old\ufffd"]
    assert "caf\ufffd" in server.requests[1].last


def test_a_run_from_a_subfolder_sees_the_whole_project(pit):
    folder = pit.write("sub/x", "").parent
    assert pit.work(bash("touch here ../above"), DONE, folder=folder).changed == ["above", "sub/here"]


def test_a_state_folder_inside_the_project_is_not_part_of_the_tree(pit, monkeypatch):
    pit.home = pit.root / "state"
    monkeypatch.setenv("HAMES_HOME", str(pit.home))
    pit.configure()
    assert pit.work(FIX, DONE, checks=[CHECK]).changed == ["calc.py"]


def test_a_state_folder_that_is_the_project_is_refused(pit, monkeypatch):
    pit.home = pit.root
    monkeypatch.setenv("HAMES_HOME", str(pit.home))
    pit.configure()
    with pytest.raises(HamesError, match="HAMES_HOME"):
        pit.work(DONE)


def test_the_home_folder_is_never_snapshotted(pit, scratch_home):
    with pytest.raises(HamesError, match="Run it inside a project's folder"):
        pit.work(folder=scratch_home)
    shell(scratch_home, "git init -q; mkdir notes")
    with pytest.raises(HamesError, match="Run `git init` here first"):
        pit.work(folder=scratch_home / "notes")


def test_a_run_leaves_the_repository_alone_and_no_litter(pit, tmp_path, monkeypatch):
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temp"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(pit.root / ".git/index"))  # as in a hook
    pit.configure(top="checks = [\"python -S -c 'import calc'\"]")
    before = contents(pit.root)

    outcome = pit.work(bash("echo '(' > calc.py"), DONE, FIX, DONE)

    assert outcome.verified
    assert contents(pit.root) == before | {pit.root / "calc.py": pit.read("calc.py").encode()}
    assert list((tmp_path / "temp").iterdir()) == []
    assert [path.name for path in pit.home.iterdir() if path.stat().st_mode & 0o077] == ["config.toml"]


def test_a_failed_snapshot_is_visible_and_no_tool_runs_without_one(pit):
    pit.write(".git/index", "not an index")
    outcome = pit.work(bash("touch ran"))
    assert (outcome.state, outcome.cause, outcome.changed) == ("blocked", "snapshot_failed", None)
    assert not (pit.root / "ran").exists()


def test_a_project_with_too_many_files_is_refused(pit, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_FILES", 0)
    assert "Ignore some in .gitignore" in pit.work(DONE).reason


def test_an_interrupted_wait_for_the_first_snapshot_can_be_taken_up_again(pit, monkeypatch):
    monkeypatch.setattr(changes, "PATIENCE_SECONDS", 60)
    project = Project.around(pit.root)
    store = Snapshots(project, pit.home)
    tracker = changes.Changes(store, lambda event: None, None, Journal(History(project, pit.home), "s", "r", "task"))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with locked(next(pit.home.glob("snapshots/*/lock"))):
        tracker.begin()
        threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGALRM]).start()
        with pytest.raises(KeyboardInterrupt):
            tracker.starting_tree()
    signal.signal(signal.SIGALRM, previous)
    assert tracker.starting_tree() == pit.git("write-tree").strip()


def test_a_newer_store_is_refused(pit):
    pit.work(DONE)
    next(pit.home.glob("snapshots/*/hames-version")).write_text("2\n")
    with pytest.raises(HamesError, match="format version 2"):
        pit.work()
