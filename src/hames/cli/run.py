import contextlib
import os
import sys
from pathlib import Path
from typing import Any

import click

from hames.cli import completion
from hames.cli.output import json_option, print_json
from hames.cli.run_flags import brief_options, session_options, working_options
from hames.cli.screen import Screen
from hames.cli.stdin import has_person, piped_input
from hames.core.errors import UsageError
from hames.core.project import TASKS, Project
from hames.runner.options import Options


@click.command()
@click.argument("task", default="")
@click.option(
    "--task",
    "task_id",
    metavar="ID",
    shell_complete=completion.tasks,
    help="Work this task of the notebook, and write its handoff.",
)
@brief_options
@session_options
@working_options
@json_option
def run(task: str, as_json: bool, **flags: Any) -> int:
    """Work a task in this project, and run the checks.

    Piped input joins the task. Exit codes: 0 success or no-op, 2 bad usage, 3 blocked, 4 stalled, 5 exhausted.

    \b
      hames run "fix the failing test" --check "pytest -q"
      git diff | hames run "is this change safe?"
      hames run "upgrade requests" --allow-host registries --scope "requirements*" --review
      hames run --task k3m9 --agent codex
      hames run --continue
    """
    if not (flags["task_id"] or flags["continue_last"] or flags["resume"]) and _is_task_id(task):
        raise UsageError("bad_usage", f"{task} is the id of a task. To work it: hames run --task {task}")
    joined = "\n\n".join(part for part in (task, piped_input()) if part.strip())
    return work(Options(task=joined, folder=Path(), **flags), as_json)


def _is_task_id(text: str) -> bool:
    """Only a whole one, since the start of an id may be a word."""
    with contextlib.suppress(OSError):  # the run says what is wrong with the folder
        return text.isalnum() and os.path.isdir(Project.around(Path()).root / TASKS / text)
    return False


def work(options: Options, as_json: bool) -> int:
    from hames.runner.start import perform

    with contextlib.closing(Screen(sys.stderr if as_json else sys.stdout)) as screen:
        outcome = perform(options, screen.show, screen.ask if has_person() else None)
    screen.conclude(outcome)
    if as_json:
        print_json(outcome)
    return outcome.exit_code
