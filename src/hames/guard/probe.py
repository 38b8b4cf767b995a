"""Chooses a backend by running it. Having none is an error, unless that is what was asked for."""

import subprocess
import sys
from pathlib import Path

from hames.core.errors import HamesError
from hames.core.programs import bare_python, host_program
from hames.core.text import decode, one_line
from hames.guard.backend import Backend
from hames.guard.bubblewrap import NAMESPACES, PROC_AND_DEV, Bubblewrap

PROBE_SECONDS = 10
TRUE = ["/bin/sh", "-c", "echo confined"]


def choose_backend(wanted: str, root: Path) -> tuple[type[Backend], str, list[str]]:
    """The backend, its program, and why each better one was passed over."""
    if wanted == "none":
        return Backend, "", []
    candidates = ["seatbelt"] if sys.platform == "darwin" else ["bubblewrap", "landlock"]
    problems: list[str] = []
    for name in candidates if wanted == "auto" else [wanted]:
        kind, command = _trial(name, root)
        if not (problem := _problem(command)):
            return kind, command[0], problems
        problems.append(f"{name} can't run: {problem}")
    fix = "Install bubblewrap, or pass --sandbox none to run without a sandbox."
    raise HamesError("no_sandbox", f"There is no working sandbox ({'; '.join(problems)}). {fix}")


def _trial(name: str, root: Path) -> tuple[type[Backend], list[str]]:
    if name == "bubblewrap":
        program = host_program("bwrap", root) or ""
        return Bubblewrap, [program, *NAMESPACES, "--ro-bind", "/", "/", *PROC_AND_DEV, *TRUE]
    if name == "landlock":
        from hames.guard.landlock import SCRIPT, Landlock

        return Landlock, [*bare_python(SCRIPT), '[[["/", "read"]], []]', *TRUE]
    from hames.guard.seatbelt import Seatbelt

    return Seatbelt, ["/usr/bin/sandbox-exec", "-p", "(version 1)(allow default)", *TRUE]


def _problem(command: list[str]) -> str | None:
    try:
        done = subprocess.run(command, env={}, stdin=subprocess.DEVNULL, capture_output=True, timeout=PROBE_SECONDS)
    except subprocess.TimeoutExpired:
        return f"it did not answer in {PROBE_SECONDS} s"
    except OSError:
        return "it is not installed"
    return None if done.stdout == b"confined\n" else one_line(decode(done.stderr), 200) or f"exit {done.returncode}"
