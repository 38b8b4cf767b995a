"""A message that starts with /NAME, where that is one of the user's commands or skills."""

import os
import re
from collections.abc import Callable
from difflib import get_close_matches

from hames.core.errors import UsageError
from hames.core.front_matter import Page
from hames.core.text import one_line
from hames.extensions.library import Library
from hames.extensions.skills import PLACEHOLDER, loaded, with_arguments
from hames.runner.assignment import Typed

SHELL = r"!`([^`\n]+)`"
SLASH_WORD = re.compile(r"/([\w:-]*)(?:\s+(.*))?", re.S)
CLOSE_ENOUGH = 0.8


def invocable(library: Library) -> dict[str, Page]:
    """A command in a subfolder answers to its bare name too, unless that is taken."""
    pages = {name.rpartition(":")[2]: page for name, page in library.commands.items()}
    pages |= library.commands | library.skills
    return {name: page for name, page in pages.items() if page.flag("user-invocable", default=True)}


def is_path(word: str) -> bool:
    """Such as /tmp, which has no second slash to tell it from a command."""
    return os.path.exists(word)


def unknown_command(name: str, names: list[str], otherwise: str) -> UsageError:
    """`otherwise` is said if no name is near."""
    swapped = [one for one in names if sorted(one) == sorted(name)]  # which scores badly in a short word
    near = swapped or get_close_matches(name, names, n=1, cutoff=CLOSE_ENOUGH)
    hint = f"Did you mean '/{near[0]}'?" if near else otherwise
    return UsageError("unknown_command", f"There is no command /{one_line(name, 40)}. {hint}")


def invoked(library: Library, typed: Typed, limit: int, notice: Callable[[str], None]) -> Typed:
    """A command's text becomes the task. A skill is loaded beside the message, and outlives it."""
    name, arguments = [*typed.text.removeprefix("/").split(maxsplit=1), "", ""][:2]
    if not (page := invocable(library).get(name.lower())):
        if near := get_close_matches(name.lower(), invocable(library), n=1, cutoff=CLOSE_ENOUGH):
            notice(f"There is no /{name}, so this goes to the model as it is. Did you mean /{near[0]}?")
        return typed
    commands = [with_arguments(command, arguments) for command in re.findall(SHELL, page.body)]
    if page is library.skills.get(page.name):
        return Typed(typed.text, typed.images, loaded(page, arguments, limit), commands)
    text = with_arguments(page.body, arguments)
    unplaced = "" if PLACEHOLDER.search(page.body) else arguments
    return Typed(f"{text}\n\n{unplaced}".strip() or typed.text, typed.images, None, commands)
