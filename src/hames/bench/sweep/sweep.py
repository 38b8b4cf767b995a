"""A study from stage to stage. All that it knows is in its folder, so running it again is resuming it."""

import contextlib
from collections import Counter
from collections.abc import Callable
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from hames.bench.records import Cell, Record
from hames.bench.regrading import regrade
from hames.bench.sanity import require_sanity
from hames.bench.session.job import Job
from hames.bench.store import Store
from hames.bench.sweep.estimate import Estimator, StageCost
from hames.bench.sweep.executors import Executor
from hames.bench.sweep.purse import Purse, spending
from hames.bench.sweep.setup import Setup
from hames.bench.sweep.shift import Shift
from hames.core.errors import UsageError
from hames.core.text import count
from hames.ledger.amounts import dollars
from hames.ledger.store import Ledger

MOST_RERUNS = 2


class Onlooker(Protocol):
    def tell(self, text: str) -> None: ...

    def show(self, line: str) -> None: ...


class Swept(Struct, frozen=True):
    study: str
    folder: str
    complete: bool
    sessions: int  # in whole cells
    missing: dict[str, str]
    spent_usd: float
    held_usd: float  # of the budget, for sessions and requests that were cut off at an unknown cost


class Sweep:
    def __init__(self, setup: Setup, store: Store, onlooker: Onlooker) -> None:
        self._setup, self._store, self._onlooker = setup, store, onlooker
        setup.require_same(study := store.study() if store.has_study else setup.study)
        self._study = replace(study, dropped={}, tiers=setup.tiers(study.registered))  # a price may have been corrected
        self._stages = setup.stages(store.folder)
        self._reruns: Counter[Cell] = Counter()

    def estimate(self) -> list[StageCost]:
        estimator = Estimator(self._study, self._records())
        return [estimator.of_stage(name, len(jobs), self._left(jobs)) for name, jobs in self._stages.items()]

    def run(self, executor: Callable[[], Executor], budget: float | None, until: str | None) -> Swept:
        setup, store = self._setup, self._store
        stages = self._stages_until(until)
        if budget is None and any(tier.rates.input or tier.rates.output for tier in setup.study.tiers if tier.rates):
            raise UsageError("no_budget", "A paid sweep needs a budget. Pass --max-usd, or put budget_usd in the plan.")
        with contextlib.ExitStack() as stack:
            stack.enter_context(contextlib.closing(workers := executor()))  # first, since it may be refused
            stack.enter_context(store.writing())
            ledger = stack.enter_context(contextlib.closing(Ledger(setup.state)))
            records = self._records()
            spent = sum(record.cost_usd or 0 for record in (*records, *store.read(store.set_aside)))
            purse = Purse(ledger, self._study, store.folder, budget, setup.config.budget, spent)
            estimator = Estimator(setup.study, records)  # at today's rates
            if records:
                store.audit(self._study)
                store.save(self._study)
                self._regrade_outdated()
            shift = Shift(store, workers, purse, estimator, self._drop, self._onlooker.tell)
            stack.callback(shift.break_off)
            self._set_aside_outdated()
            while name := next((name for name in stages if self._left(self._stages[name])), None):
                self._stage(name, shift, purse)
            results = store.results()
            missing = {str(cell): why for cell, why in results.missing.items()}
            sessions = sum(map(len, results.cells.values()))
            return Swept(self._study.name, str(store.folder), not missing, sessions, missing, *purse.spent_and_held())

    def _stage(self, name: str, shift: Shift, purse: Purse) -> None:
        jobs, scenarios = self._stages[name], self._setup.scenarios
        self._onlooker.show(f"{name}: checking the graders")
        floor = require_sanity(scenarios["main"]).controls
        if name == "pilot" and (others := [one for one in scenarios["pilot"] if one not in scenarios["main"]]):
            require_sanity(others)
        self._study = replace(self._study, floor=floor)
        self._store.save(self._study)  # the first time, this registers the claims

        def on_progress(left: int) -> None:
            self._onlooker.show(f"{name}: {len(jobs) - left} of {len(jobs)} sessions")

        shift.work(self._left(jobs), on_progress)
        self._store.audit(self._study)
        self._set_aside_outdated()
        to_come = sum(stage.usd for stage in self.estimate())
        so_far = spending(*purse.spent_and_held())
        self._onlooker.tell(f"Finished {name}. {so_far} About {dollars(to_come)} is to come.")

    def _stages_until(self, until: str | None) -> list[str]:
        names = list(self._stages)
        last = next((name for name in names if until in (name, name.removeprefix("tier "))), None)
        if until is not None and not last:
            choices = ", ".join(name.removeprefix("tier ") for name in names)
            raise UsageError("bad_usage", f"There is no stage '{until}'. There are: {choices}.")
        return names[: names.index(last) + 1] if last else names

    def _records(self) -> list[Record]:
        return [record for path in self._store.paths() for record in self._store.read(path)]

    def _left(self, jobs: list[Job]) -> list[Job]:
        paths = {self._store.path(stage, cell) for stage, cell in {job.place[:2] for job in jobs}}
        done = {record.place for path in paths for record in self._store.read(path)}
        return [job for job in jobs if job.place not in done and str(job.cell) not in self._study.dropped]

    def _drop(self, cell: Cell, why: str) -> None:
        self._onlooker.tell(f"Dropped {cell}: {why}")
        self._study = replace(self._study, dropped=self._study.dropped | {str(cell): why})
        self._store.save(self._study)

    def _regrade_outdated(self) -> None:
        if (regraded := regrade(self._setup.scenarios["main"], self._store, only_outdated=True)).sessions:
            self._onlooker.tell(f"A grader has changed, so {count(regraded.sessions, 'session')} got a new grade.")

    def _set_aside_outdated(self) -> None:
        """A harness's version is that of its latest session, on any tier."""
        store = self._store
        records = sorted(self._records(), key=lambda record: record.started)
        current = {record.cell.harness: _version(record) for record in records}
        outdated = [one for one in records if one.stage == "main" and _version(one) != current[one.cell.harness]]
        for cell in dict.fromkeys(record.cell for record in outdated):
            self._reruns[cell] += 1
            path, why = store.path("main", cell), f"its harness changed version, to {current[cell.harness]}"
            old = store.read(path)
            for record in old:
                store.append(store.set_aside, replace(record, problem=f"Set aside, since {why}."))
            path.unlink()
            if self._reruns[cell] > MOST_RERUNS:
                self._drop(cell, "its harness kept changing version. Install the same one on every worker.")
            else:
                self._onlooker.tell(f"{cell} is run again, since {why}.")


def _version(record: Record) -> str:
    seen = record.conditions
    assert seen  # or the audit would have refused it
    return seen.hames if seen.agent_version == seen.hames else f"{seen.agent_version} under hames {seen.hames}"
