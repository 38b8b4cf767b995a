"""A long paste stands in the input as a marker, until it is sent."""

import re

from hames.core.text import count

MARKER = re.compile(r"\[paste \d+: [\d,]+ lines?\]")
MOST_LINES = 10
MOST_CHARACTERS = 2000


class Pastes:
    def __init__(self) -> None:
        self._by_marker: dict[str, str] = {}

    def collapsed(self, text: str) -> str:
        lines = len(text.splitlines())
        is_short = lines <= MOST_LINES and len(text) <= MOST_CHARACTERS
        if is_short or text.lstrip().startswith("!"):  # a marker must not hide that it would run in the shell
            return text
        marker = f"[paste {len(self._by_marker) + 1}: {count(lines, 'line')}]"
        self._by_marker[marker] = text
        return marker

    def expanded(self, text: str) -> str:
        return MARKER.sub(lambda marker: self._by_marker.get(marker[0], marker[0]), text)
