"""What reaches the model from people: the task with whatever it names, words typed ahead, and other sessions' mail."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from hames.agent.mode import Mode
from hames.agent.padding import padding_in
from hames.agent.prompt import prompt
from hames.core.events import CheckFinished, Image, Json, Loaded, Reply, ToolCall, ToolResult, UserMessage
from hames.core.outcome import Ending
from hames.core.text import listed
from hames.extensions.instructions import mentions
from hames.runner.assignment import Assignment, Typed
from hames.runner.kit import Kit
from hames.runner.workshop import RunContext
from hames.sessions import inbox
from hames.tools.toolbox import Toolbox

CONTRACT = "the lanes' contract"
MOST_ATTACHED = 10
HINTED_CHARACTERS = 2000  # what comes later is likely piped or pasted


class Briefing:
    def __init__(self, context: RunContext, job: Assignment, kit: Kit, toolbox: Toolbox) -> None:
        self._context = context
        self._shop = context.shop
        self._session = context.session
        self._job = job
        self._kit = kit
        self._toolbox = toolbox

    def screen(self) -> list[str]:
        """Runs the hooks that come before a task, and returns what they add to it."""
        job, hooks = self._job, self._shop.hooks
        added = [hooks.start_session(job.session_source, self._context.deadline)] if job.session_source else []
        if hooks.groups and hooks.variables_file.exists():
            self._shop.shell.environment["BASH_ENV"] = str(hooks.variables_file)
        if job.typed and not job.parent:
            added.append(self._submit(job.typed.text))
        return added

    def open(self, mode: Mode, failures: list[CheckFinished] | None, added: list[str]) -> None:
        """With `failures` None, the model already has its task."""
        session, typed = self._session, self._job.typed
        self._tell_of_undo()
        self._deliver_mail()
        parts, images = self._companions(typed) if typed else ([], [])
        lifted = prompt("lifted") if self._job.had_other_limits else ""
        extra = "\n\n".join(filter(None, [lifted, *added, *self._contracts(), *parts]))
        if extra and (failures is None or self._context.seat.guided):  # guided mode asks its question anew
            session.record(UserMessage(extra, "harness", images=images))
            extra, images = "", []
        if failures is not None:
            own = mode.opening(failures)
            text, words = (f"{own.text}\n\n{extra}", own.words or own.text) if extra else (own.text, own.words)
            session.record(UserMessage(text, "user", words, images))
        elif isinstance(last := session.conversation.messages[-1], Reply) and not last.calls:
            session.record(UserMessage(prompt("resume"), "harness"))

    def take_news(self) -> bool:
        self._context.deadline.enforce()  # a run that has been stopped must leave them for the next
        arrived, steering = self._deliver_mail(), self._job.steering
        while steering and not steering.empty():
            typed = steering.get()
            try:
                added = self._submit(typed.text)
            except Ending as refusal:
                if refusal.cause not in ("hook_blocked", "hook_broken"):
                    raise
                self._session.notice(refusal.reason)
                continue
            parts, images = self._companions(typed)
            text = "\n\n".join(filter(None, [typed.text, added, *parts]))
            self._session.record(UserMessage(text, "user", None if text == typed.text else typed.text, images))
            arrived = True
        return arrived

    def _tell_of_undo(self) -> None:
        """Otherwise the model would build on edits that are gone."""
        history, paths = self._shop.history, []
        for entry in history.entries(self._session.id) if self._session.conversation.messages else ():
            if entry.undone and not entry.undone.told:
                entry.undone.told = True
                paths += entry.undone.paths
                history.save(entry)
        if paths:
            self._session.record(UserMessage(prompt("undone", paths=listed(paths)), "harness"))

    def _submit(self, text: str) -> str:
        ruling = self._shop.hooks.fire("UserPromptSubmit", {"prompt": text}, self._context.deadline)
        if ruling.broken:
            raise Ending("hook_broken", ruling.broken)
        if ruling.block:
            raise Ending("hook_blocked", f"A hook refused the message: {ruling.block}")
        if hint := padding_in(text[:HINTED_CHARACTERS], may_compare=bool(self._job.lane)):
            self._session.notice(f"A hint: {hint}.")
        return ruling.context

    def _deliver_mail(self) -> bool:
        arrived = False
        for letter in inbox.collect(self._session.path):
            if isinstance(letter, Path):
                self._session.notice(f"A message is damaged or too large, and was set aside as {letter}")
                continue
            quoted = "\n".join(f"> {line}" for line in letter.text.splitlines())
            self._session.record(UserMessage(prompt("letter", sender=letter.sender, text=quoted), "session"))
            self._session.notice(f"Message from {letter.sender}:\n{quoted}")
            arrived = True
        return arrived

    def _contracts(self) -> Iterator[str]:
        known = self._session.conversation.loaded.get(("contract", CONTRACT))
        contract = self._job.started.brief.contract or (prompt("contract_withdrawn") if known else "")
        if contract and not (known and known.text == contract):
            self._session.record(Loaded("contract", CONTRACT, contract))
            yield contract

    def _companions(self, typed: Typed) -> tuple[list[str], list[Image]]:
        parts, images, skills = [], list(typed.images), self._shop.supplies.skills
        if typed.briefing:
            self._session.record(typed.briefing)
            parts.append(typed.briefing.text)
        if typed.skill:
            self._session.record(typed.skill)
            parts.append(typed.skill.text)
        elif skills and self._kit.has("skill"):
            parts.append(skills.offer(typed.text, self._session.conversation.loaded))
        for command in typed.commands:
            parts.append(f"Output of `{command}`:\n{self._call('bash', {'command': command}).text}")
        missing: list[str] = []
        named = dict(mentions(typed.text, self._context.folder, missing.append))
        if missing and len(typed.text) <= HINTED_CHARACTERS:
            self._session.notice(f"Not attached, since there is no such file: {listed(missing)}")
        for name, path in islice(named.items(), MOST_ATTACHED):
            if not self._context.gate.allows(path, write=False):
                self._session.notice(f"@{name} was not attached: it is secret or out of the project. See --allow-read.")
            elif (result := self._call("read", {"path": name})).failed:
                self._session.notice(f"@{name} was not attached: {result.text}")
            else:
                parts.append(f"# @{name}\n{result.text}")
                if result.image:
                    images.append(result.image)
        return parts, images

    def _call(self, tool: str, arguments: Json) -> ToolResult:
        """As the model would, so that the same rules and hooks apply."""
        if self._context.changes:
            self._context.changes.starting_tree()
        return self._toolbox.run(ToolCall(f"call_{os.urandom(8).hex()}", tool, arguments))
