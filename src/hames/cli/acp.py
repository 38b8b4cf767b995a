from pathlib import Path
from typing import Any

import click

from hames.cli.run_flags import brief_options, working_options
from hames.runner.options import Options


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

    serve(Options(folder=Path(), **flags))
    return 0
