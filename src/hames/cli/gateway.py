import shlex
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hames.cli import signals
from hames.cli.flags import max_usd_option, port_option
from hames.cli.output import json_option, print_json, write_line
from hames.cli.run_flags import seat_option
from hames.core.events import Reply
from hames.core.text import count, one_line
from hames.runner.options import Options
from hames.runner.wording import run_cost, spend

if TYPE_CHECKING:
    from hames.guests.gateway.relay import Exchange
    from hames.guests.gateway.server import Gateway
    from hames.runner.guests.alone import Alone

LOG_SECONDS = 0.1  # waking for each call would take the interpreter from the thread that is answering it


@click.command()
@seat_option
@click.option("--agent", metavar="NAME", help="Print this guest's settings too, and enter the calls under its name.")
@port_option
@max_usd_option("all the calls together")
@json_option
def gateway(seat: str | None, agent: str | None, port: int, max_usd: float | None, as_json: bool) -> int:
    """Put any agent on a seat, with a hard budget and a true bill. It runs until Ctrl-C.

    A call that could break the budget is refused.

    \b
      hames gateway --seat deepseek --agent claude --max-usd 5
      hames gateway --seat local --port 4000 --json
    """
    from hames.runner.guests.alone import Alone

    alone = Alone(Options(folder=Path(), seat=seat, agent=agent, max_usd=max_usd), _tell, _tell_of_call)
    with alone.serving(port) as listening:
        is_stopped = _catch_stops(listening)
        _announce(alone, listening, as_json, has_recipe=agent is not None)
        while not is_stopped():
            time.sleep(LOG_SECONDS)
            alone.log()
    _tell(f"{spend(alone.totals.final())}. See: hames sessions show {alone.session}")
    return 0


def _catch_stops(listening: "Gateway") -> Callable[[], bool]:
    """The first lets the calls under way finish, briefly, and the second doesn't. Returns whether one has come."""
    stops = 0

    def stop() -> None:
        nonlocal stops
        stops += 1
        if stops == 2:
            listening.relay.cut_off()

    signals.catch(stop, signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    return lambda: stops > 0


def _announce(alone: "Alone", listening: "Gateway", as_json: bool, has_recipe: bool) -> None:
    """Nothing goes to stdout but what a shell, or a program, can take as it is."""
    seat, url, settings = alone.seat, f"{listening.origin}/v1", alone.settings(listening)
    wires = ", ".join(seat.offered_wires)
    _tell(f"Seat '{seat.name}' ({seat.model}) is at {url}, on {wires}. Session {alone.session}. Ctrl-C ends it.")
    if as_json:
        found = {"url": url, "token": listening.token, "port": listening.port, "model": seat.model}
        of_recipe = {"files": settings.files, "options": settings.options} if has_recipe else {}
        print_json(found | {"wires": seat.offered_wires, "env": settings.env} | of_recipe)
        return
    for name, text in settings.files.items():
        write_line(sys.stderr, f"\nIn ~/{name}, which hames leaves alone:\n\n{text.strip()}")
    if settings.options:
        write_line(sys.stderr, f"\nAmong the options of {alone.agent}: {shlex.join(settings.options)}")
    write_line(sys.stderr, "\nIn the agent's shell:\n")
    write_line(sys.stdout, "\n".join(f"export {name}={shlex.quote(text)}" for name, text in settings.env.items()))
    write_line(sys.stderr)


def _tell(text: str) -> None:
    write_line(sys.stderr, one_line(text, 1000))


def _tell_of_call(exchange: "Exchange") -> None:
    if isinstance(reply := exchange.result, Reply):
        usage = reply.usage
        tokens = f"{usage.prompt:,} in ({usage.cache_read:,} cached), {usage.output:,} out" if usage else "no counts"
        what = f"{tokens}, {run_cost(reply.cost_usd)}"
        if reply.calls:
            what += f", {count(len(reply.calls), 'tool call')}"
    else:
        what = f"failed: {reply}"
    _tell(f"{time.strftime('%H:%M:%S')} {exchange.request.wire}: {what}")
