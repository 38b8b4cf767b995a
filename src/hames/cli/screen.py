"""What a person sees of a run. Results go to stdout and progress to stderr."""

import sys
import threading
import time
from typing import Any, TextIO

from hames.cli.output import is_terminal, styled, write, write_diff, write_line
from hames.cli.wording import aside, check_status, evidence_lines, fitted, state_line
from hames.core import events
from hames.core.asking import Answer, Question
from hames.core.outcome import Outcome
from hames.core.role import AGENT
from hames.core.text import count, one_line, printable
from hames.runner.wording import check_subject, fault_line, spend

DIFF_LINES_ON_TERMINAL = 400
PIPED_PROGRESS_SECONDS = 30
WHILE_WAITING = (events.TextDelta, events.Notice, events.TreeSaved)  # any other event means that the wait is over


class Screen:
    def __init__(self, results: TextIO) -> None:
        self._results = results
        self._open_line: TextIO | None = None  # the stream on which streamed text stopped mid-line
        self._status_shown = False
        self._last_progress = 0.0
        self._check_outputs: dict[tuple[str, str], str] = {}
        self._patch = ""
        self._asked_at: float | None = None  # while the model has yet to say anything
        self._activity = ""
        self._clock = threading.Thread(target=self._keep_time, daemon=True)
        self._closed = threading.Event()
        self._lock = threading.RLock()

    def show(self, event: events.Event | events.Progress) -> None:
        with self._lock:
            if not isinstance(event, WHILE_WAITING):
                self._asked_at = None
            self._show(event)

    def close(self) -> None:
        with self._lock:
            self._asked_at = None
            self._closed.set()
            self._clear_status()

    def conclude(self, outcome: Outcome) -> None:
        self._end_line()
        if self._patch:
            self._line(self._results, "")
            self._diff(self._results, self._patch, DIFF_LINES_ON_TERMINAL if is_terminal(self._results) else None)
        self._line(self._results, "")
        for text, style in evidence_lines(outcome, self._check_outputs):
            self._line(self._results, text, **style)
        for refusal in outcome.refused:
            self._line(self._results, f"refused: {one_line(refusal.what, 400)}", fg="yellow")
            self._line(self._results, f"  allow it with {refusal.allow_with}")
        text, style = state_line(outcome)
        self._line(self._results, text, **style)
        if outcome.fault:
            self._line(self._results, fault_line(outcome.fault))
        self._line(self._results, spend(outcome))
        guest = "" if outcome.agent == AGENT else f"agent {outcome.agent}; "
        seat = f"seat {outcome.seat};" if outcome.seat else "checks in"
        self._line(self._results, f"{guest}{seat} sandbox {outcome.sandbox}; session {outcome.session}")
        if outcome.worktree:
            self._line(self._results, f"worktree {outcome.worktree}")

    def ask(self, question: Question) -> Answer:
        from hames.cli.approve import ask

        with self._lock:
            self._asked_at = None
            self._end_line()
        return ask(question)

    def _show(self, event: events.Event | events.Progress) -> None:
        match event:
            case events.TextDelta(thinking=False):
                self._stream(event.text)
            case events.RequestStarted():
                self._asked_at, self._activity = time.monotonic(), "waiting for the model"
                self._status(self._wait_so_far())
                if self._clock.ident is None:
                    self._clock.start()
            case events.TextDelta():
                self._activity = "thinking"
                self._status(self._wait_so_far())
            case events.Reply():
                self._end_line()
            case events.ToolStarted():
                self._progress(f"> {event.name} {event.subject}")
                if event.problem:
                    self._progress(f"  invalid: {event.problem}", fg="yellow")
            case events.ToolResult(failed=True):
                lines = event.text.splitlines()
                self._progress(f"  {lines[-1] if lines[-1].startswith('[') else lines[0]}", fg="yellow")
            case events.CheckStarted():
                self._last_progress = 0
                self._progress(f"> check {check_subject(event)}")
            case events.CheckFinished():
                self._check_outputs[event.result.command, event.result.tree] = event.output
                self._progress(f"  {check_status(event.result.exit_code)} in {event.seconds:.1f} s", dim=True)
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

    def _keep_time(self) -> None:
        """One thread serves every request, and sleeps through the quick ones."""
        told = 0.0
        while not self._closed.wait(1):
            with self._lock:
                if self._asked_at is None:
                    continue
                if is_terminal(sys.stderr):
                    self._status(self._wait_so_far())
                elif time.monotonic() - max(told, self._asked_at) >= PIPED_PROGRESS_SECONDS:
                    told = time.monotonic()
                    self._progress(f"  {self._wait_so_far()}")

    def _wait_so_far(self) -> str:
        seconds = 0 if self._asked_at is None else int(time.monotonic() - self._asked_at)
        return f"{self._activity}, {seconds} s" if seconds else self._activity

    def _stream(self, text: str) -> None:
        if text:
            self._asked_at = None
            self._clear_status()
            write(self._results, printable(text))
            self._open_line = None if text.endswith("\n") else self._results

    def _status(self, text: str) -> None:
        """One line that the next output overwrites."""
        if is_terminal(sys.stderr) and not self._open_line:
            write(sys.stderr, "\r\x1b[K" + styled(sys.stderr, fitted(f"  … {text}"), dim=True))
            self._status_shown = True

    def _progress(self, text: str, **style: Any) -> None:
        self._line(sys.stderr, fitted(text), **style)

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
