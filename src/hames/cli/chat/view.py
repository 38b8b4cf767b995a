"""Turns events into lines: finished ones for the scrollback, and the live ones above the input. Any thread may call."""

import threading
from collections.abc import Callable, Iterable
from typing import Any

from hames.cli.chat import diffs, excerpts, paint
from hames.cli.chat.advice import for_chat
from hames.cli.chat.speech import Speech
from hames.cli.wording import Line, aside, check_status, evidence_lines, state_line
from hames.core import events
from hames.core.outcome import Outcome
from hames.core.text import count, one_line
from hames.runner.wording import check_subject, fault_line, spend

ECHOED_LINES = 20
ECHOED_CHARACTERS = 2000  # of a line
THOUGHT_CHARACTERS = 400


class View:
    def __init__(self) -> None:
        self.wake: Callable[[], None] = lambda: None
        self.activity = ""
        self.detail = ""  # such as the last line of a command that is still running
        self.line_count = 0  # of finished lines
        self.shows_thinking = False
        self.last_result: str | None = None
        self._thought = ""  # its unfinished line
        self._children: dict[str, Outcome] = {}  # of the tool call under way
        self._lock = threading.RLock()
        self._finished: list[str] = []
        self._after_gap = True
        self._speech: Speech | None = None
        self._speech_is_shown = self._in_steps = self._edit_is_shown = False
        self._diffs, self._patch, self._tool = diffs.Diffs(), "", ""
        self._check_outputs: dict[tuple[str, str], str] = {}

    def take_frame(self) -> tuple[list[str], list[str]]:
        """Together, so that a line which has just been finished is neither missing nor there twice."""
        with self._lock:
            finished, self._finished = self._finished, []
            live = self._speech.tail() if self._speech else []
            needs_gap = bool(live) and not self._speech_is_shown and not self._after_gap
            return finished, ["", *live] if needs_gap else live

    def add(self, lines: list[str]) -> int:
        """Returns the count of lines, up to and with these."""
        with self._lock:
            self._finished += lines
            self._after_gap = not lines[-1] if lines else self._after_gap
            self.line_count = line_count = self.line_count + len(lines)
        self.wake()
        return line_count

    def gap(self) -> None:
        with self._lock:
            self._in_steps = False
            self.add([] if self._after_gap else [""])

    def say(self, text: str, **style: Any) -> None:
        self.add(paint.prose(text, **style))

    def say_lines(self, lines: Iterable[Line]) -> None:
        for text, style in lines:
            self.say(text, **style)

    def complain(self, problem: str) -> None:
        self.say(for_chat(" ".join(problem.splitlines())), fg="red")

    def echo(self, text: str) -> None:
        lines = text.split("\n")
        self.gap()
        for number, line in enumerate(lines[:ECHOED_LINES]):
            shown = line if len(line) <= ECHOED_CHARACTERS else f"{line[:ECHOED_CHARACTERS]}…"
            self.say(f"{' ' if number else '>'} {shown}", bold=True)
        if len(lines) > ECHOED_LINES:
            self.say(f"  … {count(len(lines) - ECHOED_LINES, 'more line')}", dim=True)

    def recite(self, text: str, guided: bool) -> None:
        """A reply from earlier."""
        speech = Speech(guided)
        self.gap()
        self.add(speech.feed(text) + speech.close())

    def doing(self, activity: str, detail: str = "") -> None:
        self.activity, self.detail = activity, detail
        self.wake()

    def show(self, event: events.Event | events.Progress) -> None:
        with self._lock:
            self._show_reply(event)
            self._show_step(event)
            self._show_aside(event)

    def end_speech(self) -> None:
        with self._lock:
            self._add_thought("\n")
            if self._speech:
                self._add_speech(self._speech.close())
            self._speech, self._speech_is_shown = None, False

    def conclude(self, outcome: Outcome) -> None:
        self.end_speech()
        if rest := self._diffs.not_yet_shown(self._patch):
            self.gap()
            self.add(rest)
        self.gap()
        self.say_lines(evidence_lines(outcome, self._check_outputs))
        if outcome.state == "no-op" and outcome.reason == "Nothing changed.":
            self.say(f"no-op; {spend(outcome)}", dim=True)
            return
        text, style = state_line(outcome)
        self.say(for_chat(text), **style)
        if outcome.fault:
            self.say(fault_line(outcome.fault))
        if outcome.requests:
            self.say(spend(outcome), dim=True)

    def _show_reply(self, event: events.Event | events.Progress) -> None:
        match event:
            case events.RequestStarted():
                self.end_speech()
                self._speech = Speech(guided=event.shape is not None)
                self.doing("waiting for the model")
            case events.TextDelta(thinking=True) if self.shows_thinking:
                self._add_thought(event.text)
                self.doing("thinking", self._thought)
            case events.TextDelta(thinking=True):
                self.doing("thinking", (self.detail + event.text)[-THOUGHT_CHARACTERS:])
            case events.TextDelta():
                self._speech = self._speech or Speech(guided=False)  # a guest may speak with no request of ours
                self._add_thought("\n")
                self._add_speech(self._speech.feed(event.text))
                self.doing("writing")
            case events.Reply():
                self.end_speech()
                self.doing("working")
            case events.RequestFailed():
                had_begun = self._speech and self._speech.has_begun
                self.end_speech()
                if had_begun:
                    self.say("(The reply above broke off, and is discarded.)", fg="yellow")
                if event.retry_in is not None:
                    self.say(f"Retrying in {event.retry_in:.1f} s: {event.message}", fg="yellow")

    def _show_step(self, event: events.Event | events.Progress) -> None:
        match event:
            case events.RunStarted():
                self._patch = ""
                if not event.continues:
                    self._diffs = diffs.Diffs()
            case events.ToolStarted():
                self._step(event.name, event.subject)
                if event.problem:
                    self.say(f"  invalid: {event.problem}", fg="yellow")
            case events.Edited():
                self._edit_is_shown = True
                self.add(self._diffs.of_edit(event))
            case events.ToolResult() if self._tool:
                if self._children:
                    self.add(excerpts.of_children(self._children, event))
                elif event.failed or not self._edit_is_shown:
                    self.add(excerpts.of_result(self._tool, event))
                self._tool, self._children, self.last_result = "", {}, event.text
            case events.FromChild(label, events.RunEnded(outcome)) if self._tool:
                self._children[label] = outcome
            case events.CheckStarted():
                self._step("check", check_subject(event))
            case events.CheckFinished(result=result):
                self._check_outputs[result.command, result.tree], self._tool = event.output, ""
                self.say(f"  {check_status(result.exit_code)} in {event.seconds:.1f} s", dim=True)
            case events.StillRunning():
                self.doing(self.activity, event.last_line)

    def _show_aside(self, event: events.Event | events.Progress) -> None:
        match event:
            case events.Notice():
                self.say(for_chat(event.text), dim=True)
            case events.ServerFailed():
                self.say(event.message, fg="yellow")
            case events.Reviewed(review=review):
                self.say("  review passed" if review.passed else f"  review failed: {one_line(review.findings, 300)}")
            case events.Diff(title=""):
                self._patch = event.patch
            case events.Diff():
                self.say(f"{event.title}:", bold=True)
                self.add(diffs.whole(event.patch))
            case events.FromChild(label, events.Edited() as edit):
                self.add([paint.cut(f"  [{label}] changed {edit.path}"), *self._diffs.of_edit(edit)])
            case _ if line := aside(event):
                self.say(line, dim=True)

    def _add_thought(self, text: str) -> None:
        *lines, self._thought = (self._thought + text).split("\n")
        for line in filter(str.strip, lines):
            self.say(f"  {line}", dim=True)

    def _add_speech(self, lines: list[str]) -> None:
        if lines and not self._speech_is_shown:
            self._speech_is_shown = True
            self.gap()
        self.add(lines)

    def _step(self, name: str, subject: str) -> None:
        if not self._in_steps:
            self.gap()
        self._in_steps, self._edit_is_shown, self._tool = True, False, name
        self.say(f"● {name} {one_line(subject, 200)}", fg="blue", bold=True)
        self.doing(f"running {name}")
