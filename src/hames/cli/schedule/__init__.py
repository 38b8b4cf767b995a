"""`hames schedule`. The scheduler calls run-due each minute, so whatever that doesn't need is imported late."""

import click

from hames.cli.groups import Group
from hames.cli.schedule.jobs import install, list_jobs, remove, run, run_due
from hames.core.errors import refuse_in_run

ADDING = dict.fromkeys(("add", "upkeep"), "hames.cli.schedule.adding")


@click.group(cls=Group, late=ADDING, commands=[list_jobs, remove, run, install, run_due])
def schedule() -> None:
    """Have the system's scheduler run briefs and upkeep for you.

    \b
      hames schedule upkeep
      hames schedule add nightly "fix the failing tests" --cron "30 2 * * *" --check "pytest -q" --max-usd 0.50
      hames schedule run nightly
      hames schedule list
    """
    refuse_in_run("change schedules")
