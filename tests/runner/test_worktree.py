from pathlib import Path

import pytest

from hames.core.errors import HamesError
from tests.scripted import ScriptedServer, say
from tests.support import BUGGY, CHECK, DONE, FIX, FIXED, bash, wait_until


def test_a_second_writer_is_told_and_offered_a_worktree(pit, server):
    with ScriptedServer() as slow:
        slow.script(say("Hm", cut_at=0.5, then="hang"))
        pit.configure(top=f'[seats.slow]\nmodel = "m"\nbase_url = "{slow.url}"')
        with pit.start("run", "go", "--seat", "slow") as first:
            wait_until(lambda: slow.requests)
            told = []
            for options in ({}, {"worktree": True}, {"read_only": True}):
                pit.work(DONE, **options)
                told.append(any("Another session" in text and "--worktree" in text for text in pit.notices()))
            first.terminate()
            first.communicate()
    assert told == [True, False, False]


def test_a_worktree_run_changes_only_its_own_branch_and_can_be_undone_there(pit, sandbox):
    commit = bash(f"git -c user.name=t -c user.email=t@example.invalid commit -qam fix; touch {pit.root}/stray")
    outcome = pit.work(FIX, commit, DONE, checks=[CHECK], worktree=True, sandbox=sandbox)
    worktree = Path(outcome.worktree)
    assert (outcome.verified, outcome.changed) == (True, ["calc.py"])
    assert (pit.read("calc.py"), pit.git("status", "--porcelain")) == (BUGGY, "")
    assert pit.git("show", f"hames/{worktree.name}:calc.py") == FIXED
    assert pit.hames("undo", cwd=worktree).returncode == 0
    assert (worktree / "calc.py").read_text() == BUGGY


def test_an_unused_worktree_is_removed(pit):
    assert pit.work(DONE, worktree=True).worktree is None
    assert (pit.git("branch", "--list", "hames/*"), len(pit.git("worktree", "list").splitlines())) == ("", 1)


@pytest.mark.parametrize("in_git", [True, False])
def test_a_worktree_needs_a_commit(pit, outside, in_git):
    if in_git:
        pit.git("init", "-q", outside)
    with pytest.raises(HamesError, match="--worktree needs a"):
        pit.work(folder=outside, worktree=True)


def test_a_worktree_that_holds_only_ignored_output_is_kept(pit):
    pit.write(".gitignore", "*.db\n")
    pit.commit()
    outcome = pit.work(bash("echo result > out.db"), DONE, worktree=True)
    assert Path(outcome.worktree, "out.db").read_text() == "result\n"
