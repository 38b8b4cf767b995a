"""What a person sees of a run. Results go to stdout and progress to stderr."""

import shutil
import sys
from typing import Any, TextIO

from hames.cli.approve import confirm
from hames.cli.output import is_terminal, styled, write, write_diff, write_line
from hames.core import events
from hames.core.asking import Answer, Question
from hames.core.outcome import Outcome, State
from hames.core.text import count, one_line, printable

FAILURE_LINES = 15
DIFF_LINES_ON_TERMINAL = 400
PIPED_PROGRESS_SECONDS = 30
STATE_COLOURS: dict[State, str] = {
    "success": "green",
    "no-op": "cyan",
    "blocked": "yellow",
    "stalled": "red",
    "exhausted": "red",
}


class Screen:
    def __init__(self, results: TextIO) -> None:
        self._results = results
        self._open_line: TextIO | None = None  # the stream on which streamed text stopped mid-line
        self._status_shown = False
        self._last_progress = 0.0
        self._check_outputs: dict[tuple[str, str], str] = {}
        self._patch = ""

    def show(self, event: events.Event | events.Progress) -> None:
        match event:
            case events.TextDelta(thinking=False):
                self._stream(event.text)
            case events.RequestStarted():
                self._status("waiting for the model")
            case events.TextDelta():
                self._status("thinking")
            case events.Reply():
                self._end_line()
            case events.ToolStarted():
                self._progress(f"> {event.name} {event.subject}")
            case events.ToolResult(failed=True):
                lines = event.text.splitlines()
                self._progress(f"  {lines[-1] if lines[-1].startswith('[') else lines[0]}", fg="yellow")
            case events.CheckStarted():
                self._last_progress = 0
                where = " (on the starting tree)" * event.on_starting_tree
                self._progress(
                    f"> check {event.command}{where}" + " (with the original tests)" * event.with_original_tests
                )
            case events.CheckFinished():
                self._check_outputs[event.result.command, event.result.tree] = event.output
                self._progress(f"  {_check_status(event.result.exit_code)} in {event.seconds:.1f} s", dim=True)
            case events.StillRunning():
                self._still_running(event)
            case events.RequestFailed(retry_in=float() | int()):
                self._progress(f"Retrying in {event.retry_in:.1f} s: {event.message}", fg="yellow")
            case events.Notice():
                self._line(sys.stderr, event.text, dim=True)
            case events.ServerFailed():
                self._line(sys.stderr, event.message, fg="yellow")
            case events.Compacted() | events.Artifact() | events.FromChild() if line := aside(event):
                self._line(sys.stderr, line, dim=True)
            case events.Reviewed():
                self._progress(
                    "  review passed" if event.review.passed else f"  review failed: {event.review.findings}"
                )
            case events.Diff(title=""):
                self._patch = event.patch
            case events.Diff():
                self._line(sys.stderr, f"{event.title}:", bold=True)
                self._diff(sys.stderr, event.patch, None)

    def conclude(self, outcome: Outcome) -> None:
        self._end_line()
        if self._patch:
            self._line(self._results, "")
            self._diff(self._results, self._patch, DIFF_LINES_ON_TERMINAL if is_terminal(self._results) else None)
        self._line(self._results, "")
        for check in outcome.checks:
            colour = "green" if check.passed else "red"
            self._line(self._results, f"check {_check_status(check.exit_code)}: {check.command}", fg=colour)
            if not check.passed:
                for line in self._check_outputs[check.command, check.tree].rstrip().splitlines()[-FAILURE_LINES:]:
                    self._line(self._results, f"  {line}")
        if review := outcome.review:
            verdict, colour = ("passed", "green") if review.passed else ("failed", "red")
            self._line(self._results, f"review {verdict}, on seat {review.seat}", fg=colour)
            for line in () if review.passed else review.findings.splitlines():
                self._line(self._results, f"  {line}")
        for refusal in outcome.refused:
            self._line(self._results, f"refused: {one_line(refusal.what, 400)}", fg="yellow")
            self._line(self._results, f"  allow it with {refusal.allow_with}")
        proof = ("verified" if outcome.verified else "unverified") if outcome.state == "success" else None
        state = f"{outcome.state} ({proof})" if proof else outcome.state
        colour = "yellow" if proof == "unverified" else STATE_COLOURS[outcome.state]
        self._line(self._results, f"{state}: {one_line(outcome.reason, 2000)}", fg=colour, bold=True)
        self._line(self._results, _spend(outcome))
        worker = f"seat {outcome.seat}" if outcome.seat else f"agent {outcome.agent}"
        self._line(self._results, f"{worker}; sandbox {outcome.sandbox}; session {outcome.session}")
        if outcome.worktree:
            self._line(self._results, f"worktree {outcome.worktree}")

    def ask(self, question: Question) -> Answer:
        self._end_line()
        return Answer(confirm(question.text, question.detail))

    def _diff(self, stream: TextIO, patch: str, limit: int | None) -> None:
        lines = patch.removesuffix("\n").split("\n")
        shown = lines[:limit]
        write_diff(stream, "\n".join(shown))
        if len(shown) < len(lines):
            self._line(stream, f"… {count(len(lines) - len(shown), 'more line')} of the diff", dim=True)

    def _still_running(self, event: events.StillRunning) -> None:
        text = f"running for {event.seconds:.0f} s  {event.last_line}"
        if is_terminal(sys.stderr):
            self._status(text)
        elif not 0 <= event.seconds - self._last_progress < PIPED_PROGRESS_SECONDS or not self._last_progress:
            self._last_progress = event.seconds
            self._progress(f"  {text}")

    def _stream(self, text: str) -> None:
        if text:
            self._clear_status()
            write(self._results, printable(text))
            self._open_line = None if text.endswith("\n") else self._results

    def _status(self, text: str) -> None:
        """One line that the next output overwrites."""
        if is_terminal(sys.stderr) and not self._open_line:
            write(sys.stderr, "\r\x1b[K" + styled(sys.stderr, _fitted(f"  … {text}"), dim=True))
            self._status_shown = True

    def _progress(self, text: str, **style: Any) -> None:
        self._line(sys.stderr, _fitted(text), **style)

    def _line(self, stream: TextIO, text: str, **style: Any) -> None:
        self._end_line()
        write_line(stream, text, **style)

    def _end_line(self) -> None:
        self._clear_status()
        if self._open_line:
            write(self._open_line, "\n")
            self._open_line = None

    def _clear_status(self) -> None:
        if self._status_shown:
            write(sys.stderr, "\r\x1b[K")
            self._status_shown = False


def aside(event: events.Event | events.Progress) -> str:
    """The line for what happens beside the agent's own steps, if it deserves one."""
    match event:
        case events.ServerFailed():
            return event.message
        case events.Compacted():
            how = "with a summary" if event.method == "model" else "with no new summary"
            return f"Compacted from about {event.tokens_before:,} to {event.tokens_after:,} tokens, {how}."
        case events.Artifact():
            return f"  artifact {event.path}"
        case events.FromChild(label, events.RunStarted(brief=brief)):
            return _fitted(f"  [{label}] {brief.task.splitlines()[0]}")
        case events.FromChild(label, events.ToolStarted(name=name, subject=subject)):
            return _fitted(f"  [{label}] > {name} {subject}")
        case events.FromChild(label, events.RunEnded(outcome)):
            return _fitted(f"  [{label}] {outcome.state}: {outcome.reason}")
        case events.FromChild(label, events.Notice(text)):
            return f"  [{label}] {text}"
        case events.FromChild(label, inner) if line := aside(inner):
            return f"  [{label}] {line.strip()}"
    return ""


def _fitted(text: str) -> str:
    indent = text[: len(text) - len(text.lstrip(" "))]
    width = shutil.get_terminal_size().columns - 1 if is_terminal(sys.stderr) else 240
    return indent + one_line(text, max(20, width - len(indent)))


def _check_status(exit_code: int | None) -> str:
    return "timed out" if exit_code is None else "passed" if exit_code == 0 else f"failed (exit {exit_code})"


def _spend(outcome: Outcome) -> str:
    if outcome.cost_usd is None:
        cost = "cost unknown"
    else:
        cost = f"${outcome.cost_usd:.{6 if 0 < outcome.cost_usd < 0.001 else 4}f}"
        if outcome.unpriced_requests:
            cost += f" and {outcome.unpriced_requests} unpriced"
    if usage := outcome.usage:
        tokens = f"{usage.prompt:,} tokens in ({usage.cache_read:,} cached), {usage.output:,} out"
        if outcome.requests_without_usage:
            tokens += f", {outcome.requests_without_usage} uncounted"
    else:
        tokens = "tokens unknown"
    return f"{cost}; {count(outcome.requests, 'request')}, {tokens}"
