"""Finds words anywhere in a task's history, in any script or letter case."""

from hames.core.text import folded, one_line
from hames.notebook.tasks.task import Task

MATCH_CHARACTERS = 160


def lines_with(found: Task, words: list[str]) -> list[str]:
    """The lines that have most of the words come first."""
    lines = "\n".join([found.id, *(text for one in found.entries for text in one.texts), *found.notes.values()])
    whole = folded(lines)
    if not all(word in whole for word in words):
        return []
    scores = {line: _words_held(folded(line), words) for line in lines.splitlines()}
    best = sorted((line for line, score in scores.items() if score), key=lambda line: -scores[line])
    return [_excerpt(line, words) for line in best]


def _words_held(line: str, words: list[str]) -> int:
    return sum(word in line for word in words)


def _excerpt(line: str, words: list[str]) -> str:
    start = max(map(folded(line).find, words)) - MATCH_CHARACTERS // 2
    return one_line(f"…{line[start:]}" if start > 0 else line, MATCH_CHARACTERS)
