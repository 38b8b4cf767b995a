"""Entries in words. What their authors wrote is quoted or kept to one line, so that none of it can pass for ours."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC

from msgspec.structs import asdict

from hames.core.globs import as_typed
from hames.core.text import clip, one_line
from hames.notebook.tasks.entry import Entry, Evidence

WHOLE = 2**20
VERBS = {"task": "created", "handoff": "handed off", "accept": "accepted", "reject": "rejected"}


def as_json_object(entry: Entry) -> dict[str, object]:
    return {"revision": entry.revision, "status": entry.status} | asdict(entry)


def told_in_full(entries: Sequence[Entry], notes: Mapping[str, str]) -> Iterator[str]:
    yield from map(_in_full, entries)
    yield from (f"Note {one_line(name, 80)}:\n{quoted(text, WHOLE)}" for name, text in sorted(notes.items()))


def _in_full(entry: Entry) -> str:
    verb = "claimed" if entry.done else VERBS[entry.kind]
    lines = [f"Revision {entry.revision}: {verb} by {who(entry)}, {when(entry)} ({entry.name})"]
    if len(entry.parents) > 1:
        lines.append(f"It joins {one_line(' and '.join(entry.parents), 300)}.")
    lines += [quoted(text, WHOLE) for text in (entry.title, entry.text) if text]
    labelled = {"Check": entry.checks, "Scope": as_typed(entry.scope), "Decision": entry.decisions}
    labelled |= {"Blocker": entry.blockers, "Finding": entry.findings, "Next": [entry.next] if entry.next else []}
    lines += [f"{label}: {one_line(text, WHOLE)}" for label, texts in labelled.items() for text in texts]
    for one in entry.evidence:
        lines.append(f"{verdict_of(one)}, on tree {(entry.tree or 'unknown')[:12]}")
        if one.output:
            lines.append(quoted("\n".join(one.output), WHOLE))
    return "\n".join([*lines, *advice_on(entry)])


def advice_on(entry: Entry) -> list[str]:
    if not (flag := entry.overclaim):
        return []
    source = f"seat '{one_line(flag.seat, 40)}', probability {flag.probability:.2f}"
    return [f"Advice: the summary may claim more than its evidence shows ({source})."]


def verdict_of(evidence: Evidence) -> str:
    how = {0: "passed", None: "timed out"}.get(evidence.exit_code, f"failed, with exit {evidence.exit_code}")
    return f"`{one_line(evidence.command, 200)}` {how}"


def quoted(text: str, limit: int) -> str:
    return "\n".join(f"> {line}".rstrip() for line in clip(text, limit).splitlines())


def who(entry: Entry) -> str:
    return one_line(entry.agent, 40)


def when(entry: Entry) -> str:
    return f"{entry.time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
