"""All that there is to say of one record."""

import difflib
from collections.abc import Iterator
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from hames.console.files import Shown, kind_of
from hames.console.prose import advice
from hames.console.site import Site
from hames.console.trajectory.changes import changes_of
from hames.console.trajectory.reading import Row, Trajectory
from hames.console.wording import as_json, duration
from hames.core import events
from hames.core.errors import UsageError
from hames.core.outcome import Outcome
from hames.core.text import clip
from hames.runner.wording import run_cost, spend

MAX_CHARACTERS = 200_000
MOST_FILES = 24

E = TypeVar("E")


class Part(Struct, frozen=True):
    title: str
    text: str
    form: Literal["text", "prose", "question", "code", "diff"] = "code"
    folded: bool = False


class Inspection(Struct, frozen=True):
    row: Row
    facts: dict[str, str]
    parts: list[Part]
    files: list[Shown]


def inspect(site: Site, trajectory: Trajectory, number: int) -> Inspection:
    if number >= len(trajectory.rows):
        raise UsageError("no_record", f"Session {trajectory.id} has no record {number}.")
    row = trajectory.rows[number]
    facts = {"Took": duration(row.seconds)} if row.seconds is not None else {}
    parts: list[Part] = []
    match event := row.event:
        case events.ToolStarted() | events.ToolResult():
            parts = list(_of_call(trajectory, number, event.call_id, facts))
        case events.Reply() | events.SideCall():
            parts = list(_of_reply(event if isinstance(event, events.Reply) else event.reply, facts))
        case events.RunEnded():
            parts = [*_of_outcome(trajectory, event.outcome, facts), *_diff(site, trajectory, number, event.outcome)]
        case events.ChildEnded():
            parts = list(_of_outcome(trajectory, event.outcome, facts))
        case _:
            parts = list(_of_other(event))
    parts = [msgspec.structs.replace(part, text=clip(part.text, MAX_CHARACTERS)) for part in parts if part.text.strip()]
    parts.append(Part("The record", clip(as_json(event), MAX_CHARACTERS), folded=bool(parts)))
    return Inspection(row, facts, parts, files_at(site, trajectory, number))


def files_at(site: Site, trajectory: Trajectory, number: int) -> list[Shown]:
    """Each has its place in this list for an address, so no address can name another file."""

    def shown(names: list[str]) -> list[Shown]:
        base = ("sessions", trajectory.id, "records", number, "files")
        return [Shown(name, site.url(*base, place)) for place, name in enumerate(names)]

    match event := trajectory.rows[number].event:
        case events.Artifact():
            return shown([event.path])
        case events.UserMessage() | events.ToolResult():
            return shown([f"image.{image.media_type.rpartition('/')[2]}" for image in images_of(event)])
        case events.RunEnded() if any(kind_of(path) != "text" for path in event.outcome.changed or ()):
            try:
                with changes_of(trajectory, number, site.state) as changes:
                    return shown([path for path in changes.kept() if kind_of(path) != "text"][:MOST_FILES])
            except UsageError:
                return []
    return []


def images_of(event: events.UserMessage | events.ToolResult) -> list[events.Image]:
    return event.images if isinstance(event, events.UserMessage) else [event.image] if event.image else []


def _of_call(trajectory: Trajectory, number: int, id: str, facts: dict[str, str]) -> Iterator[Part]:
    before, after = trajectory.rows[number::-1], trajectory.rows[number:]
    asked = next(
        ((row, reply) for row, reply in _each(before, events.Reply) if id in (c.id for c in reply.calls)), None
    )
    ended = next(((row, result) for row, result in _each(after, events.ToolResult) if result.call_id == id), None)
    if ended and ended[0].seconds is not None:
        facts["Took"] = duration(ended[0].seconds)
    if not asked:
        yield Part("What the model read", ended[1].text if ended else "")
        return
    call = next(call for call in asked[1].calls if call.id == id)
    facts["The reply that asked cost"] = run_cost(asked[1].cost_usd)
    yield from _payload(call)
    yield Part("What the model read", ended[1].text if ended else "There is no result yet.")
    tools = next((prefix.tools for _, prefix in _each(before, events.Prefix)), [])
    yield from (Part("The tool's schema", as_json(tool), folded=True) for tool in tools if tool.name == call.name)


def _payload(call: events.ToolCall) -> Iterator[Part]:
    """Text is shown as text, since code in a JSON string is hard to read."""
    if (given := call.arguments) is None:
        yield Part("Payload", "It was cut off or malformed, so it never ran.", "text")
        return
    pairs = (("old", "new"), ("old_string", "new_string"), ("oldText", "newText"))
    pair = next((pair for pair in pairs if all(isinstance(given.get(name), str) for name in pair)), ())
    for name, value in given.items():
        if name not in pair:
            yield Part(f"{call.name}: {name}", value if isinstance(value, str) else as_json(value))
    if pair:
        old, new = (given[name].splitlines() for name in pair)
        lines = difflib.unified_diff(old, new, lineterm="", n=len(old))
        yield Part(f"{call.name}: {' to '.join(pair)}", "\n".join(list(lines)[3:]), "diff")


def _of_reply(reply: events.Reply, facts: dict[str, str]) -> Iterator[Part]:
    facts |= {"Cost": run_cost(reply.cost_usd), "Model": reply.model, "Stop": reply.stop}
    if usage := reply.usage:
        facts["Tokens in"] = f"{usage.prompt:,} ({usage.cache_read:,} cached)"
        facts["Tokens out"] = f"{usage.output:,}" + (f" ({usage.reasoning:,} reasoning)" if usage.reasoning else "")
    yield Part("It said", reply.text, "text")
    for call in reply.calls:
        yield from _payload(call)


def _of_outcome(trajectory: Trajectory, outcome: Outcome, facts: dict[str, str]) -> Iterator[Part]:
    facts |= {"Cause": outcome.cause, "Spend": spend(outcome)}
    facts |= {"Fault": str(outcome.fault)} if outcome.fault else {}
    yield Part("Why", advice(outcome.reason, trajectory.resumed_as), "prose")
    yield Part("Its answer", outcome.answer, "text")


def _diff(site: Site, trajectory: Trajectory, number: int, outcome: Outcome) -> list[Part]:
    if not outcome.changed:
        return []
    try:
        with changes_of(trajectory, number, site.state) as changes:
            return [Part("Changes", changes.patch(), "diff")]
    except UsageError as error:
        return [Part("Changes", "\n".join([error.message, *outcome.changed]), "text")]


def _of_other(event: events.Event | None) -> Iterator[Part]:
    match event:
        case events.Prefix():
            yield Part("System prompt", event.system, "text")
            yield Part("The guest's opening messages", event.opening, "text")
            yield from (Part(f"Tool: {tool.name}", as_json(tool), folded=True) for tool in event.tools)
        case events.UserMessage() | events.Loaded() | events.SummaryAsked() | events.Compacted():
            yield Part("What the model read", event.text, "text")
        case events.RunStarted():
            yield Part("Task", event.brief.task, "text")
            yield Part("Checks", "\n".join(check.command for check in event.brief.checks))
        case events.CheckFinished():
            yield Part("Command", event.result.command)
            yield Part("Output", event.output)
        case events.ChildStarted():
            yield Part("Task", event.task, "text")
        case events.Reviewed():
            yield Part("Findings", event.review.findings, "text")
        case events.Asking():
            yield Part("Question", event.what, "question")
            yield Part("In full", event.detail)
        case events.Notice():
            yield Part("What you were told", event.text, "prose")


def _each(rows: list[Row], kind: type[E]) -> Iterator[tuple[Row, E]]:
    return ((row, row.event) for row in rows if isinstance(row.event, kind))
