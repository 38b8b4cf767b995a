import sys
from pathlib import Path

import click

from hames.cli.approve import confirm
from hames.cli.flags import yes_option
from hames.cli.output import json_option, print_json, print_result, write_diff, write_line
from hames.cli.stdin import has_person
from hames.config.paths import state_folder
from hames.config.standing import Standing
from hames.config.trust import Baseline
from hames.core.errors import HamesError, UsageError
from hames.notebook.tasks.trust import TrustedChecks
from hames.runner.trusting import Proposal
from hames.workspace.location import find_project


@click.command()
@yes_option
@click.option("--revoke", is_flag=True, help="Stop trusting this project's config, and forget each 'always'.")
@json_option
def trust(yes: bool, revoke: bool, as_json: bool) -> int:
    """Review this project's config, policy files and tasks' checks, and accept them.

    Until then, a .hames/config.toml can only make things stricter, and a change to a policy file is reported as drift.

    \b
      hames trust
      hames trust --yes
    """
    if yes and revoke:
        raise UsageError("bad_usage", "Give --yes or --revoke, not both.")
    state = state_folder()
    project = find_project(Path(), state)
    if revoke:
        if (baseline := Baseline(state, project)).exists:
            baseline.revoke()
        Standing(state, project).revoke()
        TrustedChecks(state, project).revoke()
        print_result({"trusted": False}, "This project's config is not trusted.", as_json)
        return 0

    proposal, screen = Proposal(project, state), sys.stderr if as_json else sys.stdout
    changes = proposal.changes
    for drift in changes:
        write_line(screen, proposal.heading(drift), bold=True)
        write_diff(screen, drift.patch())
    for warning in proposal.warnings:
        write_line(screen, warning, fg="yellow")
    if always := Standing(state, project).flags():
        write_line(screen, f"You answered 'always' to: {' '.join(always)}")
    if changes and not yes and not (has_person() and confirm("Trust all of this")):
        hint = "" if has_person() else " In a script, pass --yes."
        raise HamesError("not_trusted", f"Nothing was recorded.{hint}")
    proposal.accept()
    if as_json:
        print_json({"trusted": True, "accepted": [drift.path for drift in changes], "keys": proposal.held})
    else:
        write_line(sys.stdout, "Trusted." if changes else "There is nothing new to trust.")
    return 0
