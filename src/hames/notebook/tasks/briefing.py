"""What someone who takes a task over needs to know, within a budget of tokens."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from hames.core.globs import as_typed
from hames.core.text import BYTES_PER_TOKEN, count, one_line
from hames.notebook.tasks.code import Code, Movement
from hames.notebook.tasks.entry import HUMAN, Entry
from hames.notebook.tasks.task import Task
from hames.notebook.tasks.telling import WHOLE, advice_on, quoted, verdict_of, when, who

DEFAULT_TOKENS = 2000
MOST_PATHS = 30


class Room(Struct, frozen=True):
    """Characters for each text. The goal, decisions, findings, blockers and next step are the major ones."""

    major: int
    minor: int
    earlier: int  # how many earlier handoffs
    items: int = WHOLE  # how many of each list, the latest


ROOMS = [
    *(Room(WHOLE, minor, earlier) for minor, earlier in ((WHOLE, 10), (1500, 3), (600, 0), (200, 0))),
    *(Room(major, 100, 0) for major in (2000, 1000, 500, 300, 200, 120, 80)),
    *(Room(80, 60, 0, items) for items in (400, 200, 100, 75, 50, 35, 25, 15, 10, 5, 3, 1)),
]


class Briefing:
    def __init__(self, task: Task, code: Code, untrusted: bool = False) -> None:
        self._task, self._untrusted = task, untrusted
        self.last_seen = next((entry for entry in reversed(task.entries) if entry.tree or entry.commit), None)
        self.movement = code.since(self.last_seen) if self.last_seen else Movement()
        self.proof = next((entry for entry in reversed(task.entries) if entry.evidence), None)
        self._elsewhere = code.other_branch(self.last_seen) if self.last_seen else None
        self.is_stale = code.tree != self.proof.tree if self.proof and self.proof.tree and code.tree else None

    def text(self, tokens: int, closing: str = "") -> str:
        """The least needed parts are shortened first."""
        limit = tokens * BYTES_PER_TOKEN
        for room in ROOMS:
            cut = f"Shortened to fit. All of it: hames task log {self._task.id}" if room != ROOMS[0] else ""
            ending = "\n\n".join(["", *filter(None, [cut, closing])])
            body = "\n\n".join(self._sections(room)).encode()
            if len(body) + len(ending.encode()) <= limit:
                break
        return body[: limit - len(ending.encode())].decode(errors="ignore") + ending

    def _sections(self, room: Room) -> Iterator[str]:
        task, heads, handoffs = self._task, self._task.heads, self._task.handoffs
        by = f", by {who(heads[0])}" if len(heads) == 1 and task.status != "ready" else ""
        yield f"# Task {task.id}: {one_line(task.title, 200)}\nStatus: {task.status}{by}. Revision {task.revision}."
        latest = [head for head in heads if head.kind == "handoff"] if len(heads) > 1 else handoffs[-1:]
        is_open = task.status != "accepted"
        parts = {
            "Attention": _bullets(list(self._attention()), Room(600, 0, 0, min(room.items, 10))),
            "Goal": list(self._goal(room)),
            "Open findings": _bullets(_signed(task.open_rejections, "findings", room), room),
            "Blockers": _bullets(_signed(heads, "blockers", room), room),
            "Next step": [quoted(entry.next, room.major) for entry in latest if entry.next and is_open],
            "Decisions": _bullets(_signed(task.entries, "decisions", room), room),
            "Last handoff": [
                "\n".join([f"{who(one)}, {when(one)}:", quoted(one.text, room.minor), *advice_on(one)])
                for one in latest
            ],
            "Evidence": list(self._evidence(room)),
            "Changed since": list(self._changes(room)),
            "Notes": [
                f"{one_line(name, 80)}:\n{quoted(text, room.minor)}" for name, text in sorted(task.notes.items())
            ],
            "Earlier handoffs": [
                "\n  ".join(
                    [f"- {who(entry)}, {when(entry)}: {one_line(entry.text, min(room.minor, 300))}", *advice_on(entry)]
                )
                for entry in [entry for entry in reversed(handoffs) if entry not in latest][: room.earlier]
            ],
        }
        yield from ("\n".join([f"## {title}", *lines]) for title, lines in parts.items() if lines)

    def _attention(self) -> Iterator[str]:
        task = self._task
        yield from task.warnings
        if self._untrusted:
            yield "Its checks were not written by you here, and are not trusted. A person reviews them: hames trust"
        if len(task.heads) > 1:
            ends = " and ".join(f"{head.status} by {who(head)} ({head.name})" for head in task.heads)
            yield f"Its history has diverged: {ends}. The next handoff reconciles them, so say there what holds."
        if self._elsewhere and task.status != "accepted":
            yield f"It was last worked on in the branch {self._elsewhere}, and the code here differs."
        if task.doubt:
            yield doubt_of(task)

    def _goal(self, room: Room) -> Iterator[str]:
        if (first := self._task.first) and (terms := self._task.terms):
            yield quoted(first.text or first.title, 2 * room.major)
            where = f", in {one_line(terms.folder, 200)}" if terms.folder != "." else ""
            if terms is not first:
                where += f" (set by {who(terms)}, at revision {terms.revision})"
            yield from (f"Check{where}: {one_line(command, max(room.major, 200))}" for command in terms.checks)
            if first.scope:
                yield f"Change only: {one_line(', '.join(as_typed(first.scope)), 1000)}"

    def _evidence(self, room: Room) -> Iterator[str]:
        if not (proof := self.proof):
            if self._task.status in ("claimed", "accepted"):
                yield "None: the task has no check."
            return
        standing = {True: "STALE: the code has changed since", False: "the code is unchanged since"}
        now = "it can't be told whether the code has changed" if self.is_stale is None else standing[self.is_stale]
        yield f"From revision {proof.revision}, on tree {(proof.tree or 'unknown')[:12]}; {now}."
        for one in proof.evidence:
            yield verdict_of(one)
            if one.exit_code != 0 and one.output:
                yield quoted("\n".join(one.output), min(room.minor, 1000))

    def _changes(self, room: Room) -> Iterator[str]:
        moved = self.movement
        if not self.last_seen:
            return
        if moved.has_changed is False:
            yield f"Nothing, since revision {self.last_seen.revision}."
        elif not moved.paths:
            yield "The code differs, but the earlier tree is not here." if moved.has_changed else "That can't be told."
        else:
            start = f"commit {moved.since_commit[:12]}" if moved.since_commit else f"revision {self.last_seen.revision}"
            shown = one_line(", ".join(moved.paths[:MOST_PATHS]), min(3 * room.minor, 1500))
            more = ", …" if len(moved.paths) > MOST_PATHS else ""
            yield f"{count(len(moved.paths), 'file')}, since {start}: {shown}{more}"


def doubt_of(task: Task) -> str:
    how = f"hames task handoff {task.id} --expect {task.revision} --agent {HUMAN} --summary TEXT"
    return f"This task {task.doubt}. A person should question its premise before more work, and answer with: {how}"


def _signed(entries: Sequence[Entry], name: str, room: Room) -> list[str]:
    """One that a later entry repeats is given once."""
    authors = {one_line(text, WHOLE): entry for entry in reversed(entries) for text in getattr(entry, name)[::-1]}
    in_order = sorted(authors, key=lambda text: -authors[text].revision)[::-1]
    return [f"{one_line(text, room.major)} ({who(authors[text])})" for text in in_order]


def _bullets(texts: list[str], room: Room) -> list[str]:
    left_out = [f"({len(texts) - room.items:,} earlier ones are left out.)"] if len(texts) > room.items else []
    return [*left_out, *(f"- {one_line(text, room.major + 50)}" for text in texts[-room.items :])]
