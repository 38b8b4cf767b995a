"""Starts the simulator's process when it is needed, and calls it."""

import contextlib
import json
import os
import select
import subprocess
import sys
from typing import Any

# -P keeps the working folder off the import path. This runs outside the sandbox, so it must load nothing from there.
COMMAND = (sys.executable, "-P", "-m", "signal_lab.server")
PASSED_VARIABLES = ("HOME", "PYTHONPATH", "PYTHONUSERBASE", "LD_LIBRARY_PATH")  # enough to import, and no keys


class LabError(Exception):
    """Its text is for the model."""


class Simulator:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._process: subprocess.Popen[bytes] | None = None
        self._calls = 0
        self._closed = False

    def call(self, method: str, **params: str) -> Any:
        self._calls += 1
        request = json.dumps({"jsonrpc": "2.0", "id": self._calls, "method": method, "params": params}).encode()
        line = self._exchange(request) or self._exchange(request)  # every method is safe to repeat
        if not line:
            raise LabError(f"The simulator died twice. To see why, run: {' '.join(COMMAND)}")
        reply = json.loads(line)
        if "error" in reply:
            raise LabError(reply["error"]["message"])
        return reply["result"]

    def close(self) -> None:
        """A call may still be under way in another thread, and must not start the process again."""
        self._closed = True
        self._stop()

    def _exchange(self, request: bytes) -> bytes | None:
        """None if the process has died."""
        if self._closed:
            raise LabError("The session has ended.")
        process = self._process = self._process or _start()
        assert process.stdin
        assert process.stdout
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(request + b"\n")
            process.stdin.flush()
            if not select.select([process.stdout], [], [], self._timeout)[0]:
                self._stop()
                raise LabError(
                    f"No answer in {self._timeout:g} s. Shrink the task, or raise plugins.signal-lab.timeout."
                )
            if (line := process.stdout.readline()).endswith(b"\n"):
                return line
        self._stop()
        return None

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(BrokenPipeError), process:  # which closes the pipes, and waits
                process.kill()


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        COMMAND,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={name: os.environ[name] for name in PASSED_VARIABLES if name in os.environ},
    )
