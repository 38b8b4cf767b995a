"""A snapshot that goes by what it knew must equal one that looks at every file."""

import itertools
import os
import subprocess
import time

import pytest

from hames.core.outcome import Ending
from hames.core.project import Project
from hames.workspace.snapshots import Snapshots
from hames.workspace.survey import SETTLING_SECONDS, Survey

FILES = "mkdir d e shut; for f in a b c f g h private d/x e/x shut/x; do echo $f > $f; done; chmod 600 private h"
CHANGES = [
    "chmod 640 a",
    "chmod 600 a",  # in the same second, which git may not notice
    "chmod 644 private",
    "chmod +x b",
    "echo more >> h",
    "rm c; ln -s a c",
    "rm f; mkfifo f",
    "mv d moved; ln -s moved d",
    "rm -r e",
    "chmod 000 shut g",
    "chmod 755 shut; chmod 664 g",
    "echo x > $'\\xff'; chmod 600 $'\\xff'",
]


@pytest.fixture
def state_of(pit, tmp_path):
    """With no store named, it is a new one."""
    numbers = itertools.count()

    def take(store=None):
        snapshots = Snapshots(Project.around(pit.root), store or tmp_path / f"store{next(numbers)}")
        snapshots.take()
        return snapshots.latest_state()

    shell(pit, FILES)
    return take


def shell(pit, command):
    subprocess.run(["bash", "-ec", command], cwd=pit.root, check=True)


def settle(pit, state_of):
    time.sleep(SETTLING_SECONDS + 0.1)
    state_of(pit.home)
    state_of(pit.home)


def test_settled_files_are_not_looked_at_and_no_change_to_them_is_missed(pit, state_of, monkeypatch):
    settle(pit, state_of)
    with monkeypatch.context() as patch:
        patch.setattr(Survey, "_look_at", lambda self, path: pytest.fail(f"looked at {path}"))
        assert state_of(pit.home).modes == {"private": 0o600, "h": 0o600}

    for command in CHANGES:
        shell(pit, command)
        assert state_of(pit.home) == state_of(), command

    assert state_of(pit.home).modes == {"a": 0o600, "g": 0o664, "h": 0o600, os.fsdecode(b"\xff"): 0o600}


def test_a_snapshot_that_is_cut_short_or_has_lost_its_notes_costs_the_next_nothing(pit, state_of, monkeypatch):
    def cut_short(self, *arguments):
        raise Ending("interrupted", "Interrupted.")

    settle(pit, state_of)
    shell(pit, "chmod 640 a; chmod 644 h")
    with monkeypatch.context() as patch:
        patch.setattr(Snapshots, "_add", cut_short)
        with pytest.raises(Ending):
            state_of(pit.home)
    assert state_of(pit.home).modes == {"a": 0o640, "private": 0o600}

    [notes] = pit.home.glob("snapshots/*/survey.json")
    for damage in (b"", b"[]", b'{"modes": 1}'):
        notes.write_bytes(damage)
        assert state_of(pit.home).modes == {"a": 0o640, "private": 0o600}
