import sys
from pathlib import Path

import click

from hames.cli.approve import confirm, has_person
from hames.cli.output import json_option, print_json, write_diff, write_line
from hames.config.layers import GUARD_LISTS
from hames.config.paths import state_folder
from hames.config.standing import Standing
from hames.config.trust import Drift
from hames.core.errors import HamesError, UsageError
from hames.core.text import listed
from hames.runner.policy import Policy
from hames.workspace.location import find_project


@click.command()
@click.option("--yes", is_flag=True, help="Record what is shown without asking.")
@click.option("--revoke", is_flag=True, help="Stop trusting this project's config, and forget each 'always'.")
@json_option
def trust(yes: bool, revoke: bool, as_json: bool) -> int:
    """Review this project's config and policy files, and accept them.

    Until then, a .hames/config.toml can only make things stricter, and a change to a policy file is reported as drift.

    \b
      hames trust
      hames trust --yes
    """
    if yes and revoke:
        raise UsageError("bad_usage", "Give --yes or --revoke, not both.")
    state = state_folder()
    policy = Policy(find_project(Path(), state), state)
    if revoke:
        if policy.baseline.exists:
            policy.baseline.revoke()
        Standing(state, policy.project).revoke()
        print_json({"trusted": False}) if as_json else write_line(sys.stdout, "This project's config is not trusted.")
        return 0

    untrusted, held = policy.untrusted(), {policy.name(path): keys for path, keys in policy.layers.held.items()}
    # As it will be once trusted, since the config can add files to the watch.
    once_trusted = Policy(policy.project, state, trust_project=True)
    files = once_trusted.current_files(policy.baseline, everywhere=True)
    changes = [Drift(name, None, text) for name, text in untrusted.items()]
    changes += [drift for drift in policy.baseline.drift(files) if drift.path not in untrusted]
    screen = sys.stderr if as_json else sys.stdout
    for drift in changes:
        write_line(screen, f"{drift.path} ({'not trusted' if drift.path in untrusted else drift.change})", bold=True)
        write_diff(screen, drift.patch())
    for name, keys in held.items():
        write_line(screen, f"Trusting {name} puts these into effect: {listed(keys)}", fg="yellow")
    for key in sorted(GUARD_LISTS):
        if dropped := [entry for entry in policy.layers.values[key] if entry not in once_trusted.layers.values[key]]:
            write_line(screen, f"It replaces {'.'.join(key)}, which drops: {listed(dropped)}", fg="yellow")
    if always := Standing(state, policy.project).flags():
        write_line(screen, f"You answered 'always' to: {' '.join(always)}")
    if changes and not yes and not (has_person() and confirm("Trust all of this")):
        raise HamesError("not_trusted", "Nothing was recorded." + " In a script, pass --yes." * (not has_person()))
    policy.baseline.accept(files)
    policy.trust()
    if as_json:
        print_json({"trusted": True, "accepted": [drift.path for drift in changes], "keys": held})
    else:
        write_line(sys.stdout, "Trusted." if changes else "There is nothing new to trust.")
    return 0
