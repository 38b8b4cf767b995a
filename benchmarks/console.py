"""How quickly the console's pages answer, with a million ledger rows and 10,000 sessions.

    python -m benchmarks.console

The sessions are copies of one real scripted run, spread over a year and 40 projects.
It needs the `dev` extra and Chromium.
"""

import argparse
import json
import os
import random
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import urllib3

from hames.core.project import Project
from hames.ledger import quarters
from hames.ledger.store import Ledger
from tests.console.browsing import Visit, chromium, console
from tests.scripted import ScriptedServer, call
from tests.support import CHECK, DONE, FIX, Sandpit, bash

YEAR, PROJECTS, LONG = 365 * 86400, 40, 5000
INSERT = (
    "INSERT INTO requests (time, session, run, project, model, task, agent, status, input, cache_read, cache_write,"
    " output, reasoning, cost_usd) VALUES (?, ?, ?, ?, ?, ?, 'hames', 'ok', 5, 90000, 2600, 1000, 0, 0.08)"
)
# The longest wait for a frame, while it scrolls from top to bottom and then steps through records.
FRAMES = """async () => {
  const rows = document.getElementById("rows"), gaps = [];
  const frame = async (act) => { const t = performance.now(); act(); await new Promise(requestAnimationFrame);
    gaps.push(performance.now() - t); };
  rows.scrollTop = 0;
  for (let step = 0; step < 20; step++) await new Promise(requestAnimationFrame);
  for (let step = 0; step < 200; step++) await frame(() => (rows.scrollTop += 300));
  for (let step = 0; step < 30; step++)
    await frame(() => document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "k", bubbles: true })));
  return gaps;
}"""


def fill(pit, sessions, rows):
    """Returns a task and a long session."""
    task = json.loads(pit.hames("task", "new", "Fix the sum", "--check", CHECK, "--json").stdout)["id"]
    steps = [step for number in range(12) for step in (bash(f"seq {number} 400"), call("read", path="calc.py"))]
    real = pit.work(*steps, FIX, DONE, task="", task_id=task).session
    text, pick, requests = pit.log_path().read_text(), random.Random(1), []
    lines = text.splitlines(keepends=True)
    pit.log_path().with_stem("f" * 12).write_text(
        "".join([*lines[:6], *(lines[6:-6] * LONG)[: LONG - 12], *lines[-6:]])
    )
    roots = [pit.root.with_name(f"app{number}") for number in range(PROJECTS)]
    for number in range(sessions):
        id, root, moment = f"{number:012x}", pick.choice(roots), time.time() - 7200 - pick.uniform(0, YEAR)
        log = pit.home / "sessions" / Project(root, root).key / f"{id}.jsonl"
        for folder in (root, log.parent):
            folder.mkdir(exist_ok=True)
        log.write_text(text.replace(real, id).replace(str(pit.root), str(root)))
        os.utime(log, (moment, moment))
        labels = id, f"r{id}", str(root), f"model-{pick.randrange(6)}", f"t{number // 10}" if number % 2 else None
        requests += [(moment + 45 * turn, *labels) for turn in range(rows // sessions)]
    with closing(Ledger(pit.home)) as ledger:
        with ledger.transaction():
            ledger.execute_many(INSERT, sorted(requests))
        quarters.refresh(ledger)
    return task, "f" * 12


def seconds_for(url):
    started = time.monotonic()
    if (status := urllib3.request("GET", url, timeout=60).status) != 200:
        raise SystemExit(f"{url} answered {status}")
    return time.monotonic() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, ScriptedServer() as server:
        os.environ |= {"HOME": f"{name}/home", "HAMES_HOME": f"{name}/hames"}
        pit = Sandpit(Path(name, "src/project"), Path(name, "hames"), server)
        task, long = fill(pit, options.sessions, options.rows)
        project = f"projects/{Project.around(pit.root).key}"
        pages = ["", "spend", "spend?by=project&days=all", "spend?by=task&days=365", "spend/sessions", "spend/prefix"]
        pages += ["spend/sessions?model=model-1", "sessions", "sessions?from=5000", f"sessions/{long}"]
        pages += [f"sessions/{long}/records/2502", f"sessions/{long}/news?from={LONG}", "projects", project]
        pages += [f"{project}/tasks/{task}", f"{project}/memory", f"{project}/lanes/design", "bench"]
        with console(pit) as url:
            print("| Page | First, s | Median of 3 more, s |\n|---|---:|---:|")
            for page in pages:
                first, *later = (seconds_for(url + page) for _ in range(4))
                print(f"| /{page} | {first:.2f} | {statistics.median(later):.2f} |", flush=True)
            with chromium() as browser:
                visit, started = Visit(browser, url), time.monotonic()
                page = visit.go(f"sessions/{long}")
                page.locator("#rows [aria-current]").wait_for()
                print(
                    f"{page.locator('#rows > ol > li').count():,} records drawn in {time.monotonic() - started:.2f} s"
                )
                gaps = sorted(page.evaluate(FRAMES))
                middle, late = gaps[len(gaps) // 2], gaps[len(gaps) * 95 // 100]
                print(f"Frames: median {middle:.0f} ms, 95th percentile {late:.0f} ms, longest {gaps[-1]:.0f} ms")


if __name__ == "__main__":
    main()
