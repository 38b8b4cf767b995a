"""A task that can be taken up from any point, and what must hold after any mishap.

Set PYTEST_MISHAPS to a number of rounds for a longer search, with a new seed.
"""

import json
import os
import random
import sqlite3
import subprocess
from contextlib import closing

from hames.sessions.log import read_events
from tests.support import BUGGY, CHECK, DONE, FIX, FIXED, bash

LONG_SEARCH = int(os.environ.get("PYTEST_MISHAPS", 0))
DRAFT = "Not committed, and not to be lost.\n"
RUN = ("run", "--json", "Do the chores.", "--check", CHECK)
STEPS = {
    "made-1": bash("seq 3000 > list && echo made-1"),
    "made-2": bash("mkdir -p deep/er && cp list deep/er && echo made-2"),
    "made-3": bash("echo more >> draft.txt && echo made-3"),
    "Replaced calc.py": FIX,
}


def dice():
    return random.Random(None if LONG_SEARCH else 1)


def next_step(request):
    return next((step for sign, step in STEPS.items() if not any(sign in text for text in request.results)), DONE)


def finish(pit):
    """As a person would: go on with the session, or start again if it never began."""
    outcome = json.loads(pit.hames("run", "--json", "--continue").stdout)
    if outcome.get("error", {}).get("code") in ("no_session", "bad_usage"):
        outcome = json.loads(pit.hames(*RUN).stdout)
    assert (outcome.get("verified"), pit.read("calc.py")) == (True, FIXED), outcome


def take_back(pit):
    while (done := pit.hames("undo", "--force", "--json")).returncode == 0:
        pass
    assert json.loads(done.stdout)["error"]["code"] == "nothing_to_undo", done.stdout
    files = {path.name: path.read_text() for path in pit.root.iterdir() if path.name not in (".git", "__pycache__")}
    assert files == {"calc.py": BUGGY, "draft.txt": DRAFT}


def assert_sound_records(pit, torn_lines):
    with closing(sqlite3.connect(pit.home / "ledger.sqlite")) as ledger:
        assert ledger.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert len(pit.ledger()) >= len(pit.server.requests), "a call was made that the ledger doesn't know of"
    cut_short = [one for one in pit.server.refusals if one.startswith("the body is not valid UTF-8 JSON")]
    assert pit.server.refusals == cut_short[:torn_lines], pit.server.refusals  # a kill can tear a request too
    for store in pit.home.glob("snapshots/*/HEAD"):
        checked = subprocess.run(["git", "--git-dir", store.parent, "fsck"], capture_output=True, text=True)
        assert checked.returncode == 0, checked.stdout + checked.stderr
    damaged = sum(event is None for log in pit.home.glob("sessions/*/*.jsonl") for event in read_events(log))
    assert damaged <= torn_lines
    assert json.loads(pit.hames("status", "--json").stdout)["problems"] == []
