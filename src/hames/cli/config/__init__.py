import click

from hames.cli.config.editing import pin, set_, starter, unpin, unset, use
from hames.cli.config.showing import show
from hames.cli.groups import Group

HINTS = dict.fromkeys(("get", "list"), "For every value, use: hames config show")


@click.group(cls=Group, commands=[show, starter, use, set_, unset, pin, unpin], hints=HINTS)
def config() -> None:
    """Look at the config, or change it.

    \b
      hames config starter
      hames config set budget.day_usd 5
      hames config show
    """
