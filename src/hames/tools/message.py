from hames.core.errors import UsageError
from hames.sessions import inbox
from hames.sessions.catalogue import newest_first, overview
from hames.tools.base import Arguments, Context, Output, Tool, ToolError, spec

MOST_LISTED = 10


class MessageArguments(Arguments, frozen=True):
    session: str = ""
    text: str = ""


def message(arguments: MessageArguments, context: Context) -> Output:
    own = context.session
    others = [log for log in newest_first([own.path.parent]) if log != own.path]
    try:
        if not arguments.session:
            found = map(overview, others[:MOST_LISTED])
            lines = [f"{one.session} ({'open' if one.open else 'stopped'}): {one.task}" for one in found]
            return Output("\n".join(lines) or "This project has no other session.")
        named = [log for log in others if log.stem.startswith(arguments.session)]
        if len(named) != 1:
            raise ToolError("That names no one other session of this project. Call it with no arguments for a list.")
        context.gate.tool("message", arguments.text)
        inbox.send(named[0], f"the agent of session {own.id}", own.secrets.redact(arguments.text))
    except UsageError as error:
        raise ToolError(error.message) from None
    return Output(f"Sent. Session {named[0].stem} reads it at its next step, or when it is resumed.")


TOOL = Tool(
    spec(
        "message",
        "Send text to another session of this project. With no arguments, list the sessions.",
        {},
        {"session": "string", "text": "string"},
    ),
    MessageArguments,
    message,
    writes=True,
)
