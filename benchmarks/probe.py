"""One measured run: a harness works through a fixed series of shell turns for a model that answers at once."""

import re
import statistics
from dataclasses import dataclass

from benchmarks import processes
from benchmarks.harnesses import Harness
from benchmarks.scenes import Scene
from tests.scripted import Received, ScriptedServer, Turn, call, say
from tests.scripted.history import first_rewrite
from tests.scripted.steps import compact

TURNS = 20
LONGEST_RUN_SECONDS = 1800
SHELL_TOOLS = ("bash", "run_terminal_command", "run_terminal_cmd")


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
    """Asks for `echo probe-K`. A request is a main one if it offers a shell and brings the last echo back.

    It keeps only the first few and the latest, since all of a long session's would take gigabytes.
    """

    def __init__(self, turns: int) -> None:
        self.turns, self.asked, self.side_calls = turns, 0, 0
        self.began_at: float | None = None
        self.first: list[Received] = []
        self.latest: Received | None = None
        self.gaps: list[float] = []

    def __call__(self, received: Received) -> Turn:
        self.began_at = self.began_at or received.received_at
        shell = _shell_tool(received)
        echoed = any(re.search(rf"(?<!echo )probe-{self.asked}\b", result) for result in received.results[-1:])
        if not shell or self.asked > self.turns or (self.asked and not echoed):
            self.side_calls += 1
            return say("Probe run")
        if self.latest:
            self.gaps.append(received.received_at - self.latest.answered_at)
        if self.asked <= TURNS:
            self.first.append(received)
        self.latest, self.asked = received, self.asked + 1
        if self.asked > self.turns:
            return say("All probes done.")
        needs_more = shell["name"].startswith("run_terminal")
        return call(shell["name"], command=f"echo probe-{self.asked}", **{"description": "Probe"} if needs_more else {})


def _shell_tool(received: Received) -> dict | None:
    tools = (tool.get("function", tool) for tool in received.body.get("tools", []))
    return next((tool for tool in tools if tool.get("name", "").lower() in SHELL_TOOLS), None)


def measure(server: ScriptedServer, harness: Harness, scene: Scene, turns: int = TURNS) -> Figures:
    server.always(script := Script(turns))
    finished, output = run_against(server, harness, scene)
    if finished.exit_code or script.asked <= turns:
        raise ProbeError(
            f"{harness.name} exited {finished.exit_code} with {max(script.asked - 1, 0)} of {turns} echoes. "
            f"Refusals: {server.refusals}. Its output ends:\n{output}"
        )
    first = script.first[0]
    return Figures(
        first_request_ms=(script.began_at - finished.started_at) * 1000,
        turn_ms=statistics.median(script.gaps) * 1000,
        whole_run_ms=(finished.ended_at - finished.started_at) * 1000,
        peak_mib=finished.peak_bytes / 2**20,
        prefix_bytes=len((compact(first.body["tools"]) + first.text).encode()),
        side_calls=script.side_calls,
        extends=not any(map(first_rewrite, script.first, [*script.first[1:], script.latest])),
    )


def run_against(server: ScriptedServer, harness: Harness, scene: Scene) -> tuple[processes.Finished, str]:
    """Returns the end of its output too."""
    home, log = scene.home(harness.name), scene.folder / "output.txt"
    launch = harness.launch(server.url, home)
    for name, text in launch.files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    environment = scene.environment(harness.name) | launch.environment
    finished = processes.run(launch.command, scene.project, environment, log, kill_after=LONGEST_RUN_SECONDS)
    return finished, log.read_text(errors="replace")[-2000:]
