"""The flags that several commands take, so that each is spelled, typed and described once."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from hames.core.errors import UsageError

MOST_LISTED = 1_000_000

Function = TypeVar("Function", bound=Callable[..., Any])

all_option = click.option("--all", "everywhere", is_flag=True, help="Cover every project, and not only this one.")
csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print the rows as CSV.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
full_option = click.option("--full", is_flag=True, help="Shorten nothing.")
port_option = click.option(
    "--port", metavar="N", type=click.IntRange(0, 65535), default=0, help="Listen on this port.  [default: a free one]"
)
since_option = click.option(
    "--since", metavar="WHEN", help="From the start of this: 2026-09-02, 2 Sep, september, yesterday, 7d…"
)
tz_option = click.option(
    "--tz", metavar="ZONE", default="local", show_default=True, help="The time zone: Europe/Athens, UTC, +05:30…"
)
yes_option = click.option("--yes", is_flag=True, help="Go ahead without asking.")


def limit_option(things: str) -> Callable[[Function], Function]:
    return click.option(
        "--limit",
        metavar="N",
        type=click.IntRange(1, MOST_LISTED),
        default=20,
        show_default=True,
        help=f"Stop at this many {things}.",
    )


def max_usd_option(work: str) -> Callable[[Function], Function]:
    return click.option("--max-usd", metavar="X", type=float, help=f"Stop before {work} could cost more than this.")


def require_one_format(as_csv: bool, as_json: bool) -> None:
    if as_csv and as_json:
        raise UsageError("bad_usage", "Give --csv or --json, not both.")
