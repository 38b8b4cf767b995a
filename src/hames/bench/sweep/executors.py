"""Who runs a sweep's sessions."""

import threading
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Protocol

from hames.bench.session.attempt import attempt
from hames.bench.session.job import Done, Job
from hames.bench.session.servers import Servers

WAIT_SECONDS = 1

Ended = dict[int, Done | str]  # by ticket. Text says how a session was lost, with whatever it had spent


class Executor(Protocol):
    """It never runs a job twice, since only the sweep may spend its budget."""

    def has_room(self, job: Job) -> bool: ...

    def start(self, ticket: int, job: Job) -> None: ...

    def collect(self) -> Ended:
        """Waits a moment for sessions to end."""

    def stop(self) -> Ended:
        """Ends those that are under way."""

    def close(self) -> None: ...


class LocalExecutor:
    """Each session is a process, which a thread waits for."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._pool = ThreadPoolExecutor(workers)
        self._running: dict[Future[Done], tuple[int, Job]] = {}
        self._servers, self._stop = Servers(), threading.Event()

    def has_room(self, job: Job) -> bool:
        return fits(job, [job for _, job in self._running.values()], self._workers)

    def start(self, ticket: int, job: Job) -> None:
        self._running[self._pool.submit(attempt, job, self._servers, self._stop)] = ticket, job

    def collect(self) -> Ended:
        done, _ = wait(self._running, WAIT_SECONDS, FIRST_COMPLETED)
        return {self._running.pop(one)[0]: repr(error) if (error := one.exception()) else one.result() for one in done}

    def stop(self) -> Ended:
        self._stop.set()
        self._pool.shutdown()
        return self.collect()

    def close(self) -> None:
        self._servers.close()


def fits(job: Job, running: list[Job], places: int) -> bool:
    """An embedded model takes all of a machine's cores."""
    return len(running) < places and not (running and any(one.is_embedded for one in (job, *running)))
