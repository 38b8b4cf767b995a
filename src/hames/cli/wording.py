"""The lines that `hames run` and the chat have in common."""

import shutil
import sys
from collections.abc import Iterator
from typing import Any

from hames.cli.output import is_terminal
from hames.core import events
from hames.core.outcome import Outcome, State
from hames.core.text import one_line
from hames.runner.wording import verdict, worked_by

FAILURE_LINES = 15
STATE_COLOURS: dict[State, str] = {
    "success": "green",
    "no-op": "cyan",
    "blocked": "yellow",
    "stalled": "red",
    "exhausted": "red",
}

Line = tuple[str, dict[str, Any]]  # with its style, as `styled` takes it


def evidence_lines(outcome: Outcome, outputs: dict[tuple[str, str], str]) -> Iterator[Line]:
    """`outputs` are the checks', by command and tree."""
    for check in outcome.checks:
        yield f"check {check_status(check.exit_code)}: {check.command}", {"fg": "green" if check.passed else "red"}
        if not check.passed:
            for line in outputs[check.command, check.tree].rstrip().splitlines()[-FAILURE_LINES:]:
                yield f"  {line}", {}
    if review := outcome.review:
        verdict, colour = ("passed", "green") if review.passed else ("failed", "red")
        yield f"review {verdict}, {worked_by(review.agent, review.seat)}", {"fg": colour}
        # With no verdict, the findings are the run's reason.
        for line in review.findings.splitlines() if review.has_verdict and not review.passed else ():
            yield f"  {line}", {}


def state_line(outcome: Outcome) -> Line:
    colour = "yellow" if outcome.cause == "unverified" else STATE_COLOURS[outcome.state]
    return f"{verdict(outcome)}: {one_line(outcome.reason, 2000)}", {"fg": colour, "bold": True}


def aside(event: events.Event | events.Progress) -> str:
    """The line for what happens beside the agent's own steps, if it deserves one."""
    match event:
        case events.ServerFailed():
            return event.message
        case events.Compacted():
            how = {"model": "with a summary", "move": "for the new seat"}.get(event.method, "with no new summary")
            return f"Compacted from about {event.tokens_before:,} to {event.tokens_after:,} tokens, {how}."
        case events.Artifact():
            return f"  artifact {event.path}"
        case events.FromChild(label, events.RunStarted(brief=brief)):
            return fitted(f"  [{label}] {brief.task.splitlines()[0]}")
        case events.FromChild(label, events.ToolStarted(name=name, subject=subject)):
            return fitted(f"  [{label}] > {name} {subject}")
        case events.FromChild(label, events.RunEnded(outcome)):
            return fitted(f"  [{label}] {outcome.state}: {outcome.reason}")
        case events.FromChild(label, events.Notice(text)):
            return f"  [{label}] {text}"
        case events.FromChild(label, inner) if line := aside(inner):
            return f"  [{label}] {line.strip()}"
    return ""


def fitted(text: str) -> str:
    indent = text[: len(text) - len(text.lstrip(" "))]
    width = shutil.get_terminal_size().columns - 1 if is_terminal(sys.stderr) else 240
    return indent + one_line(text, max(20, width - len(indent)))


def check_status(exit_code: int | None) -> str:
    if exit_code is None:
        return "timed out"
    return "passed" if exit_code == 0 else f"failed (exit {exit_code})"
