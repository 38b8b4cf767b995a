import os
import select
import stat
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, get_args

import click

from hames.cli import completion
from hames.cli.approve import has_person
from hames.cli.output import is_terminal, json_option, print_json, write
from hames.cli.screen import Screen
from hames.config.schema import Backend
from hames.core.text import decode
from hames.runner.options import DEFAULT_MAX_TURNS, MAX_TASK_CHARACTERS, Options

PATIENCE_SECONDS = 2

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


seat_option = click.option(
    "--seat",
    metavar="NAME",
    shell_complete=completion.seats,
    help="A seat from your config, a provider, or provider/model.",
)
trust_option = click.option("--trust-project", is_flag=True, help="Trust the project's config this once.")
sandbox_option = click.option(
    "--sandbox", type=click.Choice(get_args(Backend)), help="The sandbox's backend.  [default: auto]"
)
agent_option = click.option(
    "--agent",
    metavar="NAME",
    shell_complete=completion.agents,
    help="A guest, such as claude or codex, or hames for our own loop.",
)
grant_options = _together(
    click.option("--allow-host", "allow_hosts", metavar="HOST", multiple=True, help="Grant a host, or `registries`."),
    click.option(
        "--allow-port",
        "allow_ports",
        metavar="N",
        type=click.IntRange(1, 65535),
        multiple=True,
        help="Grant a port on this machine.",
    ),
    click.option("--allow-read", metavar="PATH", multiple=True, help="Grant reading a file or folder."),
    click.option("--allow-write", metavar="PATH", multiple=True, help="Grant writing to a file or folder."),
)
working_options = _together(
    agent_option,
    seat_option,
    click.option("--max-turns", metavar="N", type=int, help=f"Limit a run's turns.  [default: {DEFAULT_MAX_TURNS}]"),
    click.option("--max-usd", metavar="X", type=float, help="Stop before a run could cost more than this."),
    click.option("--max-seconds", metavar="N", type=float, help="Limit a run's time, checks included."),
    trust_option,
    click.option("--allow", metavar="RULE", multiple=True, help="Approve the commands that start with these words."),
    grant_options,
    sandbox_option,
)
brief_options = _together(
    click.option("--check", "checks", metavar="CMD", multiple=True, help="A command that must pass. Can be repeated."),
    click.option("--no-check", is_flag=True, help="Skip the configured checks."),
    click.option("--require-verified", is_flag=True, help="End blocked if changes pass no check."),
    click.option("--role", metavar="NAME", help="implement, explore, plan, review, or one of your own."),
    click.option("--scope", metavar="GLOB", multiple=True, help="Change only the files that match. Can be repeated."),
    click.option("--read-only", is_flag=True, help="Change nothing in the project."),
    click.option("--review", is_flag=True, help="Have a second agent try to break the result."),
    click.option("--no-escalate", is_flag=True, help="Stay on this seat after a stall."),
    click.option("--allow-test-changes", is_flag=True, help="Accept a pass that needs changed tests."),
)
session_options = _together(
    click.option("--continue", "continue_last", is_flag=True, help="Go on with this project's latest session."),
    click.option(
        "--resume",
        metavar="SESSION",
        shell_complete=completion.sessions,
        help="Go on with the session that has this id.",
    ),
    click.option("--worktree", is_flag=True, help="Work in a new git worktree, on a new branch."),
)


@click.command()
@click.argument("task", default="")
@click.option(
    "--task",
    "task_id",
    metavar="ID",
    shell_complete=completion.tasks,
    help="Work this task of the notebook, and write its handoff.",
)
@brief_options
@session_options
@working_options
@json_option
def run(task: str, as_json: bool, **flags: Any) -> int:
    """Work a task in this project, and run the checks.

    Piped input joins the task. Exit codes: 0 success or no-op, 2 bad usage, 3 blocked, 4 stalled, 5 exhausted.

    \b
      hames run "fix the failing test" --check "pytest -q"
      git diff | hames run "is this change safe?"
      hames run "upgrade requests" --allow-host registries --scope "requirements*" --review
      hames run --task k3m9 --agent codex
      hames run --continue
    """
    joined = "\n\n".join(part for part in (task, piped_input()) if part.strip())
    return work(Options(task=joined, folder=Path(), **flags), as_json)


def work(options: Options, as_json: bool) -> int:
    from hames.runner.start import perform

    screen = Screen(sys.stderr if as_json else sys.stdout)
    outcome = perform(options, screen.show, screen.ask if has_person() else None)
    screen.conclude(outcome)
    if as_json:
        print_json(outcome)
    return outcome.exit_code


def piped_input() -> str:
    if stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode):  # a terminal, or /dev/null
        return ""
    if not select.select([sys.stdin], [], [], PATIENCE_SECONDS)[0]:
        write(sys.stderr, "Waiting for piped input to end. If there is none, run with </dev/null.\n")
    # Four bytes can make one character, so this is just enough to see that the input is too long.
    text = decode(sys.stdin.buffer.read(4 * MAX_TASK_CHARACTERS + 4)).removeprefix("\ufeff")
    if not text.strip() and is_terminal(sys.stderr):  # scripts often leave an empty pipe on stdin
        write(sys.stderr, "The piped input was empty.\n")
    return text
