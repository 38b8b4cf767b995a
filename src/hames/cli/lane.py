import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from hames.cli.groups import Group
from hames.cli.output import json_option, print_json, print_result, write_line
from hames.cli.run import work
from hames.cli.run_flags import trust_option, working_options
from hames.cli.stdin import piped_input
from hames.config.paths import state_folder
from hames.core.errors import UsageError
from hames.core.project import Project
from hames.core.text import listed, one_line
from hames.runner.lanes import DESIGN, Lanes, with_references
from hames.runner.options import Options
from hames.runner.policy import Policy


@click.group(cls=Group)
def lane() -> None:
    """Run a lane, and pick among the directions that it leaves.

    \b
      hames lane run design "a calmer settings page" --reference docs/brand.md
      hames lane list
      hames lane pick sidebar
    """


@lane.command()
@click.argument("name")
@click.argument("brief", default="")
@click.option(
    "--reference", "references", metavar="PATH|URL", multiple=True, help="Something to look at. Can be repeated."
)
@working_options
@json_option
def run(name: str, brief: str, references: tuple[str, ...], as_json: bool, **flags: Any) -> int:
    """Give a lane a brief, in a session of its own.

    \b
      hames lane run design "a calmer settings page"
    """
    if not (brief := brief.strip() or piped_input().strip()):
        raise UsageError("bad_usage", f'The brief is empty. Say what you want: hames lane run {name} "BRIEF"')
    for reference in references:
        if "://" not in reference and not Path(reference).exists():
            raise UsageError("bad_usage", f"The reference {reference} does not exist. Give a file, a folder or a URL.")
    exit_code = work(Options(task=with_references(brief, list(references)), folder=Path(), lane=name, **flags), as_json)
    if not as_json and not exit_code:
        for line in lane_lines(_lanes(flags["trust_project"]), only=name):
            write_line(sys.stdout, line)
    return exit_code


@lane.command("list")
@trust_option
@json_option
def list_lanes(trust_project: bool, as_json: bool) -> int:
    """List the lanes, with their directions and previews.

    \b
      hames lane list
    """
    lanes = _lanes(trust_project)
    if as_json:
        offers = {name: (config, lanes.offer(name)) for name, config in lanes.configs.items()}
        rows = [
            {"lane": name, "paths": config.paths, "directions": offer.directions, "picked": offer.picked}
            for name, (config, offer) in offers.items()
        ]
        print_json({"lanes": rows})
        return 0
    for line in lane_lines(lanes):
        write_line(sys.stdout, line)
    return 0


@lane.command()
@click.argument("direction", default="")
@click.option(
    "--lane", "name", metavar="NAME", help="The lane, if more than one has directions. --clear takes design by default."
)
@click.option("--clear", is_flag=True, help="Take the pick back, so that the lane's paths wait again.")
@trust_option
@json_option
def pick(direction: str, name: str | None, clear: bool, trust_project: bool, as_json: bool) -> int:
    """Make a direction the contract for later runs, by its name or number.

    \b
      hames lane pick 2
    """
    if clear == bool(direction.strip()):
        raise UsageError("bad_usage", "Give a direction or --clear. See: hames lane list")
    lanes = _lanes(trust_project)
    if clear:
        name = name or DESIGN
        lanes.config(name)
        lanes.save(name, lanes.offer(name).directions)
        picked, said = None, f"The lane '{name}' has no pick."
    else:
        name, chosen = lanes.pick(direction, name)
        picked, said = chosen.name, f"Picked {chosen.name}. It is the contract from the next run on."
    print_result({"lane": name, "picked": picked}, said, as_json)
    return 0


def lane_lines(lanes: Lanes, only: str | None = None) -> Iterator[str]:
    for name, config in lanes.configs.items():
        offer = lanes.offer(name)
        if only and (name != only or not offer.directions):
            continue
        if offer.picked:
            status = f"picked {offer.picked}"
        else:
            status = "waits for a pick" if offer.directions else "no directions"
        guards = f"; guards {listed(config.paths)}" if config.paths else ""
        yield f"{name}: {status}{guards}"
        for number, direction in enumerate(offer.directions, 1):
            yield f"  {number}. {direction.name}: {one_line(direction.text.lstrip('# '), 60)}"
            for preview in direction.previews:
                path = lanes.project.root / preview
                yield f"     {path}" if path.exists() else f"     {path} (no longer there)"


def _lanes(trust_project: bool) -> Lanes:
    policy = Policy(Project.around(Path()), state_folder(), trust_project)
    return Lanes(policy.layers.config, policy.project, state_folder())
