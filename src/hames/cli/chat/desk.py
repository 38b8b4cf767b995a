"""The open Dialogue, and the work that is done with it. Only `steer` is called from the terminal's thread."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from hames.cli.chat.questions import Questions
from hames.cli.chat.shell import run_command
from hames.cli.chat.view import View
from hames.core import events
from hames.core.asking import Answer, Question
from hames.core.deadline import Stop
from hames.core.outcome import Outcome
from hames.core.text import one_line
from hames.runner.dialogue import Dialogue, Gauge
from hames.runner.options import Options
from hames.sessions.catalogue import transcript

RECALLED_MESSAGES = 6
MOVE_THE_GAUGE = (events.Reply, events.ToolResult, events.RequestStarted, events.Compacted, events.ChildEnded)


class Desk:
    def __init__(self, options: Options, view: View, questions: Questions) -> None:
        self.view = view
        self.stop = Stop()  # of the piece of work under way
        self.gauge: Gauge | None = None
        self.is_running = self.offers_plan = self.wants_to_quit = False
        self.steered: list[str] = []  # typed ahead, and not yet read
        self._options, self._questions = options, questions
        self._steering = threading.Lock()
        self._ports_seen: set[int] = set()
        self.dialogue = Dialogue(options, self._show, self.ask)

    @property
    def folder(self) -> Path:
        return self.dialogue.opening.project.start

    def begin(self) -> None:
        self.dialogue.begin()
        self.recall()

    def run(self, send: Callable[[], Outcome]) -> None:
        self.is_running = True
        try:
            outcome = send()
        finally:
            self.is_running = False
            self.view.end_speech()
        self._echo_what_was_read()
        self.view.conclude(outcome)
        self.offers_plan = bool(self.dialogue.plan)
        if not self.stop.requested.is_set():
            self._mention_ports()

    def send(self, text: str, images: Sequence[events.Image] = ()) -> None:
        self.run(lambda: self.dialogue.send(text, images, self.stop))

    def steer(self, text: str, images: Sequence[events.Image]) -> None:
        with self._steering:
            self.dialogue.steer(text, images)
            self.steered.append(text)

    def take_unread(self) -> list[str]:
        self.steered = []
        return [typed.text for typed in self.dialogue.take_unread()]

    def run_shell(self, line: str) -> None:
        is_private, command = line.startswith("!!"), line.removeprefix("!").removeprefix("!").strip()
        if not command:
            self.view.complain("Put a command after the !, as in: !git status")
            return
        exit_code, output = run_command(command, self.folder, self.view, self.stop)
        ending = "stopped" if self.stop.requested.is_set() else f"exit {exit_code}"
        if exit_code or not output.strip():
            self.view.say(f"[{ending}]", dim=True)
        if not is_private:
            self.dialogue.share_command(command, exit_code, output)
        self.dialogue.log_fast_path("!!" if is_private else line, ending)  # the model can search the log

    def clear(self) -> None:
        old, folder = self.dialogue, self.folder
        options = replace(self._options, continue_last=False, resume=None, role=old.role_name)
        options = replace(options, agent=old.staff.agent, seat=old.staff.seat_name)
        if options.worktree:
            old.close()  # which removes a worktree with no work in it
            options = replace(options, folder=folder, worktree=False) if folder.exists() else options
        self._replace(options)
        if old.current_seat.name not in ("", self.dialogue.current_seat.name):
            self.dialogue.use_seat(old.current_seat.name)

    def resume(self, session: str) -> None:
        self._replace(replace(self._options, continue_last=False, resume=session, agent=None, seat=None, role=None))
        self.recall()

    def recall(self) -> None:
        """The end of a conversation that is being taken up."""
        if not (session := self.dialogue.opening.opened):
            return
        spoken = ((who, text) for who, text in transcript(session.path) if who in ("user", "model"))
        for who, text in deque(spoken, RECALLED_MESSAGES):
            if who == "user":
                self.view.echo(text)
            else:
                self.view.recite(text, self.dialogue.current_seat.guided)
        outcome = session.last_outcome
        how = f"{outcome.state}: {one_line(outcome.reason, 200)}" if outcome else "unfinished."
        self.view.gap()
        self.view.say(f"Resumed session {session.id}.", bold=True)
        if session.last_run and (not outcome or outcome.exit_code):
            self.view.show(events.Notice(f"Its last run is {how}"))
        self.offers_plan = bool(self.dialogue.plan)

    def measure(self) -> None:
        self.gauge = self.dialogue.gauge()

    def _replace(self, options: Options) -> None:
        """If the new one can't be opened, the old one stays."""
        new = Dialogue(options, self._show, self.ask)
        try:
            new.begin()
        except BaseException:
            new.close()
            raise
        old, self.dialogue, self._options, self._ports_seen = self.dialogue, new, options, set()
        self.view.last_result = None
        old.close()

    def _mention_ports(self) -> None:
        ports = set(self.dialogue.ports.unreachable())
        for port in sorted(ports - self._ports_seen):
            self.view.say(f"A server listens on port {port} in the sandbox. To reach it: /port {port}", fg="cyan")
        self._ports_seen = ports

    def _show(self, event: events.Event | events.Progress) -> None:
        if isinstance(event, events.UserMessage):
            self._echo_what_was_read()
        inner = event.event if isinstance(event, events.FromChild) else event
        if self.gauge and isinstance(inner, MOVE_THE_GAUGE):
            self.measure()
        self.view.show(event)

    def _echo_what_was_read(self) -> None:
        with self._steering:
            while self.steered and len(self.steered) > self.dialogue.steering.qsize():
                self.view.echo(self.steered.pop(0))

    def ask(self, question: Question) -> Answer:
        return self._questions.ask(question, self.stop)
