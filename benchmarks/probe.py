"""One measured run: a harness works through a fixed series of shell turns for a model that answers at once."""

import os
import re
import shutil
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from benchmarks import processes
from benchmarks.harnesses import Harness
from tests.scripted import Received, ScriptedServer, Turn, call, say
from tests.scripted.history import first_rewrite
from tests.scripted.steps import compact

TURNS = 20
MOST_REQUESTS = 200


class ProbeError(Exception):
    """The harness did not finish the script, so its figures would mean nothing."""


@dataclass(frozen=True)
class Figures:
    first_request_ms: float
    turn_ms: float
    whole_run_ms: float
    peak_mib: float
    prefix_bytes: float
    side_calls: float
    extends: bool


class Script:
    """Asks for `echo probe-K`. A request is a main one if it offers a shell and brings the last echo back."""

    def __init__(self) -> None:
        self.main: list[Received] = []

    def __call__(self, received: Received) -> Turn:
        asked, shell = len(self.main), _shell_tool(received)
        echoed = any(re.search(rf"(?<!echo )probe-{asked}\b", result) for result in received.results[-1:])
        if not shell or asked > TURNS or (asked and not echoed):
            return say("Probe run")
        self.main.append(received)
        return call(shell, command=f"echo probe-{asked + 1}") if asked < TURNS else say("All probes done.")


def _shell_tool(received: Received) -> str | None:
    names = (tool.get("function", tool).get("name", "") for tool in received.body.get("tools", []))
    return next((name for name in names if name.lower() == "bash"), None)


def measure(harness: Harness) -> Figures:
    script = Script()
    with ScriptedServer(strict=not harness.peer) as server:
        server.script(*[script] * MOST_REQUESTS)
        finished, output = run_against(server, harness)
    if finished.exit_code or len(script.main) <= TURNS:
        raise ProbeError(
            f"{harness.name} exited {finished.exit_code} with {max(len(script.main) - 1, 0)} of {TURNS} echoes. "
            f"Refusals: {server.refusals}. Its output ends:\n{output}"
        )
    return _figures(finished, server.requests, script.main)


def run_against(server: ScriptedServer, harness: Harness) -> tuple[processes.Finished, str]:
    """In a new project and home. Returns the end of its output too."""
    with tempfile.TemporaryDirectory(prefix="probe-") as scratch:
        home, project, log = (Path(scratch, name) for name in ("home", "project", "output.txt"))
        environment = _clean_environment(home, Path(scratch, "tmp"))
        _make_project(project, environment)
        launch = harness.launch(server.url, home)
        for name, text in launch.files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        finished = processes.run(launch.command, project, environment | launch.environment, log)
        return finished, log.read_text(errors="replace")[-2000:]


def _clean_environment(home: Path, temporary: Path) -> dict[str, str]:
    home.mkdir()
    temporary.mkdir()
    folders = [os.path.dirname(shutil.which(program) or "/bin/") for program in ("git", "bash")]
    path = os.pathsep.join(dict.fromkeys([*folders, "/usr/bin", "/bin"]))
    return {"HOME": str(home), "TMPDIR": str(temporary), "PATH": path, "LANG": "C.UTF-8"}


def _make_project(project: Path, environment: dict[str, str]) -> None:
    project.mkdir()
    (project / "README.md").write_text("# Probe\n")
    (project / "stats.py").write_text("def mean(values):\n    return sum(values) / len(values)\n")
    git = ["git", "-c", "user.name=probe", "-c", "user.email=probe@example.invalid"]
    for arguments in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-q", "-m", "Start"]):
        subprocess.run([*git, *arguments], cwd=project, env=environment, check=True)


def _figures(finished: processes.Finished, requests: list[Received], main: list[Received]) -> Figures:
    pairs = list(pairwise(main))
    return Figures(
        first_request_ms=(requests[0].received_at - finished.started_at) * 1000,
        turn_ms=statistics.median(after.received_at - before.answered_at for before, after in pairs) * 1000,
        whole_run_ms=(finished.ended_at - finished.started_at) * 1000,
        peak_mib=finished.peak_bytes / 2**20,
        prefix_bytes=len((compact(main[0].body["tools"]) + main[0].text).encode()),
        side_calls=len(requests) - len(main),
        extends=not any(first_rewrite(before, after) for before, after in pairs),
    )
