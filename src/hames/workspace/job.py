"""A started command. It is over when its shell exits, whoever holds its pipe."""

import contextlib
import math
import os
import select
import socket
import subprocess
import threading
import time
from collections.abc import Callable

from hames.core.deadline import Stop
from hames.core.events import StillRunning
from hames.workspace.capture import Capture

DRAIN_SECONDS = POLL_SECONDS = 0.1
PROGRESS_SECONDS = 5
KILLED = 137


class Job:
    """Leaving its `with` block kills it, unless it has ended or was detached."""

    def __init__(
        self, output: int, control: socket.socket, capture: Capture, supervisor: subprocess.Popen[bytes]
    ) -> None:
        self.capture = capture
        self.exit_code: int | None = None
        self._output: int | None = output
        self._control = control
        self._supervisor = supervisor
        self._detached = False
        self.pid = self._number() or 0

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        if self.exit_code is None and not self._detached:
            with contextlib.suppress(OSError):
                self._control.shutdown(socket.SHUT_WR)
                self._control.recv(4)  # the supervisor closes its end once the kill is sent
        if self._output is None and not self._detached:
            self._control.close()
        else:
            threading.Thread(target=self._follow, daemon=True).start()

    def wait(
        self,
        seconds: float,
        on_progress: Callable[[StillRunning], None] | None = None,
        stop: Stop | None = None,
        max_bytes: float = math.inf,
    ) -> None:
        """Until the shell exits, the time is up, the run is stopped or the output passes `max_bytes`."""
        started = reported = time.monotonic()
        while (now := time.monotonic()) < started + seconds and self.capture.size <= max_bytes:
            if stop and stop.requested.is_set():
                return
            if on_progress and now >= reported + PROGRESS_SECONDS:
                on_progress(StillRunning(now - started, self.capture.last_line()))
                reported = now
            sources = [self._control.fileno()] + ([] if self._output is None else [self._output])
            ready = _readable(sources, min(POLL_SECONDS, started + seconds - now))
            if self._output in ready:
                self._read()
            if self._control.fileno() in ready:
                code = self._number()
                if code is None:  # the command killed the supervisor, and the next one must find it dead
                    self._supervisor.wait()
                self.exit_code = KILLED if code is None else code
                self._drain()
                return

    def detach(self) -> None:
        self._detached = True
        self.capture.keep_on_disk()

    def _drain(self) -> None:
        end = time.monotonic() + DRAIN_SECONDS
        while self._output is not None and _readable([self._output], max(0, end - time.monotonic())):
            self._read()
            if time.monotonic() > end:
                return

    def _follow(self) -> None:
        """Keep reading, so that a daemon neither blocks on a full pipe nor dies of a closed one."""
        while self._output is not None:
            self._read()
            time.sleep(0.005)  # endless output must not take a core from the run
        if self._detached and (code := self._number()) is not None:
            self.capture.add(f"\n[exited with {code}]\n".encode())
        self._control.close()

    def _read(self) -> None:
        assert self._output is not None
        if data := os.read(self._output, 2**20):
            self.capture.add(data)
        else:
            os.close(self._output)
            self._output = None

    def _number(self) -> int | None:
        with contextlib.suppress(ConnectionError):
            if data := self._control.recv(4, socket.MSG_WAITALL):
                return int.from_bytes(data, "big")
        return None


def _readable(descriptors: list[int], seconds: float) -> list[int]:
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in poll.poll(seconds * 1000)]
