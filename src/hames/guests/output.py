"""Reads a guest's answer, session and error from what it printed."""

import json
import re
from collections.abc import Iterator
from typing import Any

from hames.core.text import clean, last_lines, without_escapes
from hames.guests.recipe import Pick

LAST_WORDS_CHARACTERS = 400
MOST_BROKEN_OBJECTS = 100


class Output:
    def __init__(self, stdout: str, stderr: str) -> None:
        self.stdout = without_escapes(stdout)
        self.stderr = without_escapes(stderr)
        self._objects = list(_objects(self.stdout))

    def pick(self, pick: Pick) -> str | None:
        """None if nothing fits, or if the pick asks for nothing."""
        if pick.pattern:
            found = list(re.finditer(pick.pattern, f"{self.stdout}\n{self.stderr}", re.MULTILINE))
            return found[-1][min(1, found[-1].re.groups)] if found else None
        for one in reversed(self._objects) if pick.field else ():
            if all(_at(one, path) == [wanted] for path, wanted in pick.where.items()):
                values = _at(one, pick.field or "")
                if values:
                    return clean("\n".join(text if isinstance(text, str) else json.dumps(text) for text in values))
        return None

    def last_words(self) -> str:
        """A guest that prints plain text may give its reason on either stream."""
        stderr = last_lines(self.stderr, LAST_WORDS_CHARACTERS)
        if stderr and self._objects:
            return stderr
        stdout = last_lines(self.stdout, LAST_WORDS_CHARACTERS // 2 if stderr else LAST_WORDS_CHARACTERS)
        return f"{stdout} {stderr}".strip()


def _objects(text: str) -> Iterator[Any]:
    """Each that starts a line, whether it ends on that line or not."""
    decoder, end, broken = json.JSONDecoder(), 0, 0
    for line in re.finditer(r"(?m)^\{.*", text):
        if line.start() < end:
            continue
        try:
            if broken < MOST_BROKEN_OBJECTS:
                value, end = decoder.raw_decode(text, line.start())
            else:  # each error counts the lines before it, so from here on an object must end on its own
                value, _ = decoder.raw_decode(line[0])
        except (ValueError, RecursionError):
            broken += 1
        else:
            yield value


def _at(value: Any, path: str) -> list[Any]:
    """A dotted path goes through every member of a list."""
    values = [value]
    for name in path.split("."):
        found = [one[name] for one in values if isinstance(one, dict) and one.get(name) is not None]
        values = [inner for one in found for inner in (one if isinstance(one, list) else [one])]
    return values
