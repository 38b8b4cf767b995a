"""What a hook's matcher reaches."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from hames.config.schema import HookGroup
from hames.core.text import one_line
from hames.extensions.tool_names import OURS_BY_THEIRS

TOOL_EVENTS = ("PreToolUse", "PermissionRequest", "PostToolUse")
LIKENESS = 0.75  # any less, and other agents' tools such as TodoWrite would pass for slips


def matches(matcher: str, subjects: Sequence[str]) -> bool:
    """A list of plain names has to match one whole. Anything else is searched for, as a regular expression."""
    if (matcher := matcher.strip()) in ("", "*") or not subjects:
        return True
    if names := _plain_names(matcher):
        return not {name.lower() for name in subjects}.isdisjoint(names)
    return any(re.search(matcher.removeprefix("*"), subject) for subject in subjects)


def slips(groups: Mapping[str, list[HookGroup]], tools: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each matcher that misses the tool which it seems to be meant for, with the fix."""
    known = {name.lower(): name for name in (*tools, *OURS_BY_THEIRS)}
    for event in TOOL_EVENTS:
        for matcher in (group.matcher.strip() for group in groups.get(event, ())):
            about = f"The {event} matcher '{one_line(matcher, 80)}'"
            tool = matcher.partition("(")[0]
            if tool.lower() in known and not matches(matcher, list(known.values())):
                yield f"{about} fits no tool.", f"Write '{tool}', and let the hook look at tool_input."
            for name in (name for name in _plain_names(matcher) if name not in known):
                from difflib import get_close_matches

                for near in get_close_matches(name, known, 1, LIKENESS):
                    yield f"{about} names no tool '{name}'.", f"Did you mean '{known[near]}'?"


def _plain_names(matcher: str) -> list[str]:
    return re.split(r"[|, ]+", matcher.lower()) if re.fullmatch(r"[\w|, -]+", matcher) else []
