"""Works through one stage's sessions: what starts when, and what becomes of each that ends."""

import itertools
from collections import Counter, deque
from collections.abc import Callable

from msgspec.structs import replace

from hames.bench.records import RAN_SHORT, Cell
from hames.bench.session.job import Done, Job
from hames.bench.store import Store
from hames.bench.sweep.estimate import Estimator
from hames.bench.sweep.executors import Ended, Executor
from hames.bench.sweep.purse import Hold, Purse, spending
from hames.core.errors import HamesError
from hames.ledger.amounts import to_digits

TRIES = 3
HEADROOM = 5  # times its estimate, and twice that again each time that a session runs short


class Shift:
    def __init__(
        self,
        store: Store,
        executor: Executor,
        purse: Purse,
        estimator: Estimator,
        drop: Callable[[Cell, str], None],
        tell: Callable[[str], None],
    ) -> None:
        self._store, self._executor, self._purse, self._estimator = store, executor, purse, estimator
        self._drop, self._tell = drop, tell
        self._waiting: deque[Job] = deque()
        self._running: dict[int, tuple[Job, Hold]] = {}
        self._tickets = itertools.count()
        self._failures: Counter[object] = Counter()
        self._too_little: dict[object, float] = {}  # the allowance with which a session ran short
        self._dropped: set[Cell] = set()

    def work(self, jobs: list[Job], on_progress: Callable[[int], None]) -> None:
        """`on_progress` is told how many are left."""
        self._waiting = deque(jobs)
        while self._waiting or self._running:
            while self._waiting and self._start(self._waiting[0]):
                self._waiting.popleft()
            on_progress(len(self._waiting) + len(self._running))
            self._take(self._executor.collect(), is_over=False)

    def break_off(self) -> None:
        self._take(self._executor.stop(), is_over=True)

    def _start(self, job: Job) -> bool:
        on_its_tier = sum(other.cell.tier == job.cell.tier for other, _ in self._running.values())
        if not self._executor.has_room(job) or on_its_tier == job.seat.concurrency:
            return False
        usual = HEADROOM * self._estimator.cost(job) + self._estimator.one_call(job)
        hold = self._purse.hold(job, needed := max(usual, 2 * self._too_little.get(job.place, 0)))
        if not hold and not self._running:
            budget = self._purse.allowance()
            so_far = spending(*self._purse.spent_and_held())
            problem = f"The next session needs {to_digits(needed, 4)}, and {budget.what_is_left()}."
            raise HamesError("cost_limit", f"{problem} {so_far} {budget.fix}")
        if hold:
            self._running[ticket := next(self._tickets)] = job, hold
            self._executor.start(ticket, replace(job, max_usd=hold.usd or None))
        return bool(hold)

    def _take(self, ended: Ended, is_over: bool) -> None:
        for ticket, done in ended.items():
            job, hold = self._running.pop(ticket)
            if isinstance(done, str):
                self._purse.write_off(hold)
                problem = f"It was lost: {done}."
            else:
                problem = self._keep(job, done)  # first, so that a kill between the two counts its cost as higher
                self._purse.settle(hold, done.calls)
            if is_over or job.cell in self._dropped:
                continue
            if isinstance(done, Done) and done.ran_short:
                self._too_little[job.place] = hold.usd
                self._waiting.appendleft(job)
            elif problem:
                self._try_again(job, problem)

    def _keep(self, job: Job, done: Done) -> str:
        record = done.record
        if done.ran_short:
            record = replace(record, failure="plumbing", grade=None, problem=RAN_SHORT)
        elif record.place != job.place:
            raise HamesError("wrong_cell", f"A worker answered for {job.cell} with a record of {record.cell}.")
        if record.grade:
            self._estimator.learn(record)
        self._store.append(self._store.path(job.stage, job.cell) if record.grade else self._store.set_aside, record)
        return record.problem

    def _try_again(self, job: Job, problem: str) -> None:
        self._failures[job.place] += 1
        if self._failures[job.place] < TRIES:
            self._tell(f"{job.cell}, {job.scenario.name}: {problem} It is run again.")
            self._waiting.appendleft(job)
            return
        self._dropped.add(job.cell)
        self._waiting = deque(other for other in self._waiting if other.cell != job.cell)
        self._drop(job.cell, f"its plumbing failed {TRIES} times on {job.scenario.name}. {problem}")
