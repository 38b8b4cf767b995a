"""Puts one question at a time. An answer is a whole line, begun on an empty input after the choices were shown."""

import re
import threading
import time

from hames.cli.chat import paint
from hames.cli.chat.view import View
from hames.core.asking import Answer, Question
from hames.core.deadline import Stop
from hames.core.text import count, one_line
from hames.sessions import answers

PAUSE_SECONDS = 0.4
REPEATED_LINES = 4
NO = re.compile(r"no?(?:[\s,.:;]+(.*))?", re.I | re.S)


class Questions:
    def __init__(self, view: View) -> None:
        self.open: Question | None = None
        self._is_armed = False  # the choices are on the screen
        self._view = view
        self._one_at_a_time = threading.Lock()
        self._answered = threading.Event()
        self._answer = Answer(False)
        self._quiet_since = 0.0
        self._asked_at = 0  # in the view's lines

    def ask(self, question: Question, stop: Stop) -> Answer:
        """Blocks the thread that works. A stop answers no."""
        with self._one_at_a_time:
            if stop.requested.is_set():
                return Answer(False)
            self._view.gap()
            detail = [row for line in question.detail.splitlines() for row in paint.plain(f"  │ {line}")]
            text = paint.prose(f"{' '.join(question.text.splitlines())}?", fg="yellow", bold=True)
            self._asked_at = self._view.add(detail + text)
            self._answered.clear()
            self._answer = Answer(False)
            self._disarm()
            self.open = question
            with stop.calling(self._answered.set):
                while not self._answered.wait(answers.POLL_SECONDS):
                    if elsewhere := answers.take(question):
                        self._answer = elsewhere
                        break
            self.open, answer = None, self._answer
            which = f"{one_line(question.text, 200)}? " if self._is_buried else ""
            self._view.say(f"  {which}{_in_words(answer)}", dim=True)
            return answer

    def take(self, line: str) -> bool:
        """False if the line is no answer."""
        question, word, is_armed = self.open, line.strip().lower(), self._is_armed
        self._disarm()
        if not question or not is_armed:
            return False
        if word in ("y", "yes"):
            self._answer = Answer(True)
        elif word in ("a", "always") and question.always:
            self._answer = Answer(True, always=True)
        elif no := NO.fullmatch(line.strip()):
            self._answer = Answer(False, reason=no[1] or "")
        else:
            return False
        self.open = None
        self._answered.set()
        return True

    def hear_typing(self) -> None:
        self._quiet_since = time.monotonic()

    def live_lines(self, has_draft: bool) -> list[str]:
        """For the frame that is being drawn."""
        if not (question := self.open):
            return []
        if not has_draft and time.monotonic() - self._quiet_since >= PAUSE_SECONDS:
            self._is_armed = True
        lines = _repeated(question) if self._is_buried else []
        if self._is_armed:
            return lines + paint.prose(_choices(question), fg="yellow")
        return lines + paint.prose("  To answer, press Tab. Your draft is kept." if has_draft else "", fg="yellow")

    @property
    def _is_buried(self) -> bool:
        return self._view.line_count != self._asked_at

    def _disarm(self) -> None:
        self._quiet_since, self._is_armed = time.monotonic(), False


def _in_words(answer: Answer) -> str:
    if answer.always:
        return "always, until `hames trust --revoke`"
    word = "yes" if answer.granted else "no"
    return f"{word}: {answer.reason}" if answer.reason else word


def _choices(question: Question) -> str:
    lines = ["  y  yes"]
    if question.always:
        lines = [f"  y  yes, {'for this session' if question.lasts else 'once'}"]
        lines += [f"  a  always in this project: {question.always}"]
    return "\n".join([*lines, "  n  no, with a reason after it if you like", "  Type one, then Enter."])


def _repeated(question: Question) -> list[str]:
    detail = question.detail.splitlines()
    if len(detail) > REPEATED_LINES:
        detail[REPEATED_LINES:] = [f"… {count(len(detail) - REPEATED_LINES, 'more line')} above"]
    text = paint.prose(f"{one_line(question.text, 400)}?", fg="yellow", bold=True)
    return ["", *(paint.cut(f"  │ {line}") for line in detail), *text]
