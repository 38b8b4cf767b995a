"""Runs sessions on a Dask cluster."""

import contextlib
import threading
import time
from typing import Any

import msgspec
from distributed import Client, wait

from hames.bench.session.attempt import attempt
from hames.bench.session.job import Done, Job
from hames.bench.session.servers import Servers
from hames.bench.sweep.executors import WAIT_SECONDS, Ended, fits
from hames.core.errors import HamesError
from hames.core.text import one_line
from hames.core.version import VERSION

CONNECT_SECONDS = 15
SECONDS_WITHOUT_WORKERS = 120

_servers = Servers()  # these two are a worker's
_stops: dict[str, threading.Event] = {}


class ClusterExecutor:
    """A job is pinned to one worker, or Dask would run a dead worker's again and spend its allowance twice."""

    def __init__(self, address: str) -> None:
        try:
            self._client: Any = Client(address, timeout=CONNECT_SECONDS)
        except (OSError, ValueError, RuntimeError) as error:
            problem = f"There is no Dask scheduler at {address}: {one_line(str(error), 200)}."
            raise HamesError("no_cluster", f"{problem} Start one with `dask scheduler`.") from None
        self._running: dict[Any, tuple[int, Job, str]] = {}
        self._workers: dict[str, int] = {}  # threads, by address
        self._last_seen = time.monotonic()
        self._look_at_workers()

    def has_room(self, job: Job) -> bool:
        return self._worker_for(job) is not None

    def start(self, ticket: int, job: Job) -> None:
        worker, payload = self._worker_for(job), msgspec.json.encode(job)
        assert worker
        pin = {"workers": [worker], "allow_other_workers": False, "pure": False, "retries": 0}
        self._running[self._client.submit(work, self._client.id, VERSION, payload, **pin)] = ticket, job, worker

    def collect(self) -> Ended:
        if self._running:
            with contextlib.suppress(TimeoutError):
                wait(list(self._running), WAIT_SECONDS, "FIRST_COMPLETED")
        else:  # for a worker to join
            time.sleep(WAIT_SECONDS)
        self._look_at_workers()
        ended: Ended = {}
        for future, (ticket, _, worker) in list(self._running.items()):
            if (result := self._result(future, worker)) is not None:
                ended[ticket] = result
                del self._running[future]
                self._client.cancel([future])
        return ended

    def stop(self) -> Ended:
        ended: Ended = {}
        with contextlib.suppress(Exception):  # whatever state the cluster is in, the sweep has to end
            self._client.run(end_sessions, self._client.id, on_error="ignore")
            patience = time.monotonic() + CONNECT_SECONDS
            while self._running and time.monotonic() < patience:
                ended |= self.collect()
        return ended | {ticket: "the sweep ended before it did" for ticket, _, _ in self._running.values()}

    def close(self) -> None:
        self._client.close()

    def _result(self, future: Any, worker: str) -> Done | str | None:
        if worker not in self._workers:
            return f"its worker, {worker}, has gone"
        if not future.done():
            return None
        try:
            return msgspec.json.decode(future.result(timeout=CONNECT_SECONDS), type=Done)
        except Exception as error:  # it is whatever the worker raised
            return f"its worker, {worker}, failed: {one_line(repr(error), 300)}"

    def _worker_for(self, job: Job) -> str | None:
        running = {name: [one for _, one, its in self._running.values() if its == name] for name in self._workers}
        free = [name for name, threads in self._workers.items() if fits(job, running[name], threads)]
        return min(free, key=lambda name: len(running[name]), default=None)

    def _look_at_workers(self) -> None:
        try:
            self._workers = self._client.nthreads()
        except Exception as error:  # Dask raises a plain one once its client has closed
            raise HamesError("no_cluster", f"The Dask scheduler has gone: {one_line(str(error), 200)}") from None
        if self._workers:
            self._last_seen = time.monotonic()
        elif time.monotonic() > self._last_seen + SECONDS_WITHOUT_WORKERS:
            problem = f"The cluster has had no worker for {SECONDS_WITHOUT_WORKERS} s."
            raise HamesError("no_cluster", f"{problem} Start one with `dask worker ADDRESS`, and run this again.")


def work(sweep: str, version: str, payload: bytes) -> bytes:
    if version != VERSION:
        raise RuntimeError(f"it has hames {VERSION}, and the sweep has {version}")
    job = msgspec.json.decode(payload, type=Job)
    return msgspec.json.encode(attempt(job, _servers, _stops.setdefault(sweep, threading.Event())))


def end_sessions(sweep: str) -> None:
    _stops.setdefault(sweep, threading.Event()).set()
    _servers.close()
