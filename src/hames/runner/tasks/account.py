"""A run's outcome as a handoff. Whether it is done is the checks' to say: the worker's words are only its summary."""

import re

from hames.core.outcome import Outcome
from hames.core.text import clip, one_line
from hames.notebook.tasks.moves import MAX_ITEMS, MAX_TEXT_CHARACTERS
from hames.notebook.tasks.task import Task

FENCED = r"^[ \t]*(?P<fence>```|~~~)(?s:.*?)(?:^[ \t]*(?P=fence)|\Z)"
LABEL = r"[ \t>*_#-]*(?:decisions?|next(?: steps?)?)[*_]*:"
# It runs on to a blank line, a fence or the next label.
LABELLED = rf"^(?P<label>{LABEL})[*_]*(?P<text>.*(?:\n(?!{LABEL}|[ \t]*(?:```|~~~|$)).*)*)\n?"
SAID = re.compile(f"{FENCED}|{LABELLED}", re.IGNORECASE | re.MULTILINE)
BULLET = re.compile(r"^(?:[-*•]|\d+[.)])[ \t]+", re.MULTILINE)
NOTHING = re.compile(r"(none|nothing|n/a)?\W*", re.IGNORECASE)


def account_of(outcome: Outcome, task: Task, only_read: bool) -> dict[str, object]:
    """An unfinished run leaves standing the next step and the blockers that others gave."""
    said = [(found["label"].lower(), text) for found in SAID.finditer(outcome.answer) for text in items(found["text"])]
    was_reviewed = outcome.cause == "review_failed" and outcome.review and outcome.review.has_verdict
    done = not only_read and bool(outcome.state == "success" or outcome.verified or was_reviewed)
    last = None if done else next(reversed(task.handoffs), None)
    given = {blocker for entry in task.handoffs if not entry.cause for blocker in entry.blockers}
    blockers = [blocker for blocker in last.blockers if blocker in given] if last else []
    if outcome.state == "blocked" and outcome.cause != "interrupted":
        blockers.append(outcome.reason)
    summary = SAID.sub(lambda found: "" if found["label"] else found[0], outcome.answer).strip()
    parts = [
        clip(re.sub(r"\n{3,}", "\n\n", summary), MAX_TEXT_CHARACTERS // 2),
        f"The run ended {outcome.state}: {outcome.reason}",
        f"Changed: {one_line(', '.join(outcome.changed), 1000)}" if outcome.changed else "",
    ]
    step = " ".join(text for label, text in said if "next" in label) or (last.next if last else "")
    return {
        "text": "\n\n".join(filter(None, parts)),
        "done": done,
        "decisions": tuple(text for label, text in said if "next" not in label)[:MAX_ITEMS],
        "next": step[:MAX_TEXT_CHARACTERS],
        "blockers": tuple(blockers),
    }


def items(text: str | None) -> list[str]:
    """Each bullet, and whatever comes before them."""
    return [one_line(part, 4000) for part in BULLET.split(text or "") if not NOTHING.fullmatch(part.strip())]
