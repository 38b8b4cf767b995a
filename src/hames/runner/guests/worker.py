"""A guest as a worker: it is started once for each claim, and told what it doesn't know yet."""

import os
from collections.abc import Callable
from itertools import takewhile

from hames.agent.prompt import prompt
from hames.agent.turns import Turns
from hames.core.events import Reply, UserMessage
from hames.core.role import Role
from hames.core.text import clip
from hames.guests.recipe import Recipe
from hames.runner.guests.hiring import Hired
from hames.runner.guests.plugin import visit_plugin_guest
from hames.runner.guests.visit import Visit
from hames.runner.workshop import RunContext

MAX_STORY_CHARACTERS = 20_000


class GuestWorker:
    """The conversation must end with its task."""

    def __init__(
        self,
        guest: Hired,
        context: RunContext,
        role: Role,
        turns: Turns,
        take_news: Callable[[], bool] = lambda: False,
        memory: str = "",
    ) -> None:
        self.answer = ""
        self._guest, self._context, self._role, self._turns, self._take_news = guest, context, role, turns, take_news
        self._conversation = context.session.conversation
        self._task = self._unheard()
        self._story = self._story_before(len(self._conversation.messages) - len(self._task))
        self._memory = f"{memory}\n\n{prompt('memory_guest')}" if memory and not context.shop.read_only else memory
        self._has_begun = False

    def work(self) -> None:
        if self._context.changes:
            self._context.changes.starting_tree()
        self._take_turn()
        while self._take_news():
            self._take_turn()

    def _take_turn(self) -> None:
        guest, context = self._guest, self._context
        if not isinstance(guest.how, Recipe):
            self._turns.take()
            self.answer = visit_plugin_guest(guest.how, context, self._told(continues=False))
            return
        visit = Visit(context.shop, context.tab, guest.name, guest.how, guest.seat, self._role.name, self._turns)
        if not guest.seat and not self._has_begun:
            self._tell_of_login(guest.how)
        try:
            visit.make(self._told(visit.continues))
        finally:
            self.answer = visit.answer or self.answer

    def _told(self, continues: bool) -> str:
        news = self._unheard() if self._has_begun else []
        if continues and self._has_begun:
            return "\n\n".join(news)
        self._has_begun = True
        background = [] if continues else [self._memory, self._story]
        return "\n\n".join(filter(None, [self._role.instructions, *background, *self._task, *news]))

    def _unheard(self) -> list[str]:
        last = takewhile(lambda message: isinstance(message, UserMessage), reversed(self._conversation.messages))
        return [message.text for message in last][::-1]

    def _story_before(self, end: int) -> str:
        lines = [
            f"Agent: {one.text}" if isinstance(one, Reply) else f"User: {one.words or one.text}"
            for one in self._conversation.messages[:end]
            if (isinstance(one, Reply) and not one.calls) or (isinstance(one, UserMessage) and one.sender == "user")
        ]
        return prompt("guest_story", story=clip("\n\n".join(lines), MAX_STORY_CHARACTERS)) if lines else ""

    def _tell_of_login(self, recipe: Recipe) -> None:
        shop, limits = self._context.shop, self._context.tab.run.brief.limits
        rules = "under its own permissions" if recipe.login and recipe.login.asks else "and it has no permission system"
        text = f"{self._guest.name} runs on its own login, outside hames's sandbox, {rules}."
        if limits.has_cap:
            text += " The dollar cap is checked only after the fact."
        if limits.day_usd is not None or limits.month_usd is not None:
            text += " Its calls don't count against the day's or the month's budget."
        if key := next(filter(os.environ.get, recipe.login.keys if recipe.login else ()), None):
            text += f" {key} is set, so it bills that key, not a subscription."
        shop.notice_once(text)
