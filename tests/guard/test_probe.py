"""A sandbox that does not start, or litters."""

import os

import pytest

from hames.core.errors import HamesError
from tests.scripted import call
from tests.support import DONE, bash, need_sandbox


@pytest.fixture
def stub_bwrap(tmp_path, monkeypatch):
    def install(script, folder=tmp_path / "stubs"):
        folder.mkdir(exist_ok=True)
        (folder / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "bwrap").chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    return install


def test_a_bubblewrap_that_cannot_run_gives_way_to_landlock_and_says_so(pit, stub_bwrap):
    need_sandbox("landlock")
    stub_bwrap("echo 'setting up uid map: Permission denied' >&2; exit 1")
    assert pit.work(bash("true"), DONE).sandbox == "landlock"
    assert pit.notices()[0] == "bubblewrap can't run: setting up uid map: Permission denied."
    assert "weaker" in pit.notices()[1]


@pytest.mark.parametrize("script", ["exit 1", "exit 0"])
def test_with_no_sandbox_nothing_runs_and_nothing_is_spent(pit, server, stub_bwrap, monkeypatch, tmp_path, script):
    stub_bwrap(script)
    monkeypatch.setattr("hames.guard.landlock.SCRIPT", tmp_path / "missing.py")
    with pytest.raises(HamesError, match=r"no working sandbox .*bubblewrap.*landlock.*--sandbox none"):
        pit.work()
    assert server.requests == []


def test_a_named_backend_has_no_fallback(pit, stub_bwrap):
    stub_bwrap("exit 1")
    with pytest.raises(HamesError, match="no working sandbox"):
        pit.work(sandbox="bubblewrap")


def test_the_launchers_failure_is_not_taken_for_a_commands(pit, stub_bwrap):
    stub_bwrap('case "$*" in *confined*) echo confined;; *) echo "no more mounts" >&2; exit 1;; esac')
    outcome = pit.work(bash("touch ran"))
    assert (outcome.state, outcome.cause) == ("blocked", "sandbox_failed")
    assert "no more mounts" in outcome.reason
    assert not (pit.root / "ran").exists()


def test_a_commands_failure_is_not_taken_for_the_launchers(pit, sandbox):
    assert pit.work(bash("echo 'bwrap: failed' >&2; exit 1"), DONE, sandbox=sandbox).state == "no-op"
    assert pit.results() == ["bwrap: failed\n[exit 1]"]


def test_a_projects_own_bwrap_is_never_used(pit, bubblewrap, stub_bwrap):
    stub_bwrap(f"touch {pit.root}/ran; echo confined", pit.root / "bin")
    assert pit.work(bash("true"), DONE).sandbox == "bubblewrap"
    assert not (pit.root / "ran").exists()


def test_the_folder_is_the_same_before_during_and_after_a_command(pit, sandbox):
    def listing():
        return sorted(str(path.relative_to(pit.root)) for path in pit.root.rglob("*"))

    pit.write(".env", "A=1\n")
    seen = [listing()]
    pit.work(bash("find . -mindepth 1 | cut -c3-"), lambda _: seen.append(listing()) or DONE, sandbox=sandbox)
    assert seen[0] == seen[1] == listing() == sorted(pit.results()[0].splitlines())


def test_the_demo_takes_the_flag_that_the_refusal_names(pit, server):
    server.script(call("blocked", reason="Enough."))
    done = pit.hames("demo", "--seat", "test", "--sandbox", "none")
    assert "sandbox none; session" in done.stdout
