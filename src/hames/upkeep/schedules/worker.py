"""The process that carries out one firing. Its output is the report, and it was handed the job's lock."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import msgspec
from msgspec.structs import replace

from hames.core.dates import parse_zone
from hames.core.errors import HamesError, system_error
from hames.core.files import remove_folder, write_atomically
from hames.core.outcome import EXIT_INTERRUPTED, Outcome
from hames.core.text import printable
from hames.upkeep.schedules.advice import for_a_job
from hames.upkeep.schedules.environment import HAMES, for_job
from hames.upkeep.schedules.job import COMMAND_BY_STEP, BriefWork, Firing, Job, Step
from hames.upkeep.schedules.store import Store

OVERTIME_SECONDS = 120  # for a brief, which holds its own time limit unless it is stuck
PARTING_SECONDS = 30


class Refused(msgspec.Struct):
    error: dict[str, str]


class Worker:
    def __init__(self, store: Store, job: Job, firing: Firing, held: int) -> None:
        self._store, self._job, self._firing, self._held = store, job, firing, held
        self._child: subprocess.Popen[bytes] | None = None
        self._is_stopped = self._is_late = False
        overtime = OVERTIME_SECONDS if isinstance(job.work, BriefWork) else 0
        self._deadline = time.monotonic() + job.max_seconds + overtime

    def stop(self, *_: object) -> None:
        self._is_stopped = True
        if self._child:
            self._child.terminate()

    def work(self) -> Firing:
        job, firing = self._job, self._firing
        zone = parse_zone(job.timetable.zone)
        due = f"due {firing.due.astimezone(zone):%Y-%m-%d %H:%M}" if firing.due else "by hand"
        _say(f"Job {job.name}, started {firing.started.astimezone(zone):%Y-%m-%d %H:%M:%S %Z} ({due}) in {job.folder}")
        job.require_folder()
        return self._brief(job.work) if isinstance(job.work, BriefWork) else self._upkeep(job.work.steps)

    def _brief(self, work: BriefWork) -> Firing:
        limits = [f"--max-usd={work.max_usd}", f"--max-seconds={self._job.max_seconds}"]
        _say(f"{self._job.summary}\n")
        with tempfile.TemporaryFile() as task:  # an argument is limited in size, and shows in ps
            task.write(work.task.encode())
            task.seek(0)
            exit_code, output = self._hames(["run", "--json", *limits, *work.flags], task)
        try:
            outcome = msgspec.json.decode(output, type=Outcome)
        except msgspec.DecodeError:
            return self._cut_short(exit_code) or self._refused(exit_code, output)
        self._firing = replace(
            self._firing,
            state=outcome.state,
            cause=outcome.cause,
            reason=for_a_job(outcome.reason),
            cost_usd=outcome.cost_usd,
            unpriced_requests=outcome.unpriced_requests,
            session=outcome.session,
            worktree=outcome.worktree,
        )
        if outcome.cause == "interrupted":
            return self._cut_short(exit_code) or self._firing
        return self._firing

    def _refused(self, exit_code: int, output: bytes) -> Firing:
        try:
            error = msgspec.json.decode(output, type=Refused).error
        except msgspec.DecodeError:
            error = {"code": "internal", "message": f"hames run exited with {exit_code} and gave no outcome."}
        cost = None if error["code"] in ("internal", "system_error") else 0.0  # any other comes before the run starts
        reason = for_a_job(error["message"])
        return replace(self._firing, state="failed", cause=error["code"], reason=reason, cost_usd=cost)

    def _upkeep(self, steps: list[Step]) -> Firing:
        """One step's failure doesn't stop the next."""
        self._firing, failures = replace(self._firing, cost_usd=0.0), []
        for step in steps:
            command = " ".join(["hames", *COMMAND_BY_STEP[step]])
            _say(f"\n$ {command}")
            exit_code, output = self._hames(COMMAND_BY_STEP[step], subprocess.DEVNULL)
            sys.stdout.buffer.write(output)
            if cut_short := self._cut_short(exit_code):
                return cut_short
            if exit_code:
                failures.append(f"{command} exited with {exit_code}.")
            elif step == "cost":
                heading = f"As of {datetime.now(parse_zone(self._job.timetable.zone)):%Y-%m-%d %H:%M %Z}\n\n"
                write_atomically(self._store.cost_report, heading.encode() + output, mode=0o600)
        if failures:
            return replace(self._firing, state="failed", cause="step_failed", reason=" ".join(failures))
        return replace(self._firing, state="success", cause="steps_passed", reason="Every step passed.")

    def _cut_short(self, exit_code: int) -> Firing | None:
        if self._is_late:
            reason = f"It passed its limit of {self._job.max_seconds:g} seconds."
            return replace(self._firing, state="exhausted", cause="time_limit", reason=reason)
        was_told = self._is_stopped or exit_code == EXIT_INTERRUPTED
        if was_told or exit_code < 0:
            reason = "It was told to stop." if was_told else f"Signal {-exit_code} ended it."
            return replace(self._firing, state="killed", cause="killed", reason=reason)
        return None

    def _hames(self, arguments: list[str], stdin: IO[bytes] | int) -> tuple[int, bytes]:
        """The child shares the lock, so that killing this process alone can't lead to an overlap."""
        with tempfile.TemporaryFile() as output:
            self._child = child = subprocess.Popen(
                [*HAMES, *arguments],
                stdin=stdin,
                stdout=output,
                cwd=self._job.folder,
                env=for_job(self._job.environment),
                pass_fds=[self._held],
            )
            self._name(child.pid)
            if self._is_stopped:
                child.terminate()
            for patience, end in ((self._deadline - time.monotonic(), child.terminate), (PARTING_SECONDS, child.kill)):
                try:
                    child.wait(patience)
                except subprocess.TimeoutExpired:
                    self._is_late = True
                    end()
            exit_code = child.wait()
            output.seek(0)
            return exit_code, output.read()

    def _name(self, pid: int) -> None:
        """A person is given the child to kill: the work then ends whatever the signal, and we can record that."""
        with suppress(OSError), self._store.changing():
            progress = self._store.progress(self._job)
            self._store.save(self._job.name, replace(progress, running=replace(self._firing, pid=pid)))


def main(store: Store, name: str, held: int) -> None:
    with store.changing():
        if _tidy_if_removed(store, name):
            return
        job = store.job(name)
        firing = store.progress(job).running
        assert firing
        worker = Worker(store, job, firing, held)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, worker.stop)
    try:
        firing = worker.work()
    except (HamesError, OSError) as error:
        problem = error if isinstance(error, HamesError) else system_error(error)
        firing = replace(firing, state="failed", cause=problem.code, reason=problem.message, cost_usd=0.0)
    _say(f"\nJob {name} ended {firing.state}: {firing.reason}")
    with store.changing():
        if not _tidy_if_removed(store, name):
            last = replace(firing, ended=datetime.now(UTC).replace(microsecond=0))
            progress = store.progress(job)
            worktrees = tuple(filter(None, [*progress.worktrees_left(), last.worktree]))
            store.save(name, replace(progress, running=None, last=last, worktrees=worktrees))
        os.close(held)


def _tidy_if_removed(store: Store, name: str) -> bool:
    if is_removed := name not in store.names():
        remove_folder(store.folder / name)
    return is_removed


def _say(text: str) -> None:
    sys.stdout.buffer.write(f"{printable(text)}\n".encode())
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(Store(Path(sys.argv[1])), sys.argv[2], int(sys.argv[3]))
