from hames.core.outcome import Ending
from hames.tools.base import Arguments, Context, Output, Tool, spec


class BlockedArguments(Arguments, frozen=True):
    reason: str


def blocked(arguments: BlockedArguments, context: Context) -> Output:
    raise Ending("agent_blocked", arguments.reason.strip() or "The agent asked for a person and gave no reason.")


BLOCKED = Tool(
    spec("blocked", "Stop, because only a person can unblock the task. Say what you need.", {"reason": "string"}),
    BlockedArguments,
    blocked,
)
