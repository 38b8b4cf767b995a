"""A scripted sweep of 528 sessions: 4 harnesses x 6 tiers x suites V and W x 2 repetitions.

    python -m benchmarks.sweep

It is run on local processes and killed twice, then on a two-worker Dask cluster with one worker killed. The model
answers at once, so all of the time is the bench's own and the harness's. It needs the `dev` extra.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.processes import leave_the_network
from hames.bench.catalogue import scenarios_for
from hames.bench.store import Store
from tests.bench.lab import dask_cluster
from tests.bench.player import Player
from tests.scripted import ScriptedServer

PLAN = """
harnesses = ["hames", "unchecked", "early", "terse"]
ladder = {ladder}
scenarios = ["V", "W"]
repetitions = {repetitions}
budget_usd = 100
variants.unchecked.checks = false
variants.early.config.compaction.at = 0.5
variants.terse.config.compaction.summarise = false
"""
SEAT = '[seats.s{skill}]\nmodel = "skill-{skill}"\nbase_url = "{url}"\nprice = {{ input = {skill}, output = 10 }}\n'


class Run:
    def __init__(self, folder, plan):
        self.store, self._folder, self._plan = Store(folder / "results"), folder, plan
        (folder / "home").mkdir(parents=True)
        self.environment = {"HOME": str(folder / "home"), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}

    def start(self, *flags):
        command = [sys.executable, "-m", "hames", "bench", "run", self._plan, "--results", self.store.folder, "--json"]
        with (self._folder / "log").open("ab") as log:
            return subprocess.Popen([*command, *flags], env=self.environment, stdout=subprocess.PIPE, stderr=log)

    def wait_for(self, sweep, sessions):
        while sum(path.read_bytes().count(b"\n") for path in self.store.folder.glob("cells/*")) < sessions:
            if sweep.poll() is not None:
                sys.exit(f"The sweep ended early: {sweep.stdout.read()}")
            time.sleep(0.5)

    def finish(self, sweep):
        """Reading the results refuses a record that is doubled or misplaced."""
        if not (swept := json.loads(sweep.communicate()[0])).get("complete"):
            sys.exit(f"The sweep is not complete: {swept}")
        return {
            record.place: (record.grade.score, record.failure, record.requests, record.cost_usd)
            for records in self.store.results().cells.values()
            for record in records
        }


def locally(run, sessions):
    for share in (0.3, 0.7):
        run.wait_for(sweep := run.start(), share * sessions)
        sweep.kill()
        sweep.wait()
    return run.finish(run.start())


def on_a_cluster(run, sessions, folder):
    with dask_cluster(folder, run.environment) as (address, workers):
        run.wait_for(sweep := run.start("--scheduler", address), 0.9 * sessions)
        workers[0].kill()
        return run.finish(sweep)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tiers", type=int, default=6, choices=range(1, 7))
    parser.add_argument("--repetitions", type=int, default=2)
    options = parser.parse_args()
    leave_the_network()
    scenarios, skills = scenarios_for(["V", "W"], Path()), range(1, options.tiers + 1)
    sessions = 4 * options.tiers * len(scenarios) * options.repetitions
    with tempfile.TemporaryDirectory() as name, ScriptedServer(strict=False) as server:
        server.always(Player(scenarios))
        plan, folder = Path(name, "plan.toml"), Path(name)
        head = PLAN.format(ladder=json.dumps([f"s{skill}" for skill in skills]), repetitions=options.repetitions)
        plan.write_text(head + "".join(SEAT.format(skill=skill, url=server.url) for skill in skills))

        started, local = time.monotonic(), Run(folder / "local", plan)
        here = locally(local, sessions)
        seconds, used = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"Local, killed twice: {len(here)} of {sessions} sessions in {seconds:.0f} s", flush=True)
        print(f"  {seconds / sessions:.2f} s a session, with the gates, probes and pilot", flush=True)
        print(f"  {(used.ru_utime + used.ru_stime) / sessions:.2f} s of processor time a session", flush=True)

        started = time.monotonic()
        there = on_a_cluster(Run(folder / "cluster", plan), sessions, folder / "dask")
        print(f"Dask, one worker killed: {len(there)} of {sessions} sessions in {time.monotonic() - started:.0f} s")
    different = sum(there.get(place) != result for place, result in here.items())
    print(f"{different} differ in score, failure, requests or cost; {len({*here.values()})} distinct results")
    sys.exit(bool(different) or len(here) != sessions)


if __name__ == "__main__":
    main()
