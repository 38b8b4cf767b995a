"""One session's work, on its own thread: the dialogue, and what the editor is told of it."""

from collections.abc import Sequence
from typing import Literal

import msgspec
from acp import schema
from msgspec.structs import replace

from hames.acp import commands, menus
from hames.acp.content import Block, message_of
from hames.acp.outbox import Outbox
from hames.acp.permission import ask
from hames.acp.view import View
from hames.core import events
from hames.core.asking import Answer, Question
from hames.core.deadline import Deadline, Stop
from hames.core.errors import HamesError, UsageError
from hames.core.outcome import Ending, Outcome
from hames.core.text import one_line
from hames.runner.dialogue import Dialogue
from hames.runner.options import Options
from hames.sessions.log import read_events

StopReason = Literal["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled"]
STOP_BY_CAUSE: dict[str, StopReason] = {
    "interrupted": "cancelled",
    "turn_limit": "max_turn_requests",
    "time_limit": "max_turn_requests",
    "cost_limit": "max_turn_requests",
    "context_limit": "max_tokens",
    "output_limit": "max_tokens",
}


class Desk:
    """The editor needs the roles and seats before it can be asked for trust, and a dialogue keeps the config that it
    first went by. So where trust is in question, the dialogue is opened again for the first prompt.
    """

    def __init__(self, options: Options, outbox: Outbox, shows_notices: bool) -> None:
        self._options = options
        self._outbox = outbox
        self._view = View(outbox.send, options.folder, shows_notices)
        self._opened: Dialogue | None = None
        self._stop = Stop()
        self._has_begun = self._model_refused = False

    def open(self, replay: bool) -> tuple[str, menus.Menu]:
        dialogue = self._dialogue
        if self._options.resume not in (None, dialogue.session_id):
            raise UsageError("no_session", f"Give the whole of the session's id: {dialogue.session_id}")
        if not dialogue.policy.layers.held:
            dialogue.begin()
            self._has_begun = True
        menu, session = menus.menu_of(dialogue), dialogue.opening.session
        self._options = replace(self._options, resume=session.id)
        if replay:
            self._view.replay(read_events(session.path))
        self._outbox.send(commands.on_offer(dialogue))
        if session.last_run:
            self._report_usage()
        return session.id, menu

    def choose(self, option: str, value: str) -> menus.Menu:
        if option == menus.ROLE:
            self._dialogue.use_role(value)
            self._options = replace(self._options, role=value)
            self._outbox.send(schema.CurrentModeUpdate(current_mode_id=self._dialogue.role_name))
        elif option == menus.SEAT:
            self._dialogue.use_seat(value)
            self._options = replace(self._options, seat=value)
        else:
            raise UsageError("bad_usage", f"There is no option '{one_line(option, 60)}'. Set role or seat.")
        return self._report_menu()

    def answer(self, blocks: Sequence[Block], stop: Stop) -> schema.PromptResponse:
        self._stop, self._model_refused, outcome = stop, False, None
        try:
            outcome = self._work(blocks)
        except (Ending, HamesError):
            if not stop.requested.is_set():
                raise
        finally:
            self._view.end_turn()
        return schema.PromptResponse(
            stop_reason=self._stop_reason(outcome),
            field_meta={"hames": {"outcome": msgspec.to_builtins(outcome)}} if outcome else None,
        )

    def close(self) -> None:
        dialogue, self._opened = self._opened, None
        if dialogue:
            dialogue.close()

    @property
    def _dialogue(self) -> Dialogue:
        self._opened = self._opened or Dialogue(self._options, self._show, self._approve)
        return self._opened

    def _work(self, blocks: Sequence[Block]) -> Outcome | None:
        typed, outcome = message_of(blocks, self._options.folder), None
        Deadline(stop=self._stop).enforce()
        if not self._has_begun:
            self.close()
            self._dialogue.begin()
            self._has_begun = True
            self._report_menu()
        if (answer := commands.answer_locally(self._dialogue, typed, self._stop)) is not None:
            self._view.say(answer)
        else:
            outcome = self._dialogue.send(typed.text, typed.images, self._stop)
        self._report_usage()
        return outcome

    def _stop_reason(self, outcome: Outcome | None) -> StopReason:
        if self._stop.requested.is_set():
            return "cancelled"
        if not outcome:
            return "end_turn"
        return STOP_BY_CAUSE.get(outcome.cause, "refusal" if self._model_refused else "end_turn")

    def _show(self, event: events.Event | events.Progress) -> None:
        self._view.show(event)
        if isinstance(event, events.Reply):
            self._model_refused = event.stop == "refusal"
            self._report_usage()

    def _approve(self, question: Question) -> Answer:
        tab = self._dialogue.tab
        return ask(question, self._view, self._outbox, tab.deadline if tab else Deadline(stop=self._stop))

    def _report_menu(self) -> menus.Menu:
        menu = menus.menu_of(self._dialogue)
        self._outbox.send(schema.ConfigOptionUpdate(config_options=[*menu.options]))
        return menu

    def _report_usage(self) -> None:
        """The protocol has no way to say that a window or a part of the cost is unknown."""
        if self._has_begun and (gauge := self._dialogue.gauge()).window:
            usd = None if gauge.totals.unpriced_requests else gauge.totals.cost_usd
            cost = None if usd is None else schema.Cost(amount=usd, currency="USD")
            self._outbox.send(schema.UsageUpdate(used=gauge.tokens or 0, size=gauge.window, cost=cost))
