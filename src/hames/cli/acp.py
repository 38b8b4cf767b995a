import sys
from pathlib import Path
from typing import Any

import click

from hames.cli.output import write_line
from hames.cli.run_flags import brief_options, working_options
from hames.config.paths import state_folder
from hames.config.seats import resolve_seat
from hames.core.errors import HamesError
from hames.core.project import Project
from hames.core.text import clean
from hames.runner.options import Options
from hames.runner.policy import Policy


@click.command()
@brief_options
@working_options
def acp(**flags: Any) -> int:
    """Serve an editor, over the Agent Client Protocol.

    The editor starts this command, and speaks to it on stdin and stdout. The options hold for every session.

    \b
      hames acp --check "pytest -q" --max-usd 2
    """
    from hames.acp.server import serve

    options = Options(folder=Path(), **flags)
    if options.seat:
        _warn_if_unknown(options.seat)
    serve(options)
    return 0


def _warn_if_unknown(seat: str) -> None:
    """It can't be refused yet: the editor names the project later, and that may define the seat."""
    try:
        resolve_seat(Policy(Project.around(Path()), state_folder()).layers.config, clean(seat), needs_key=False)
    except HamesError as error:
        if error.code == "unknown_seat":
            write_line(sys.stderr, f"hames: {error.message} Only a project that defines it will open.")
