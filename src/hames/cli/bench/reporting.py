"""`hames bench report`."""

from pathlib import Path

import click

from hames.cli.output import json_option, print_json
from hames.core.text import listed


@click.command()
@click.argument("study")
@json_option
def report(study: str, as_json: bool) -> int:
    """Analyse a study, and write report.html and report.json beside its results. It calls no model.

    STUDY is a plan, a results folder or a study's name.

    \b
      hames bench report plan.toml
      hames bench report ./results --json
    """
    from hames.bench.extras import require_extra
    from hames.bench.location import find_results
    from hames.bench.store import Store

    require_extra("bench")
    store = Store(find_results(study))
    results = store.results()

    from hames.bench.analysis.analyse import analyse
    from hames.bench.regrading import outdated_graders
    from hames.bench.report import write_report
    from hames.cli.bench.view import show_summary

    found = analyse(results)
    if Path(study).suffix == ".toml" and (outdated := outdated_graders(Path(study), results)):
        found.caveats.append(f"The grader of {listed(outdated)} has changed since. Run `hames bench regrade`.")
    page = write_report(found, store.folder)
    if as_json:
        print_json(found)
    else:
        show_summary(found, page)
    return 0
