"""One turn of a plugin's guest: a command in the session's own sandbox, whose spend is unknown."""

import shlex

from hames.core.events import Reply, TextDelta, ToolStarted
from hames.core.outcome import Ending
from hames.core.text import last_lines
from hames.plugins import Guest
from hames.runner.guests.on_login import enter_unseen
from hames.runner.workshop import RunContext
from hames.workspace.capture import MAX_FILE_BYTES
from hames.workspace.gate import MAX_COMMAND_BYTES

LONGEST_TURN_SECONDS = 3600


def visit_plugin_guest(guest: Guest, context: RunContext, told: str) -> str:
    name, session = guest.name, context.session
    told = told.replace("\0", "\ufffd")  # a check may print one, and no argument can hold it
    command = shlex.join(word.replace("{task}", told) for word in guest.command)
    if len(command.encode()) > MAX_COMMAND_BYTES:
        raise Ending("guest_failed", f"The task is over {MAX_COMMAND_BYTES:,} bytes, which {name} can't be given.")
    session.record(ToolStarted("", name, ""))
    enter_unseen(context.shop, context.tab, name, context.tab.run.brief.role)
    with context.shell.start(command, context.folder, context.output_limit) as job:
        job.wait(context.deadline.cap(LONGEST_TURN_SECONDS), session.show, context.deadline.stop, MAX_FILE_BYTES)
        answer = job.capture.text().strip()
    context.deadline.enforce()
    session.show(TextDelta(answer))
    session.record(Reply(answer, [], "end", "guest", name))
    if job.exit_code != 0:
        notes, _ = context.gate.grants.after(command, answer, True, context.folder)
        how = "did not finish" if job.exit_code is None else f"exited {job.exit_code}"
        raise Ending("guest_failed", " ".join([f"{name} {how}: {last_lines(answer, 400)}", *notes]))
    return answer
