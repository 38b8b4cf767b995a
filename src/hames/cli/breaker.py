import sys

import click

from hames.cli.ledgers import open_ledger
from hames.cli.output import json_option, print_json, write_line
from hames.core.errors import HamesError
from hames.core.text import count
from hames.ledger import breaker as breakers


@click.command()
@click.argument("seat", required=False)
@click.option("--reset", is_flag=True, help="Forget the failures, and allow calls again.")
@json_option
def breaker(seat: str | None, reset: bool, as_json: bool) -> int:
    """Show the seats whose provider is failing, or reset them.

    \b
      hames breaker
      hames breaker flash --reset
    """
    with open_ledger() as ledger:
        states = [state for state in breakers.states(ledger) if seat in (None, state.seat)]
        if reset and seat and not states:
            raise HamesError("no_breaker", f"Seat '{seat}' has no failures to forget. See hames breaker.")
        if reset:
            breakers.reset(ledger, seat)
    if as_json:
        print_json({"reset" if reset else "breakers": states})
        return 0
    for state in states:
        standing = f"open until {state.open_until:%H:%M:%S} UTC" if state.open else "closed"
        status = "reset" if reset else standing
        line = f"{state.seat}: {status}, after {count(state.failures, 'failure')} of {state.model} ({state.last_error})"
        write_line(sys.stdout, line)
    if not states:
        write_line(sys.stdout, "No seat is failing." if seat is None else f"Seat '{seat}' is not failing.")
    return 0
