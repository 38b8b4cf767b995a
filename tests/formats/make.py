"""Keeps a state folder and a notebook as this version writes them. Run it once for each release:

    python -m tests.formats.make

Never make a released archive again: it is the proof that what users stored still opens.
"""

import json
import os
import shutil
import subprocess
import tarfile
from datetime import UTC, datetime
from pathlib import Path

from hames import __version__
from hames.upkeep.tuner.audit import Audit, Entry
from tests.bench.simulated import World, simulate, write
from tests.scripted import ScriptedServer, Turn, call, say
from tests.support import CHECK, DONE, FIX, Sandpit, bash, use
from tests.upkeep.schedules.support import StandIns

MADE_IN = Path("/tmp/hames-formats")
QUESTIONS = '[questions.bug]\ntype = "score"\ninstructions = "Is it a bug?"\ncriteria = ["yes", "no"]\n'
DRAW = "for d in .agents/lanes/design/1/{bold,calm}; do mkdir -p $d; echo $d | tee $d/{direction.md,preview.txt}; done"


def said(pit, *words):
    done = pit.hames(*words, "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def fill(pit):
    """Returns the commands that read it all back."""
    pit.configure("budget.day_usd = 5\npins = ['seats.test.effort']", effort="high", context=32000)
    pit.write(".hames/config.toml", "check_timeout = 77\n")
    pit.write("q.toml", QUESTIONS)
    pit.write("items.txt", "It crashes.\n")
    said(pit, "init", "--yes")
    said(pit, "trust", "--yes")
    said(pit, "memory", "add", "Sums are exact: Σ.", "--why", "Money.", "--name", "sums")
    pit.work(bash(DRAW), DONE, lane="design")
    said(pit, "lane", "pick", "calm")
    failed = pit.work(call("blocked", reason="Which sum?"), task="Add it up.").session
    said(pit, "faults", "label", failed, "model-memory", "memory", "--note", "It forgot.")
    said(pit, "sessions", "send", failed, "The one in calc.py.", "--from", "backend")
    task = said(pit, "task", "new", "Fix the sum", "--check", CHECK)["id"]
    child = use("delegate", tasks=[{"task": "Find the bug.", "scope": ["."], "role": "explore"}])
    worked = pit.work(child, say("A sign."), FIX, DONE, task="", task_id=task).session
    pit.server.always(Turn(first_tokens={"A": 0.9, "B": 0.1}))
    said(pit, "judge", "q.toml", "items.txt")
    said(pit, "schedule", "add", "tidy", "--cron", "@yearly", "--tz", "UTC", "--upkeep", "memory-lint")
    (pit.home / "tuned.toml").write_text('version = 1\n[seats.test]\nmodel = "test-model"\ncontext = 48000\n')
    change = {"key": "seats.test.context", "old": 32000, "new": 48000, "reason": "it compacts often"}
    Audit(pit.home).append(Entry(time=datetime.now(UTC), action="tune", **change))
    study = simulate(World(harnesses={"hames": 1, "pi": 0}, tiers={"small": 0, "large": 1}, scenarios=3))
    write(study, pit.home / "bench/trial")
    return [
        ["config", "show"],
        ["cost", "--by", "session,model,task"],
        ["sessions", "list"],
        ["sessions", "show", worked],
        ["faults"],
        ["task", "log", task],
        ["memory", "search", "sums"],
        ["lane", "list"],
        ["undo", "--list"],
    ]


def main():
    shutil.rmtree(MADE_IN, ignore_errors=True)
    (MADE_IN / "home").mkdir(parents=True)
    path = f"{StandIns(MADE_IN / 'bin').folder}:/usr/bin:/bin"
    (MADE_IN / "bin/python").symlink_to("/usr/bin/python3")
    os.environ.clear()
    os.environ |= {"HOME": f"{MADE_IN}/home", "HAMES_HOME": f"{MADE_IN}/state", "PATH": path, "LANG": "C.UTF-8"}
    with ScriptedServer() as server:
        pit = Sandpit(MADE_IN / "project", MADE_IN / "state", server)
        answers = [[words, said(pit, *words)] for words in fill(pit)]
    (MADE_IN / "answers.json").write_text(json.dumps({"url": server.url, "answers": answers}, indent=1))
    # These name this machine's Python, and none is a record.
    subprocess.run("rm -r state/schedules/run-due.sh state/caches project/.git/hooks", shell=True, cwd=MADE_IN)
    with tarfile.open(Path(__file__).with_name(f"{__version__}.tar.gz"), "x:gz") as archive:
        for name in ("project", "state", "answers.json"):
            archive.add(MADE_IN / name, name, filter=lambda one: None if "__pycache__" in one.name else one)
    shutil.rmtree(MADE_IN)


if __name__ == "__main__":
    main()
