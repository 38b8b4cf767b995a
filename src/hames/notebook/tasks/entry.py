"""One entry and its file: a JSON object between two lines of ---, then free text, which can hold anything."""

import contextlib
import re
from datetime import datetime
from typing import Annotated, Final, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from hames.core.stored import Versioned

ENTRY_VERSION: Final = 1
MAX_ENTRY_BYTES = 2**20
NOT_TEXT = "it is not UTF-8 text. Save it as UTF-8"
HUMAN, REVIEWER = "human", "reviewer"

Hash = Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}$")]
Command = Annotated[str, Meta(pattern=r"^\s*[^\s\x00][^\x00]*$")]
Status = Literal["ready", "blocked", "claimed", "accepted"]


class Evidence(Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    command: str
    exit_code: int | None
    output: tuple[str, ...] = ()  # by line


class Overclaim(Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    """A seat's advice that a summary claims more than its evidence shows. Nothing depends on it."""

    probability: Annotated[float, Meta(ge=0, le=1)]
    seat: str


class Entry(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    version: Literal[1]
    kind: Literal["task", "handoff", "accept", "reject"]
    agent: str
    time: Annotated[datetime, Meta(tz=True)]
    parents: tuple[str, ...] = ()  # the names of the last entries that its author knew
    title: str = ""
    checks: tuple[Command, ...] = ()
    folder: str = "."  # in which the checks run
    scope: tuple[str, ...] = ()
    done: bool = False
    next: str = ""
    decisions: tuple[str, ...] = ()
    blockers: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    tree: Hash | None = None
    commit: Hash | None = None
    branch: str | None = None
    evidence: tuple[Evidence, ...] = ()
    overclaim: Overclaim | None = None
    session: str | None = None
    run: str | None = None
    cause: str | None = None  # of the run that wrote it, at its end
    base: Hash | None = None  # the tree that that run was judged against
    name: str = ""  # of its file, less .md
    text: str = ""  # what follows the front matter: the goal, or the summary

    @property
    def revision(self) -> int:
        return int(self.name[:-9] or 0)  # of NUMBER-XXXXXXXX, which the store has made or checked

    @property
    def status(self) -> Status:
        if self.kind == "accept":
            return "accepted"
        if self.done:
            return "claimed"
        return "blocked" if self.blockers else "ready"

    @property
    def texts(self) -> list[str]:
        """All that its author wrote."""
        return [self.title, self.text, self.next, *self.decisions, *self.blockers, *self.findings, *self.checks]


DECODER = msgspec.json.Decoder(Entry)


def revision_in(name: str) -> int:
    number = name.partition("-")[0]
    return int(number) if number.isdecimal() and len(number) < 10 else 0


def to_bytes(entry: Entry) -> bytes:
    front = msgspec.json.format(msgspec.json.encode(replace(entry, name="", text="")))
    return b"---\n%b\n---\n%b" % (front, f"{entry.text}\n".encode() if entry.text else b"")


def text_of(data: bytes) -> str:
    """Raises ValueError."""
    if len(data) > MAX_ENTRY_BYTES:
        raise ValueError(f"it is over {MAX_ENTRY_BYTES >> 20} MiB")
    try:
        text = data.decode()
    except UnicodeDecodeError:
        raise ValueError(NOT_TEXT) from None
    if "\0" in text:
        raise ValueError(NOT_TEXT)
    return (re.sub(r"\r\n?", "\n", text) if "\r" in text else text).removeprefix("\ufeff").strip()


def from_bytes(name: str, data: bytes) -> Entry:
    """Raises ValueError. No line of JSON starts with ---, so the first that does ends the front matter."""
    whole = text_of(data)
    front, closing, rest = whole[3:].partition("\n---")
    if not whole.startswith("---") or not closing:
        raise ValueError("it has no front matter between two lines of ---" if whole else "it is empty")
    try:
        entry = DECODER.decode(front)
    except msgspec.DecodeError as error:
        raise ValueError(_newer(front) or f"its front matter is wrong: {str(error)[:200]}") from None
    if (entry.kind == "task") == bool(entry.parents):
        raise ValueError("its front matter is wrong: every entry but a task's first has parents")
    if not 2000 <= entry.time.year < 3000:
        raise ValueError("its front matter is wrong: its time is out of range")
    entry.name, entry.text = name, rest.strip()
    return entry


def _newer(front: str) -> str | None:
    with contextlib.suppress(msgspec.DecodeError, RecursionError):
        if (version := msgspec.json.decode(front, type=Versioned).version) > ENTRY_VERSION:
            return f"it has format version {version}, and this hames reads up to {ENTRY_VERSION}. Upgrade hames"
    return None
