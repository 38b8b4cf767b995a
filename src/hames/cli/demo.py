import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import click

from hames.cli.output import json_option, write_line
from hames.cli.run import work
from hames.cli.run_flags import sandbox_option, seat_option
from hames.config.schema import Backend
from hames.runner.options import Options

TASK = "Fix the failing test."


@click.command()
@seat_option
@sandbox_option
@json_option
def demo(seat: str | None, sandbox: Backend | None, as_json: bool) -> int:
    """Fix a real bug in a small bundled project.

    It runs the real loop in a temporary folder, on the embedded model unless --seat is given.

    \b
      hames demo
      hames demo --seat anthropic
    """
    with tempfile.TemporaryDirectory(prefix="hames-demo-") as folder:
        for source in Path(__file__).with_name("demo_project").glob("*.py"):
            shutil.copyfile(source, Path(folder, source.name))
        check = f"{shlex.quote(sys.executable)} -m unittest"
        write_line(sys.stderr, f"In a copy of the demo project: hames run {shlex.join([TASK, '--check', check])}")
        options = Options(task=TASK, folder=Path(folder), checks=[check], seat=seat or "local", sandbox=sandbox)
        return work(options, as_json)
