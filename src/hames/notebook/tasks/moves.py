"""Who may write what, and when."""

import re
from collections.abc import Sequence

from hames.core.errors import HamesError, UsageError
from hames.core.text import one_line
from hames.notebook.tasks.entry import HUMAN, Entry, Evidence
from hames.notebook.tasks.task import Task

MAX_TEXT_CHARACTERS = 20_000
MAX_TITLE_CHARACTERS = 200
MAX_ITEMS = 40


class Refused(HamesError):  # noqa: N818
    """With what its author needs to see: the entries that were missed, or the checks that failed."""

    def __init__(
        self, code: str, message: str, missed: Sequence[Entry] = (), evidence: Sequence[Evidence] = ()
    ) -> None:
        super().__init__(code, message)
        self.missed, self.evidence = missed, evidence


def agent_named(name: str) -> str:
    """One agent has one name, or it could accept its own claim by spelling it differently."""
    name = re.sub(r"[\s_-]+(code|cli|build)$", "", name.strip().lower())
    if not re.fullmatch(r"\w[\w .@-]{0,39}", name):
        raise UsageError("bad_usage", f"--agent takes a short name, such as claude, codex, dsh or {HUMAN}.")
    return name


def require_sense(entry: Entry) -> None:
    lists = (entry.decisions, entry.blockers, entry.findings, entry.checks, entry.scope)
    needed = {"task": entry.title, "handoff": entry.text}.get(entry.kind, "none")
    if not all(text.strip() for text in (needed, *(text for texts in lists for text in texts))):
        raise UsageError("bad_usage", "A title, summary, decision, blocker, finding, check or scope can't be empty.")
    if len(entry.title) > MAX_TITLE_CHARACTERS:
        raise UsageError("bad_usage", f"A title holds {MAX_TITLE_CHARACTERS} characters. Put the rest in --goal.")
    if max(map(len, entry.texts)) > MAX_TEXT_CHARACTERS or max(map(len, lists)) > MAX_ITEMS:
        limits = f"A text holds {MAX_TEXT_CHARACTERS:,} characters, and a flag can be given {MAX_ITEMS} times."
        raise UsageError("bad_usage", f"{limits} Put the rest in a file, and name it.")
    if entry.kind == "handoff" and entry.checks and (entry.agent != HUMAN or entry.done):
        raise UsageError("bad_usage", f"Only a person replaces a task's checks: give --agent {HUMAN}, and no --done.")
    if entry.done and entry.blockers:
        raise UsageError("bad_usage", "Give --done or --blocker, not both.")


def require_readable(task: Task) -> None:
    """What can't be read may be the checks, or a rejection."""
    if task.damaged:
        fix = "Restore it from git, or delete it. If it is a note of yours, rename it."
        raise HamesError("damaged_task", f"{next(iter(task.damaged.values()))} {fix} Nothing was written.")
    if not task.first:
        raise HamesError("damaged_task", " ".join([f"Task {task.id} has no first entry.", *task.warnings[:1]]))


def require_allowed(task: Task, entry: Entry, expected: int) -> None:
    require_readable(task)
    if expected > task.revision:
        problem = f"Task {task.id} is at revision {task.revision} here, not {expected}. Is a commit missing?"
        raise Refused("stale_revision", f"{problem} Nothing was written.")
    if expected < task.revision:
        problem = f"Task {task.id} has moved from revision {expected} to {task.revision}, so nothing was written."
        fix = f"Read what you missed, then use --expect {task.revision}."
        raise Refused("stale_revision", f"{problem} {fix}", task.missed_since(expected))
    if objection := _objection(task, entry):
        raise HamesError(objection[0], f"Task {task.id} {objection[1]}")


def how_to_reopen(task: Task) -> str:
    return f"To reopen it: hames task reject {task.id} --agent NAME --finding TEXT"


def _objection(task: Task, entry: Entry) -> tuple[str, str] | None:
    heads, reopen = task.heads, how_to_reopen(task)
    if len(heads) > 1:
        fix = "Read them with `hames task show`, and join them with a handoff."
        return None if entry.kind == "handoff" else ("diverged", f"has histories that have diverged. {fix}")
    if task.status == "accepted":
        return None if entry.kind == "reject" else ("already_accepted", f"has been accepted. {reopen}")
    if entry.kind != "handoff" and task.status != "claimed":
        return (
            "not_claimed",
            f"is {task.status}, so there is no claim to {entry.kind}. A claim is a handoff with --done.",
        )
    if entry.kind == "accept" and entry.agent == heads[0].agent != HUMAN:
        who = one_line(entry.agent, 40)
        return "own_claim", f"was claimed by {who}, so another agent or a person (--agent {HUMAN}) must accept it."
    return None
