"""What a harness itself costs: hames on each wire, beside its peers, for a model that answers at once.

    npm install --prefix DIR node@22.23.3 @anthropic-ai/claude-code@2.1.358 @earendil-works/pi-coding-agent@1.10.0
    python -m benchmarks.overhead --peers DIR

Each run is 20 shell turns in a small git repository, with a scratch HOME, a clean environment and no network but
loopback. The harnesses take turns, after one round that warms the caches and is not counted. Needs Linux.

    First request   from starting the process to its first model request
    Turn            from a reply to the next request, the shell command included; the run's median
    Whole run       from starting the process to its exit
    Peak            resident memory, summed over the process tree
    Prefix          the first request's tools as compact JSON, plus its system and user text
    Side calls      model requests that the task did not need, such as titles and summaries
    Extends         whether every request of every run repeated the one before it
"""

import argparse
import statistics
import sys
from pathlib import Path

from benchmarks import harnesses
from benchmarks.harnesses import Harness
from benchmarks.probe import Figures, ProbeError, measure
from benchmarks.processes import leave_the_network

COLUMNS = {  # field: heading, format
    "first_request_ms": ("First request ms", ",.0f"),
    "turn_ms": ("Turn ms", ",.1f"),
    "whole_run_ms": ("Whole run ms", ",.0f"),
    "peak_mib": ("Peak MiB", ",.0f"),
    "prefix_bytes": ("Prefix bytes", ",.0f"),
    "side_calls": ("Side calls", "g"),
}


def compare(entrants: list[Harness], repeats: int) -> dict[Harness, Figures]:
    runs: dict[Harness, list[Figures]] = {harness: [] for harness in entrants}
    for repeat in range(repeats + 1):
        print(f"Round {repeat} of {repeats}" if repeat else "Warming up", file=sys.stderr)
        for harness in entrants:
            runs[harness].append(measure(harness))
    return {harness: medians(figures[1:]) for harness, figures in runs.items()}


def medians(runs: list[Figures]) -> Figures:
    middle = {column: statistics.median(getattr(run, column) for run in runs) for column in COLUMNS}
    return Figures(**middle, extends=all(run.extends for run in runs))


def table(results: dict[Harness, Figures]) -> str:
    rows = [
        ["Harness", *(heading for heading, _ in COLUMNS.values()), "Extends"],
        ["---", *["---:"] * len(COLUMNS), "---"],
    ]
    for harness, figures in results.items():
        cells = [format(getattr(figures, column), style) for column, (_, style) in COLUMNS.items()]
        rows.append([harness.name, *cells, "yes" if figures.extends else "no"])
    peers = [figures for harness, figures in results.items() if harness.peer]
    for harness, figures in results.items():
        if peers and not harness.peer:
            rows.append([f"{harness.name} / best peer", *(ratio(figures, peers, column) for column in COLUMNS), ""])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def ratio(ours: Figures, peers: list[Figures], column: str) -> str:
    best = min(getattr(peer, column) for peer in peers)
    return f"{getattr(ours, column) / best:.2f}" if best else "n/a"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", type=Path, metavar="DIR", help="the npm prefix that holds the peers")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="counted runs of each harness (default 5)")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    entrants = harnesses.ours() + (harnesses.peers(options.peers) if options.peers else [])
    leave_the_network()
    try:
        print(table(compare(entrants, options.repeats)))
    except ProbeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
