"""Completes /commands, their arguments and @files. It runs beside the typing, in a thread."""

import contextlib
import heapq
import os
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from hames.cli.chat import listings
from hames.cli.chat.commands import COMMANDS, OTHER_NAMES
from hames.cli.chat.desk import Desk
from hames.core.errors import HamesError
from hames.core.text import one_line, printable
from hames.core.walk import NOT_ENTERED, walk
from hames.workspace.git import Git, GitError, split_paths
from hames.workspace.tree import EXCLUDES

MOST_FILES = 30
FRESH_SECONDS = 5
LONGEST_WORD = 300
COMMAND = re.compile(r"/([\w:-]*)(?: +(\S*))?")
MENTION = re.compile(r'(?<![^\s(])@(?:"([^"]*)|([^\s"]*))$')


class Completions(Completer):
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._files: list[str] = []
        self._listed_at = -float(FRESH_SECONDS)

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        if not self._desk.gauge:  # nothing of the project is read before trust is settled
            return
        with contextlib.suppress(HamesError, OSError):  # the command itself will report it
            if mention := MENTION.search(document.current_line_before_cursor[-LONGEST_WORD:]):
                for name in best_matches(mention[1] or mention[2] or "", self._project_files()):
                    yield Completion(spelled(name), -len(mention[0]), display=name)
            elif command := COMMAND.fullmatch(document.text_before_cursor[:LONGEST_WORD]):
                yield from self._of_command(command[1].lower(), command[2])

    def _of_command(self, name: str, argument: str | None) -> Iterator[Completion]:
        if argument is None:
            rows = {f"/{one}": command.purpose for one, command in COMMANDS.items()}
            rows |= {f"/{one}": about for one, about in listings.skills(self._desk).items() if one not in COMMANDS}
        else:
            rows = COMMANDS[name].choices(self._desk) if name in COMMANDS else {}
        typed = f"/{name}" if argument is None else argument
        for word, about in rows.items():
            if word.lower().startswith(typed.lower()) and printable(word) == word:
                ending = " " if argument is None else ""
                yield Completion(word + ending, -len(typed), word, printable(one_line(about, 55)))

    def _project_files(self) -> list[str]:
        if time.monotonic() - self._listed_at > FRESH_SECONDS:
            self._files, self._listed_at = project_files(self._desk.folder), time.monotonic()
        return self._files


def unfinished(document: Document, completions: Sequence[Completion]) -> bool:
    """Whether the word before the cursor is only the start of one on offer. A number picks from a list."""
    if not completions or not completions[0].start_position:
        return False
    word = document.text_before_cursor[completions[0].start_position :].lower()
    whole = {one.text.lower().rstrip(" /") for one in completions} | {f"/{name}" for name in OTHER_NAMES}
    return not word.isdigit() and not {word, word.rstrip("/")} & whole


def project_files(folder: Path) -> list[str]:
    """With their folders, which end in a slash."""
    try:
        git = Git(folder)
        files = set(split_paths(git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *EXCLUDES)))
    except GitError:  # no repository
        entries = (entry for entry in walk(folder) if entry.name not in NOT_ENTERED and not entry.is_dir())
        files = {entry.path.removeprefix(f"{folder}/") for entry in entries}
    folders, level = set[str](), files
    while level := {os.path.dirname(name) for name in level} - folders - {""}:
        folders |= level
    return [name for name in files | {f"{name}/" for name in folders} if name.isprintable() and '"' not in name]


def best_matches(typed: str, names: list[str]) -> list[str]:
    """Those with its letters in order. A match in the file's own name comes first, and then the shortest."""
    typed = typed.lower()
    in_order = re.compile("".join(f"[^{re.escape(letter)}]*+{re.escape(letter)}" for letter in typed)).match

    def rank(name: str) -> tuple[bool, bool, bool, bool, int, str]:
        path = name.lower()
        own = path.rstrip("/").rpartition("/")[2]
        return not own.startswith(typed), typed not in own, typed not in path, not in_order(own), len(name), name

    return heapq.nsmallest(MOST_FILES, (name for name in names if in_order(name.lower())), key=rank)


def spelled(name: str) -> str:
    if re.search(r"[\s`]", name):
        return f'@"{name}" '
    return f"@{name}" if name.endswith("/") else f"@{name} "
