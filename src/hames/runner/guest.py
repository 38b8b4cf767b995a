"""A plugin's guest as the worker: a program that is run in the sandbox, once for each claim."""

import shlex

from hames.core.events import Reply, TextDelta, ToolStarted, UserMessage
from hames.core.outcome import Ending
from hames.core.text import one_line
from hames.ledger.meter import Totals
from hames.plugins import Guest
from hames.runner.workshop import RunContext
from hames.workspace.capture import MAX_FILE_BYTES
from hames.workspace.gate import MAX_COMMAND_BYTES

LONGEST_TURN_SECONDS = 3600


class GuestWorker:
    """It keeps nothing between turns, so each gets the task again, with whatever was handed back last."""

    def __init__(self, guest: Guest, context: RunContext) -> None:
        self.answer = ""
        self._guest = guest
        self._context = context
        self._task = context.session.conversation.messages[-1]
        self._role = context.shop.supplies.role(context.tab.run.brief.role, may_compare=True)

    def work(self) -> None:
        context, name, session = self._context, self._guest.name, self._context.session
        context.tab.turns.take()
        last = session.conversation.messages[-1]
        news = last.text if last is not self._task and isinstance(last, UserMessage) else ""
        told = "\n\n".join(filter(None, [self._role.instructions, self._task.text, news]))
        told = told.replace("\0", "\ufffd")  # a check may print one, and no argument can hold it
        command = shlex.join(word.replace("{task}", told) for word in self._guest.command)
        if len(command.encode()) > MAX_COMMAND_BYTES:
            raise Ending("guest_failed", f"The task is over {MAX_COMMAND_BYTES:,} bytes, which {name} can't be given.")
        assert context.changes
        context.changes.starting_tree()
        session.record(ToolStarted("", name, ""))
        context.tab.totals.add(Totals(requests=1, unpriced_requests=1, requests_without_usage=1))
        with context.shell.start(command, context.folder, context.output_limit) as job:
            job.wait(context.deadline.cap(LONGEST_TURN_SECONDS), session.show, context.deadline.stop, MAX_FILE_BYTES)
            self.answer = job.capture.text().strip()
        context.deadline.enforce()
        session.show(TextDelta(self.answer))
        session.record(Reply(self.answer, [], "end", "guest", name))
        if job.exit_code != 0:
            notes, _ = context.gate.grants.after(command, self.answer, True, context.folder)
            how = "did not finish" if job.exit_code is None else f"exited {job.exit_code}"
            raise Ending("guest_failed", " ".join([f"{name} {how}: {one_line(self.answer[-300:], 300)}", *notes]))
