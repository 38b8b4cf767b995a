"""The interactive chat. `controller` decides what runs when, `desk` runs it, `view` words it and `window` draws it."""

import sys
from pathlib import Path
from typing import Any

import click

from hames.cli.output import is_terminal
from hames.cli.run_flags import brief_options, session_options, working_options
from hames.core.errors import UsageError
from hames.runner.options import Options


@click.command()
@click.argument("message", default="")
@brief_options
@session_options
@working_options
def chat(message: str, **flags: Any) -> int:
    """Work with the agent, message by message. Plain `hames` starts it too.

    The options hold for every run in the chat. Type /help there for its commands and keys.

    \b
      hames chat "why does the login test fail?"
      hames --continue
    """
    if not sys.stdin.isatty() or not is_terminal(sys.stdout):
        raise UsageError("no_terminal", 'The chat needs a terminal. Without one, use: hames run "TASK"')
    from hames.cli.chat.start import converse

    return converse(Options(folder=Path(), **flags), message)
