import click

from hames.cli.bench.mining import mine
from hames.cli.bench.reporting import report
from hames.cli.bench.running import regrade, run
from hames.cli.bench.scenarios import list_scenarios, sanity
from hames.cli.groups import Group


@click.group(cls=Group, commands=[list_scenarios, sanity, run, report, regrade, mine])
def bench() -> None:
    """Measure whether a better model or a better harness deserves the next dollar.

    \b
      hames bench sanity
      hames bench run plan.toml --estimate
      hames bench run plan.toml --max-usd 20
      hames bench report plan.toml
    """
