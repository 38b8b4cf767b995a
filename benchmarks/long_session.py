"""Whether a long session stays flat: shell turns of 1,000 bytes each in a 16k window, compacted as it goes.

    python -m benchmarks.long_session

For each fifth of the session it prints the median time from a reply to the next request, and the median resident
memory of the process tree. It exits 1 if a request lacks the first instruction. Needs Linux.
"""

import argparse
import statistics
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from benchmarks import harnesses, processes
from benchmarks.harnesses import TASK, Launch
from benchmarks.probe import run_against
from benchmarks.scenes import scene
from tests.scripted import Received, ScriptedServer, Turn, call, say

WINDOW = 16_000
PARTS = 5


class Script:
    def __init__(self, turns: int) -> None:
        self.resident: list[int] = []
        self.summaries = 0
        self._turns = turns

    def __call__(self, received: Received) -> Turn:
        if "Write the notes" in received.last:
            self.summaries += 1
            return say("Notes on the probes so far. " * 40)
        self.resident.append(processes.resident_bytes())
        turn = len(self.resident)
        return (
            call("bash", command=f"echo probe-{turn}; seq 300 | head -c 990") if turn <= self._turns else say("Done.")
        )


def fifths(values: list[float]) -> list[float]:
    size = len(values) // PARTS
    return [statistics.median(values[part * size : (part + 1) * size]) for part in range(PARTS)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--turns", type=int, default=2000, metavar="N", help="at least 5 (default 2,000)")
    turns = max(PARTS, parser.parse_args().turns)
    processes.leave_the_network()
    script, usual = Script(turns), harnesses.ours()[0]

    def launch(url: str, home: Path) -> Launch:
        plain = usual.launch(url, home)
        files = {name: f"{text}context = {WINDOW}\n" for name, text in plain.files.items()}
        return replace(plain, files=files)

    with ScriptedServer() as server, scene() as place:
        server.script(*[script] * 2 * (turns + 1))
        finished, output = run_against(server, replace(usual, launch=launch), place)
    if finished.exit_code or server.refusals or not all(TASK in request.text for request in server.requests):
        sys.exit(f"The session failed, or lost its first instruction. {server.refusals}\n{output}")

    times = [(after.received_at - before.answered_at) * 1000 for before, after in pairwise(server.requests)]
    print(f"{turns} turns and {script.summaries} compactions. Every request held the first instruction.\n")
    print("| Fifth of the session | 1 | 2 | 3 | 4 | 5 | Last / first |\n|---|" + "---:|" * (PARTS + 1))
    for name, row in (("Turn, ms", fifths(times)), ("Memory, MiB", fifths([one / 2**20 for one in script.resident]))):
        print(f"| {name} | {' | '.join(f'{value:.1f}' for value in row)} | {row[-1] / row[0]:.2f} |")


if __name__ == "__main__":
    main()
