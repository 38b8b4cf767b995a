import getpass
import os
import sys
from pathlib import Path

import click
import msgspec

from hames.cli import completion
from hames.cli.flags import all_option, full_option, limit_option
from hames.cli.groups import Group
from hames.cli.output import json_option, print_json, write_line
from hames.cli.stdin import piped_input
from hames.config.paths import state_folder
from hames.core.project import Project
from hames.core.text import clean, clip, count, one_line
from hames.ledger.amounts import at_least
from hames.sessions import inbox
from hames.sessions.catalogue import Overview, find_anywhere, is_open, logs_in, overview, transcript
from hames.sessions.log import read_events
from hames.sessions.session import folder_of

SHOWN_CHARACTERS = {"result": 600, "call": 300}


@click.group(cls=Group)
def sessions() -> None:
    """List sessions, read or export one, or send it a message.

    \b
      hames sessions list
      hames sessions show 3f2a
      hames sessions export 3f2a --output trajectory.json
      hames sessions send 3f2a "main has moved; rebase first"
    """


@sessions.command("list")
@all_option
@limit_option("sessions")
@json_option
def list_sessions(everywhere: bool, limit: int, as_json: bool) -> int:
    """List this project's sessions, the latest first.

    \b
      hames sessions list --all
    """
    own = folder_of(state_folder(), Project.around(Path()))
    logs = logs_in(own.parent.glob("*") if everywhere else [own])
    found = [overview(Path(log)) for _, log in logs[:limit]]
    if as_json:
        print_json({"sessions": found, "total": len(logs)})
        return 0
    for one in found:
        write_line(sys.stdout, f"{_overview_line(one)}  ({one.project})" if everywhere else _overview_line(one))
    if len(logs) > limit:
        write_line(sys.stdout, f"… and {len(logs) - limit:,} more; see --limit")
    if not logs:
        here = "There is no session here. Start one with `hames`, or look everywhere with --all."
        write_line(sys.stdout, "There is no session. Start one with `hames`." if everywhere else here)
    return 0


@sessions.command()
@click.argument("session", shell_complete=completion.sessions)
@full_option
@json_option
def show(session: str, full: bool, as_json: bool) -> int:
    """Print a session's whole conversation, whatever has been compacted. A child's id works too.

    \b
      hames sessions show 3f2a --full | less
    """
    log = find_anywhere(state_folder(), session, with_children=True)
    if as_json:
        records = list(read_events(log))
        whole = {"events": [one for one in records if one], "damaged": records.count(None)}
        print_json(msgspec.to_builtins(overview(log)) | whole)
        return 0
    write_line(sys.stdout, _overview_line(overview(log)), bold=True)
    for speaker, text in transcript(log):
        shown = text if full else clip(text, SHOWN_CHARACTERS.get(speaker, 10_000))
        write_line(sys.stdout, f"{speaker:8} " + shown.rstrip().replace("\n", "\n" + " " * 9))
    return 0


@sessions.command()
@click.argument("session", shell_complete=completion.sessions)
@click.option("--output", metavar="FILE", default="-", help="Write it here, with any images in images/ beside it.")
@json_option
def export(session: str, output: str, as_json: bool) -> int:
    """Write a session as an ATIF trajectory, which Harbor and other tools read.

    With no --output it is printed, as one JSON object.

    \b
      hames sessions export 3f2a --output trajectory.json
    """
    from hames.cli.ledgers import open_ledger
    from hames.ledger.meter import session_totals
    from hames.sessions.atif import Export, destination

    state = state_folder()
    log = find_anywhere(state, session, with_children=True)
    path = None if output == "-" else destination(Path(output), state)
    made = Export(state, log, images_as_files=bool(path))
    with open_ledger(read_only=True) as ledger:
        made.take_totals(session_totals(ledger, log.stem).final())
    if made.damaged:
        write_line(sys.stderr, f"Skipped {count(made.damaged, 'damaged record')}.")
    if not path:
        print_json(made.trajectory)
        return 0
    made.write(path)
    steps, images = len(made.trajectory.steps), made.image_files
    if as_json:
        report = {"session": log.stem, "output": clean(str(path)), "steps": steps, "images": images}
        print_json(report | {"damaged": made.damaged})
    else:
        beside = f", and {count(len(images), 'image')} beside it" if images else ""
        write_line(sys.stdout, f"Wrote {count(steps, 'step')} to {path}{beside}.")
    return 0


@sessions.command()
@click.argument("session", shell_complete=completion.sessions)
@click.argument("text", default="")
@click.option("--from", "sender", metavar="NAME", help="Who it is from.  [default: your login name]")
@json_option
def send(session: str, text: str, sender: str | None, as_json: bool) -> int:
    """Send a session a message. It is marked with its sender, and has no authority.

    With no TEXT, piped input is sent.

    \b
      hames sessions send 3f2a "the API key format changed" --from backend
    """
    log = find_anywhere(state_folder(), session, with_children=False)
    inbox.send(log, sender or f"{_login_name()}, at the command line", text or piped_input())
    is_running = is_open(log)
    if as_json:
        print_json({"session": log.stem, "open": is_running})
    else:
        write_line(sys.stdout, f"Session {log.stem} reads it {'at its next step' if is_running else 'when resumed'}.")
    return 0


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"user {os.getuid()}"


def _overview_line(one: Overview) -> str:
    ending = one.state or ("unfinished" if one.runs else "no run")
    state = "open" if one.open else ending
    cost = "" if one.cost_usd is None else at_least(one.cost_usd, one.unpriced_requests)
    mail = f"[{count(one.waiting_messages, 'message')}] " if one.waiting_messages else ""
    when = f"{one.updated.astimezone():%m-%d %H:%M}"
    return f"{one.session}  {when}  {one.agent or '':8} {state:10} {cost:>9}  {mail}{one_line(one.task or '', 32)}"
