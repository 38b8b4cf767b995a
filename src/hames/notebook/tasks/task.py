"""What a task's entries add up to."""

from collections.abc import Sequence
from itertools import takewhile

from msgspec import Struct, field

from hames.core.text import count
from hames.notebook.tasks.entry import HUMAN, Entry, Status, revision_in

REJECTIONS_BEFORE_DOUBT = 3
REVISIONS_BEFORE_DOUBT = 20


class Task(Struct):
    id: str
    entries: list[Entry] = field(default_factory=list)  # the oldest first
    notes: dict[str, str] = field(default_factory=dict)  # other text files that a person put in its folder
    damaged: dict[str, str] = field(default_factory=dict)  # by entry's name: the file, and what is wrong with it
    strays: list[str] = field(default_factory=list)

    @property
    def first(self) -> Entry | None:
        return self.entries[0] if self.entries and self.entries[0].kind == "task" else None

    @property
    def terms(self) -> Entry | None:
        """The entry whose checks stand."""
        return next((entry for entry in reversed(self.entries) if entry.checks), self.first)

    @property
    def title(self) -> str:
        return self.first.title if self.first else "(its first entry can't be read)"

    @property
    def revision(self) -> int:
        """It rises with every entry, and so with a merge that brings one."""
        names = [*self.damaged, *(entry.name for entry in self.entries[-1:])]
        return max([0, len(self.entries) + len(self.damaged) - 1, *map(revision_in, names)])

    @property
    def updated(self) -> float:
        return self.entries[-1].time.timestamp() if self.entries else 0

    @property
    def heads(self) -> list[Entry]:
        return heads_of(self.entries)

    @property
    def status(self) -> Status:
        return status_of(self.heads)

    @property
    def handoffs(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind == "handoff"]

    @property
    def open_rejections(self) -> list[Entry]:
        """A new claim doesn't close them, since whoever judges it needs to see them."""
        since = takewhile(lambda entry: entry.kind != "accept", reversed(self.entries))
        return [entry for entry in since if entry.kind == "reject"][::-1]

    @property
    def doubt(self) -> str | None:
        """Why a person should question the premise. Their handoff starts the count again."""
        latest = reversed(self.entries[1:])
        since = list(
            takewhile(lambda one: one.kind != "accept" and (one.kind, one.agent) != ("handoff", HUMAN), latest)
        )
        if (rejections := sum(entry.kind == "reject" for entry in since)) >= REJECTIONS_BEFORE_DOUBT:
            return f"has been rejected {rejections} times"
        return f"has gone through {count(len(since), 'revision')}" if len(since) >= REVISIONS_BEFORE_DOUBT else None

    @property
    def warnings(self) -> list[str]:
        known = {*self.damaged, *(entry.name for entry in self.entries)}
        missing = sorted({name for entry in self.entries for name in entry.parents} - known)
        fix = "It was deleted, or has not been committed where it was written."
        lost = [f"Task {self.id} lacks its entry {name}.md. {fix}" for name in missing]
        return [*self.damaged.values(), *self.strays, *lost]

    def missed_since(self, revision: int) -> list[Entry]:
        """After a merge, the other side's entries may have numbers that the reader has seen."""
        later = [entry for entry in self.entries if entry.revision > revision]
        shared = set.intersection(*(self._ancestry(entry) for entry in self._ends_before(later)))
        return [entry for entry in self.entries if entry.revision > revision or entry.name not in shared]

    def _ends_before(self, later: Sequence[Entry]) -> list[Entry]:
        parents = {name for entry in later for name in entry.parents}
        return [*self.heads, *(entry for entry in self.entries if entry.name in parents)]

    def _ancestry(self, end: Entry) -> set[str]:
        names = {end.name}
        for entry in reversed(self.entries):
            if entry.name in names:
                names.update(entry.parents)
        return names


def heads_of(entries: Sequence[Entry]) -> list[Entry]:
    """The entries that no other follows. What comes before a missing entry is taken to have led to it."""
    followed = {name for entry in entries for name in entry.parents}
    heads = [entry for entry in entries if entry.name not in followed]
    if len(heads) > 1 and (missing := followed.difference(entry.name for entry in entries)):
        return [head for head in heads if head.revision >= max(map(revision_in, missing))] or heads
    return heads or list(entries[-1:])


def status_of(heads: Sequence[Entry]) -> Status:
    """Histories that have diverged and disagree leave it open."""
    statuses = {head.status for head in heads}
    if len(statuses) == 1:
        return statuses.pop()
    return "blocked" if "blocked" in statuses else "ready"
