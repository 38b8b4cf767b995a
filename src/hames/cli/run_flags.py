"""The flags of a run, which every command that starts one shares."""

from collections.abc import Callable
from functools import reduce
from typing import Any, get_args

import click

from hames.cli import completion
from hames.config.schema import Backend
from hames.runner.options import DEFAULT_MAX_TURNS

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
    click.option("--continue", "-c", "continue_last", is_flag=True, help="Go on with this project's latest session."),
    click.option(
        "--resume",
        metavar="SESSION",
        shell_complete=completion.sessions,
        help="Go on with the session that has this id.",
    ),
    click.option("--worktree", is_flag=True, help="Work in a new git worktree, on a new branch."),
)
