"""Runs hook commands side by side, outside the sandbox, as other agents do."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from hames.core.deadline import Deadline
from hames.core.events import Json
from hames.core.programs import host_program
from hames.core.text import decode

MAX_OUTPUT_BYTES = 2**20
LONGEST_POLL_SECONDS = 0.02


class Ended(Struct, frozen=True):
    exit_code: int | None  # None after a timeout
    stdout: str
    stderr: str
    seconds: float


def run_together(
    jobs: Sequence[tuple[str, Json, float]], folder: str, environment: Mapping[str, str], deadline: Deadline
) -> list[Ended]:
    """Each job is a command, its input and its timeout. Files stand in for pipes, which a daemon could hold open."""
    shell = host_program("bash", Path(folder)) or "/bin/sh"
    ended: dict[int, Ended] = {}
    with contextlib.ExitStack() as stack:
        running: dict[int, tuple[subprocess.Popen[bytes], IO[bytes], IO[bytes]]] = {}
        started = time.monotonic()
        for index, (command, fields, _) in enumerate(jobs):
            stdin, stdout, stderr = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
            stdin.write(msgspec.json.encode(fields))
            stdin.seek(0)
            try:
                process = subprocess.Popen(
                    [shell, "-c", command],
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=folder,
                    env=environment,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                ended[index] = Ended(126, "", str(error), 0)
            else:
                stack.callback(_kill, process)
                running[index] = process, stdout, stderr
        while running:
            deadline.sleep(min(LONGEST_POLL_SECONDS, 0.001 + (time.monotonic() - started) / 10))
            seconds = round(time.monotonic() - started, 3)
            for index, (process, output, errors) in list(running.items()):
                if process.poll() is not None or seconds > jobs[index][2]:
                    ended[index] = Ended(process.returncode, _text(output), _text(errors), seconds)
                    _kill(running.pop(index)[0])
    return [ended[index] for index in range(len(jobs))]


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _text(file: IO[bytes]) -> str:
    return decode(os.pread(file.fileno(), MAX_OUTPUT_BYTES, 0)).strip()
