"""How long a snapshot of a large project takes, beside plain git on the same files.

    python -m benchmarks.snapshots [--files N]

The project is a git repository of small files, 100 to a folder. A snapshot is the tree and its manifest, as a run takes
them when it starts. Before each warm one, a file is changed. Figures are medians.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.scenes import build
from hames.core.project import Project
from hames.workspace.snapshots import Snapshots

REPEATS = 15


def git(root: Path, *arguments: str) -> None:
    subprocess.run(["git", *arguments], cwd=root, check=True, stdout=subprocess.DEVNULL)


def seconds(step: Callable[[], object]) -> float:
    started = time.perf_counter()
    step()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=20_000, metavar="N")
    files = parser.parse_args().files
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        root = Path(scratch).resolve() / "project"
        build(root, files, dict(os.environ))

        def snapshot() -> None:
            store = Snapshots(Project.around(root), Path(scratch) / "state")
            store.take()
            store.latest_state()

        def plain_git() -> None:
            git(root, "add", "-A")
            git(root, "write-tree")

        print(f"First snapshot of {files:,} files: {seconds(snapshot):.2f} s")
        ours, theirs = [], []
        for repeat in range(REPEATS):
            (root / "changing.py").write_text(f"{repeat}\n")
            ours.append(seconds(snapshot))
            theirs.append(seconds(plain_git))
    warm, peer = statistics.median(ours), statistics.median(theirs)
    print(f"Warm snapshot: {warm:.3f} s\n`git add -A; git write-tree`: {peer:.3f} s\nRatio: {warm / peer:.1f}")


if __name__ == "__main__":
    main()
