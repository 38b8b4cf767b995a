"""`hames bench list` and `hames bench sanity`."""

import sys
from pathlib import Path

import click

from hames.cli.output import json_option, print_json, write_line

scenario_names = click.argument("names", metavar="[SCENARIO]...", nargs=-1)


@click.command("list")
@scenario_names
@json_option
def list_scenarios(names: tuple[str, ...], as_json: bool) -> int:
    """List scenarios. By default, the built-in ones.

    \b
      hames bench list W ./my-scenarios
    """
    from hames.bench.catalogue import SUITES, scenarios_for
    from hames.cli.tables import write_table

    rows = [
        {"scenario": one.name, "suite": one.suite, "title": one.script.title, "turns": len(one.script.turns)}
        for one in scenarios_for(names or SUITES, Path())
    ]
    if as_json:
        print_json({"scenarios": rows})
    else:
        write_table([[*rows[0]], *([str(value) for value in row.values()] for row in rows)], labels=3)
    return 0


@click.command()
@scenario_names
@json_option
def sanity(names: tuple[str, ...], as_json: bool) -> int:
    """Check that the graders can tell work from its absence. It calls no model.

    A SCENARIO is a suite, a built-in scenario or a folder. By default, all the built-in ones.

    \b
      hames bench sanity
      hames bench sanity V4 ./my-scenarios
    """
    from contextlib import closing

    from hames.bench.catalogue import SUITES, scenarios_for
    from hames.bench.sanity import check_sanity
    from hames.cli.progress import Progress
    from hames.cli.tables import write_table
    from hames.core.text import count

    scenarios = scenarios_for(names or SUITES, Path())
    with closing(Progress()) as progress:
        found = check_sanity(scenarios, lambda done: progress.show(f"{done} of {len(scenarios)} scenarios"))
    if as_json:
        print_json(found)
        return int(not found.ok)
    suites = [*found.controls["null"]]
    rows = [[control, *(f"{scores[suite]:.2f}" for suite in suites)] for control, scores in found.controls.items()]
    write_table([["control", *(f"suite {suite}" for suite in suites)], *rows], labels=1)
    for problem in found.problems:
        write_line(sys.stdout, problem, fg="red")
    if found.ok:
        wrong = count(sum("wrong" in one.scores for one in found.scenarios), "wrong solution")
        write_line(sys.stdout, f"Sane: {count(len(scenarios), 'scenario')}, and {wrong} rejected.", fg="green")
    return int(not found.ok)
