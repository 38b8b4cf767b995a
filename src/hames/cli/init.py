import sys
from pathlib import Path
from typing import TextIO

import click

from hames.cli.approve import confirm
from hames.cli.flags import yes_option
from hames.cli.output import json_option, print_json, warn, write_diff, write_line
from hames.cli.stdin import has_person
from hames.config.paths import state_folder
from hames.core.errors import HamesError
from hames.core.text import clean, count
from hames.notebook.setup.plan import Plan
from hames.runner.setting_up import Setup
from hames.workspace.location import find_project


@click.command()
@yes_option
@click.option("--remove", is_flag=True, help="Take out what init added, unless you have edited it.")
@json_option
def init(yes: bool, remove: bool, as_json: bool) -> int:
    """Set this project up for Claude Code, Codex, dsh and hames to share tasks and memory.

    It adds a block to AGENTS.md, an import to CLAUDE.md, a skill, and a config with your test command. It shows the
    changes and asks first. With no terminal it only shows them, unless you pass --yes.

    \b
      hames init
      hames init --yes
      hames init --remove
    """
    state = state_folder()
    setup = Setup(find_project(Path(), state), state, remove)
    plan, asks = setup.plan, not yes and has_person()
    if not as_json or (asks and plan.changes):
        _preview(plan, sys.stderr if as_json or (asks and not sys.stdout.isatty()) else sys.stdout)
    applies = bool(plan.changes) and (yes or asks)
    if applies:
        if asks and not confirm("Make these changes"):
            raise HamesError("declined", "Nothing was changed, since the answer was not yes.")
        setup.apply()
    if as_json:
        changes = [{"path": one.name, "action": one.action, "diff": one.patch()} for one in plan.changes.values()]
        result = {"project": clean(str(plan.root)), "applied": applies, "changes": changes, "checks": plan.checks}
        print_json(result | {"warnings": plan.warnings, "skipped": plan.skipped})
    else:
        write_line(sys.stdout, _ending(plan, applies))
    return 1 if plan.skipped else 0


def _preview(plan: Plan, screen: TextIO) -> None:
    if plan.root != plan.project.start:
        write_line(screen, f"The project's top is {plan.root}.")
    for change in plan.changes.values():
        write_line(screen, f"{change.name} ({change.action})", bold=True)
        write_diff(screen, change.patch())
        write_line(screen)
    warn([*plan.warnings, *plan.skipped])


def _ending(plan: Plan, applied: bool) -> str:
    if not plan.changes:
        return f"There is nothing to {'remove' if plan.removing else 'change'}."
    files = count(len(plan.changes), "file")
    if not applied:
        return f"This is a preview. To change {files}, run: hames init {'--remove ' if plan.removing else ''}--yes"
    if plan.removing:
        return f"Changed {files}. Tasks and memory were left as they are."
    return f"Changed {files}. Commit {'it' if len(plan.changes) == 1 else 'them'}, or go back with: hames init --remove"
