"""Decides what a line is and when it runs: one piece of work at a time, in a thread, while the input stays live."""

import asyncio
import contextlib
import os
import re
import threading
import time
from collections import deque
from collections.abc import Callable

from hames.cli.chat import commands
from hames.cli.chat.desk import Desk
from hames.cli.chat.history import ProjectHistory
from hames.cli.chat.images import Images
from hames.core.deadline import Stop
from hames.core.errors import HamesError, our_fault, system_error
from hames.core.outcome import Ending
from hames.core.text import clean
from hames.runner.arithmetic import calculate, may_be_a_score
from hames.runner.invocation import SLASH_WORD

PLAN_WITH_TASK = re.compile(r"/plan\s+(.+)", re.S | re.I)
PATIENCE_SECONDS = 15


class Controller:
    """Its methods belong to the terminal's thread, except those that take or are a piece of work."""

    def __init__(self, desk: Desk, history: ProjectHistory) -> None:
        self.desk = desk
        self.images = Images()
        self.waiting: deque[str] = deque()
        self.busy_since: float | None = None
        self.put_back: Callable[[str], None] = lambda text: None
        self.leave: Callable[[], None] = lambda: None
        self.fatal: Exception | None = None  # why the chat could not begin
        self._history = history
        self._worker: threading.Thread | None = None

    def begin(self, message: str) -> None:
        if message.strip():
            self.waiting.append(_as_meant(message))
        self._start(self._begin, "starting")

    def submit(self, text: str) -> None:
        text, desk = _as_meant(clean(text)), self.desk
        can_steer = desk.is_running and not desk.stop.requested.is_set() and not self.waiting  # it overtakes nothing
        if can_steer and not _is_local(text):
            try:
                desk.steer(text, self.images.named_in(text))
            except HamesError as error:
                desk.view.complain(error.message)
                self.put_back(text)
            return
        self.waiting.append(text)
        self._go_on()

    def interrupt(self) -> None:
        """Commands still have their turn. A message was meant for work that went on, so it goes back to the input."""
        if self.busy_since is not None:
            self.desk.stop.request()
            if messages := [text for text in self.waiting if not _is_local(text)]:
                self.waiting = deque(filter(_is_local, self.waiting))
                self.put_back("\n".join(messages))

    def close(self) -> None:
        self.desk.stop.request()
        if self._worker:
            self._worker.join(PATIENCE_SECONDS)
        self._history.save(self.desk.dialogue.opening.secrets.redact)
        self.desk.dialogue.close()

    def _go_on(self) -> None:
        if self.busy_since is None and self.waiting:
            text = self.waiting.popleft()
            self.desk.view.echo(text)
            self._start(lambda: self._handle(text), "working")

    def _start(self, work: Callable[[], str], activity: str) -> None:
        loop, desk = asyncio.get_running_loop(), self.desk
        desk.stop, self.busy_since = Stop(), time.monotonic()
        desk.view.doing(activity)

        def carry_out() -> None:
            unsent = work()
            if not self.fatal:
                self._attempt(desk.measure)
                self._history.save(desk.dialogue.opening.secrets.redact)
            with contextlib.suppress(RuntimeError):  # the terminal has gone meanwhile
                loop.call_soon_threadsafe(self._finish, unsent)

        self._worker = threading.Thread(target=carry_out, daemon=True)
        self._worker.start()

    def _finish(self, unsent: str) -> None:
        desk, self.busy_since = self.desk, None
        if self.fatal or desk.wants_to_quit:
            self.leave()
            return
        unread = desk.take_unread()
        if unsent or desk.stop.requested.is_set():
            self.put_back("\n".join(filter(None, [unsent, *unread])))
        elif unread:
            self.waiting.appendleft("\n\n".join(unread))
        if self.waiting and not _is_local(self.waiting[0]):
            desk.offers_plan = False  # a "y" that was typed before the offer is no answer to it
        self._go_on()
        desk.view.wake()

    def _begin(self) -> str:
        try:
            self.desk.begin()
        except Exception as error:
            self.fatal = error
        return ""

    def _handle(self, text: str) -> str:
        """Returns a message that could not be sent."""
        desk, message = self.desk, text
        offered, desk.offers_plan = desk.offers_plan, False

        def act() -> None:
            nonlocal message
            message = ""
            if offered and text.lower() in ("y", "yes"):
                commands.perform(desk, "/approve")
            elif offered and text.lower() in ("n", "no"):
                desk.view.say("Still planning. Say what to change, or /approve it later.")
            elif text.startswith("!"):
                desk.run_shell(text)
            elif (answer := desk.dialogue.calculate(text)) is not None:
                desk.view.say(answer)
            elif not commands.perform(desk, text):
                message = text
            elif task := PLAN_WITH_TASK.fullmatch(text):
                message = task[1]
            if message:
                desk.send(message, self.images.named_in(message))

        last_run = self._last_run()
        return "" if self._attempt(act) or self._last_run() is not last_run else message

    def _last_run(self) -> object:
        session = self.desk.dialogue.opening.opened
        return session and session.last_run

    def _attempt(self, work: Callable[[], None]) -> bool:
        try:
            work()
        except (HamesError, Ending) as error:
            self.desk.view.complain(str(error))
        except OSError as error:
            self.desk.view.complain(system_error(error).message)
        except Exception as error:
            if os.environ.get("HAMES_DEBUG"):
                import traceback

                traceback.print_exc()
            self.desk.view.complain(our_fault(error))
        else:
            return True
        return False


def _as_meant(text: str) -> str:
    return commands.BARE_WORDS.get(text.strip().lower(), text.strip())


def _is_local(text: str) -> bool:
    is_sum = calculate(text) is not None and not may_be_a_score(text)
    return text.startswith("!") or bool(SLASH_WORD.fullmatch(text)) or is_sum
