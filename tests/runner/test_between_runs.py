"""What the user edits before an unfinished run is taken up stays the user's."""

import pytest

from tests.scripted import call
from tests.support import DONE, FIX, bash

BLOCKED = call("blocked", reason="Which?")
MINE = "my own work\n"


@pytest.fixture(autouse=True)
def committed(pit):
    for name in ("notes.txt", "old.txt"):
        pit.write(name, "committed\n")
    pit.commit()


def test_it_is_neither_the_runs_change_nor_out_of_its_scope(pit):
    pit.work(FIX, bash("touch calc_helper"), BLOCKED, scope=["calc*"])
    pit.write("notes.txt", MINE)
    pit.write("new/file", MINE)
    (pit.root / "old.txt").unlink()

    outcome = pit.resume(DONE)

    assert (outcome.state, outcome.changed) == ("success", ["calc.py", "calc_helper"])


def test_what_the_run_then_does_to_it_is_the_runs(pit):
    pit.work(BLOCKED)
    pit.write("notes.txt", MINE)

    assert pit.resume(bash("echo committed > notes.txt"), DONE).changed == ["notes.txt"]


@pytest.mark.parametrize("name", ["notes.txt", "calc.py"], ids=["another file", "one that the run changed"])
def test_git_may_not_discard_it_unasked(pit, name):
    pit.work(FIX, BLOCKED)
    pit.write(name, MINE)

    outcome = pit.resume(bash(f"git checkout -- {name}"), DONE)

    assert (pit.read(name), len(outcome.refused)) == (MINE, 1)


def test_the_run_may_still_discard_its_own_work(pit):
    pit.work(FIX, BLOCKED)
    pit.write("notes.txt", MINE)

    assert pit.resume(bash("git checkout -- calc.py"), DONE).cause == "no_changes"


def test_the_runs_earlier_work_still_counts_after_the_store_is_pruned(pit):
    pit.work(FIX, BLOCKED)
    pit.write("notes.txt", MINE)
    pit.resume(BLOCKED)
    assert pit.hames("undo", "--prune").returncode == 0

    assert pit.resume(DONE).changed == ["calc.py"]


def test_after_a_kill_nothing_can_be_told_apart_so_all_is_the_runs_and_all_is_guarded(pit):
    pit.work(FIX, BLOCKED)
    records = pit.log_path().read_text().splitlines(keepends=True)
    pit.log_path().write_text("".join(records[:-1]))
    pit.write("notes.txt", MINE)

    outcome = pit.resume(bash("git checkout -- notes.txt"), DONE)

    assert (outcome.changed, pit.read("notes.txt")) == (["calc.py", "notes.txt"], MINE)
