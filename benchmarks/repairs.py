"""How often a seat repairs a small bug.

    python -m benchmarks.repairs fresh              # the embedded model, guided
    python -m benchmarks.repairs fresh --unguided   # the same model with the five tools

A repair counts when the run ends in a verified success, and the original tests and some hidden ones then pass.
It needs the `dev` extra, for pytest. The bugs are model-written.
Tune on `tuning` only: `fresh` measures nothing once you have looked at its failures.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

import hames

BUGS = Path(__file__).with_name("bugs")


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def holds_up(bug, folder):
    """The visible tests are put back first, in case the model changed them."""
    write_files(folder, {name: text for name, text in bug["files"].items() if "test" in name} | bug["hidden"])
    try:
        done = subprocess.run(bug["hidden_check"], shell=True, cwd=folder, capture_output=True, timeout=60)
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0


def attempt(path, max_seconds):
    bug = tomllib.loads(path.read_text())
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), bug["files"])
        started = time.monotonic()
        outcome = hames.run(bug["task"], checks=[bug["check"]], cwd=folder, max_seconds=max_seconds)
        seconds = time.monotonic() - started
        repaired = outcome.state == "success" and outcome.verified and holds_up(bug, Path(folder))
    if outcome.cause == "check_cannot_start":
        sys.exit(outcome.reason)
    row = [path.stem, outcome.state, outcome.cause, "yes" if repaired else "no", outcome.requests, round(seconds)]
    print("|", " | ".join(map(str, row)), "|", flush=True)
    return repaired, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bugs", choices=sorted(folder.name for folder in BUGS.iterdir()))
    parser.add_argument("--model", default="local/smollm3-3b")
    parser.add_argument("--unguided", action="store_true")
    parser.add_argument("--max-seconds", type=float, default=240)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as home:
        seat = f"model = {json.dumps(options.model)}\nguided = {json.dumps(not options.unguided)}\n"
        Path(home, "config.toml").write_text(f"[seats.measured]\n{seat}")
        os.environ["HAMES_HOME"] = home
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        print("| Bug | State | Cause | Repaired | Requests | Seconds |\n|---|---|---|---|---:|---:|")
        results = [attempt(path, options.max_seconds) for path in sorted((BUGS / options.bugs).glob("*.toml"))]
    median = statistics.median(seconds for _, seconds in results)
    print(f"\n{sum(repaired for repaired, _ in results)} of {len(results)} repaired; median {median:.0f} s")


if __name__ == "__main__":
    main()
