"""`hames bench mine`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hames.cli.flags import limit_option
from hames.cli.output import json_option, print_json, write_line
from hames.core.errors import UsageError
from hames.core.text import clean, count

if TYPE_CHECKING:
    from hames.bench.mining.miner import Mined

STOPS = {
    "limit": "It stopped at the limit. Run it again for more.",
    "failures": "It stopped where commit after commit fails its own tests. Run it again to go further back.",
}


@click.command()
@click.argument("folder")
@click.argument("revisions", metavar="[REVISION]...", nargs=-1)
@click.option(
    "--check",
    "checks",
    metavar="CMD",
    required=True,
    multiple=True,
    help="The command that runs the tests. {files} stands for their files.",
)
@limit_option("new scenarios")
@click.option(
    "--timeout",
    metavar="N",
    type=click.IntRange(1, 86400),
    default=60,
    show_default=True,
    help="Limit each check, in seconds.",
)
@json_option
def mine(
    folder: str, revisions: tuple[str, ...], checks: tuple[str, ...], limit: int, timeout: int, as_json: bool
) -> int:
    """Turn this repository's history into scenarios in FOLDER. It calls no model.

    It takes commits whose tests fail before them and pass after, newest first. A REVISION is a branch or a range, as
    for git log. A second run goes on where the first stopped.

    \b
      hames bench mine ../mined --check "python -m pytest -q {files}"
      hames bench mine ../mined v2.0..main --check "make test" --limit 5
    """
    from contextlib import closing

    from hames.bench.mining import miner
    from hames.cli.progress import Progress

    check = clean(checks[0]).strip()
    if len(checks) > 1 or not check:
        raise UsageError("bad_usage", "Give --check once, with the command that runs the tests. Join several with &&.")
    if not folder.strip():
        raise UsageError("bad_usage", "FOLDER is empty. Name a folder for the scenarios, such as ../mined.")
    with closing(Progress()) as progress:

        def show(mined: "Mined") -> None:
            progress.show(f"{mined.looked_at:,} of {count(mined.commits, 'commit')}, {len(mined.made):,} made")

        mined = miner.mine(Path(folder), check, revisions, limit, timeout, show)
    if as_json:
        print_json(mined)
    else:
        _write(mined, folder)
    return int(not mined.made and not mined.made_earlier)


def _write(mined: "Mined", folder: str) -> None:
    from hames.bench.mining.reasons import REASONS
    from hames.cli.tables import write_table

    if mined.made:
        rows = [[one.scenario, "shown" if one.tests_shown else "hidden", one.title] for one in mined.made]
        write_table([["scenario", "tests", "title"], *rows], labels=3)
        write_line(sys.stdout)
    if mined.passed_over:
        rows = [[REASONS[reason], f"{number:,}"] for reason, number in mined.passed_over.items()]
        write_table([["passed over", "commits"], *rows], labels=1)
        write_line(sys.stdout)
    earlier = f", besides {mined.made_earlier:,} made earlier" if mined.made_earlier else ""
    looked = f"Looked at {mined.looked_at:,} of {count(mined.commits, 'commit')}"
    write_line(sys.stdout, f"{looked}, and made {count(len(mined.made), 'scenario')} in {folder}{earlier}.", bold=True)
    if stop := STOPS.get(mined.stopped):
        write_line(sys.stdout, stop)
