"""What a harness itself costs: hames on each wire, beside its peers, for a model that answers at once.

    make peers
    python -m benchmarks.overhead
    python -m benchmarks.overhead --files 200000 --repeats 5
    python -m benchmarks.overhead --turns 2000 --repeats 1
    python -m benchmarks.overhead --rows 1000000

Each run is a series of shell turns in a git repository, with a clean environment and no network but loopback. Each
harness has a scratch HOME, in which it has made one short run that is not counted. They take turns. Needs Linux.

    First request   from starting the process to its first model request
    Turn            from a reply to the next request, the shell command included; the run's median
    Whole run       from starting the process to its exit
    Peak            resident memory, summed over the process tree
    Prefix          the first request's tools as compact JSON, plus its system and user text
    Side calls      model requests that the task did not need, such as titles and summaries
    Extends         whether each of a run's first 21 requests, and its last, repeated the one before it
"""

import argparse
import statistics
import sys
from pathlib import Path

from benchmarks import harnesses
from benchmarks.harnesses import Harness
from benchmarks.probe import TURNS, Figures, ProbeError, measure
from benchmarks.processes import leave_the_network
from benchmarks.scenes import scene
from hames.core.seat import WIRES
from tests.scripted import ScriptedServer

GUESTS = Path(__file__).resolve().parents[1] / ".guests"
COLUMNS = {  # field: heading, format
    "first_request_ms": ("First request ms", ",.0f"),
    "turn_ms": ("Turn ms", ",.1f"),
    "whole_run_ms": ("Whole run ms", ",.0f"),
    "peak_mib": ("Peak MiB", ",.0f"),
    "prefix_bytes": ("Prefix bytes", ",.0f"),
    "side_calls": ("Side calls", "g"),
}


def compare(entrants: list[Harness], options: argparse.Namespace) -> dict[Harness, Figures]:
    runs: dict[Harness, list[Figures]] = {harness: [] for harness in entrants}
    with scene(options.files) as place, ScriptedServer(strict=False) as server:
        for harness in entrants:
            first = measure(server, harness, place)
            print(f"{harness.name}, in a new HOME: {first.first_request_ms:,.0f} and {first.whole_run_ms:,.0f} ms")
            if options.rows and not harness.peer:
                place.add_history(place.home(harness.name) / "hames", options.rows)
        for repeat in range(options.repeats):
            print(f"Round {repeat + 1} of {options.repeats}", file=sys.stderr)
            for harness in entrants:
                runs[harness].append(measure(server, harness, place, options.turns))
    return {harness: medians(figures) for harness, figures in runs.items()}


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
    parser.add_argument("--repeats", type=int, default=75, metavar="N", help="counted runs of each (default 75)")
    parser.add_argument("--files", type=int, default=2, metavar="N", help="in the repository (default 2)")
    parser.add_argument("--turns", type=int, default=TURNS, metavar="N", help=f"in a run (default {TURNS})")
    parser.add_argument("--rows", type=int, default=0, metavar="N", help="in hames's ledger, 100 to a session")
    parser.add_argument("--wire", action="append", choices=WIRES, help="of hames (default all)")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    if min(options.repeats, options.files, options.turns) < 1:
        parser.error("--repeats, --files and --turns must be at least 1")
    entrants = harnesses.ours(options.wire or WIRES) + ([] if options.no_peers else harnesses.peers(GUESTS))
    leave_the_network()
    try:
        print(table(compare(entrants, options)))
    except ProbeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
