"""Puts one question at a time. An answer is one key, so it is taken only after a pause in the typing."""

import threading
import time

from hames.cli.chat import paint
from hames.cli.chat.view import View
from hames.core.asking import Answer, Question
from hames.core.deadline import Stop

PAUSE_SECONDS = 0.4
PAUSE_IN_A_DRAFT_SECONDS = 1.5  # someone in mid-sentence may only be thinking


class Questions:
    def __init__(self, view: View) -> None:
        self.open: Question | None = None
        self.is_armed = False  # the choices are on the screen, and a key now answers
        self._view = view
        self._one_at_a_time = threading.Lock()
        self._answered = threading.Event()
        self._answer = Answer(False)
        self._quiet_since = 0.0

    def ask(self, question: Question, stop: Stop) -> Answer:
        """Blocks the thread that works. A stop answers no."""
        with self._one_at_a_time:
            if stop.requested.is_set():
                return Answer(False)
            self._view.gap()
            if question.detail:
                self._view.add(paint.plain("\n".join(f"  │ {line}" for line in question.detail.splitlines())))
            self._view.say(f"{' '.join(question.text.splitlines())}?", fg="yellow", bold=True)
            self._answered.clear()
            self._answer = Answer(False)
            self.hear_typing()
            self.open = question
            with stop.calling(self._answered.set):
                self._answered.wait()
            self.open, answer = None, self._answer
            said = "always, until `hames trust --revoke`" if answer.always else "yes" if answer.granted else "no"
            self._view.say(f"  {said}" + f": {answer.reason}" * bool(answer.reason), dim=True)
            return answer

    def answer(self, answer: Answer) -> None:
        self._answer, self.open, self.is_armed = answer, None, False
        self._answered.set()

    def hear_typing(self) -> None:
        self._quiet_since, self.is_armed = time.monotonic(), False

    def choices(self, has_draft: bool) -> list[str]:
        """For the frame that is being drawn."""
        if not (question := self.open):
            return []
        pause = PAUSE_IN_A_DRAFT_SECONDS if has_draft else PAUSE_SECONDS
        self.is_armed = self.is_armed or time.monotonic() - self._quiet_since >= pause
        if not self.is_armed:
            return paint.prose("  Stop typing for a moment to answer." * has_draft, dim=True)
        once = "once" if not question.lasts else "for this session" if question.always else ""
        lines = [f"  y  yes{', ' * bool(once)}{once}"]
        lines += [f"  a  always in this project: {question.always}"] * bool(question.always)
        return paint.prose("\n".join([*lines, "  n  no, with a reason if you like"]), fg="yellow")
