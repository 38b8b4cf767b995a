import sys
from pathlib import Path

import click

from hames.cli.flags import port_option
from hames.cli.output import json_option, print_result, write_line


@click.command()
@port_option
@json_option
def console(port: int, as_json: bool) -> int:
    """See spend, trajectories and tasks in a browser. It prints its address, and runs until Ctrl-C.

    \b
      hames console
      hames console --port 7777
    """
    from hames.console.server import serve
    from hames.core.errors import refuse_in_run

    def announce(url: str) -> None:
        print_result({"url": url}, url, as_json)
        write_line(sys.stderr, "Whoever has that address can act as you. Ctrl-C ends the console, and its runs.")

    refuse_in_run("start the console")
    serve(Path.cwd(), port, announce)
    return 0
