"""Shell completion. Whatever it can't read, it offers nothing for."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import click

from hames.cli.output import write
from hames.core.errors import HamesError
from hames.core.project import Project
from hames.core.role import AGENT

MOST_SESSIONS = 20

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
def completion(shell: str) -> int:
    """Print the script that completes commands, flags, seats, agents, tasks and sessions.

    \b
      hames completion bash >> ~/.bashrc
      hames completion zsh >> ~/.zshrc
      hames completion fish > ~/.config/fish/completions/hames.fish
    """
    from click.shell_completion import get_completion_class

    from hames.cli.shells import mend_completion

    mend_completion()
    writer = get_completion_class(shell)
    assert writer
    write(sys.stdout, writer(completion, {}, "hames", "_HAMES_COMPLETE").source())
    return 0


def _offering(names: Callable[[], Iterable[str]]) -> Completer:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        with suppress(HamesError, OSError):
            # bash puts a name on the command line as it is, and a cloned project chooses its tasks' names.
            return [name for name in names() if name.startswith(typed) and _is_one_word(name)]
        return []

    return complete


def _is_one_word(name: str) -> bool:
    return all(character.isalnum() or character in "._-/" for character in name)


@_offering
def seats() -> Iterable[str]:
    from hames.config.layers import Layers
    from hames.config.presets import PRESETS

    return dict.fromkeys([*Layers().config.seats, *PRESETS])


@_offering
def agents() -> Iterable[str]:
    from hames.guests.recipe import recipe_files

    return [AGENT, *recipe_files()]


@_offering
def tasks() -> Iterable[str]:
    from hames.notebook.tasks.store import Notebook

    return [task.id for task in Notebook(Project.around(Path())).tasks()]


@_offering
def sessions() -> Iterable[str]:
    from hames.config.paths import state_folder
    from hames.sessions.catalogue import newest_first

    logs = newest_first([state_folder() / "sessions" / Project.around(Path()).key])
    return [log.stem for log in islice(logs, MOST_SESSIONS)]
