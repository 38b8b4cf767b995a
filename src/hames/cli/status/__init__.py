import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path

import click
import msgspec

from hames.cli.flags import full_option
from hames.cli.output import is_terminal, json_option, print_json, styled, write, write_line
from hames.cli.run_flags import seat_option
from hames.config.paths import state_folder
from hames.core.errors import UsageError
from hames.core.events import Event, Notice, Progress, Reply


@click.command()
@full_option
@click.option("--explain", is_flag=True, help="Have a seat put it in plain words. That is one metered call.")
@seat_option
@json_option
def status(full: bool, explain: bool, seat: str | None, as_json: bool) -> int:
    """Say what is running, what waits for you, how jobs have fired and what is left of the budget. It only reads.

    \b
      hames status
      hames status --full
      hames status --explain --seat workhorse
    """
    sys.dont_write_bytecode = True  # a plugin, or hames itself, may be installed in the project
    from hames.cli.status.layout import lines
    from hames.runner.wording import run_cost
    from hames.upkeep.status.observing import observe

    if seat is not None and not explain:
        raise UsageError("bad_usage", "--seat goes with --explain.")
    found = observe(Path(), state_folder(), datetime.now(UTC))
    width = shutil.get_terminal_size().columns if is_terminal(sys.stdout) else sys.maxsize
    screen = list(lines(found, full, width))
    if not as_json:
        for line in screen:
            write(sys.stdout, styled(sys.stdout, line.margin, bold=True))
            write_line(sys.stdout, line.text, fg=line.colour)
    reply = _explained("\n".join(line.margin + line.text for line in screen), seat) if explain else None
    if as_json:
        explanation = {"text": reply.text.strip(), "cost_usd": reply.cost_usd} if reply else None
        print_json(msgspec.to_builtins(found) | {"explanation": explanation})
    elif reply:
        write_line(sys.stdout, f"\n{reply.text.strip() or 'The model said nothing.'}")
        write_line(sys.stderr, f"Explained by {reply.model}, {run_cost(reply.cost_usd)}.", dim=True)
    return 0


def _explained(screen: str, seat: str | None) -> Reply:
    from hames.agent.prompt import prompt
    from hames.core.events import Prefix
    from hames.runner.lone_call import ask_once
    from hames.upkeep.looking import policy_at

    def show(event: Event | Progress) -> None:
        if isinstance(event, Notice):
            write_line(sys.stderr, event.text, dim=True)

    policy = policy_at(Path(), state_folder())
    return ask_once(Prefix(prompt("status"), [], "status"), screen, seat, policy.layers, Path(), show)
