"""A card is what the protocol calls a tool call: one step, with its title, status and output."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from acp import schema

from hames.acp.outbox import Update
from hames.agent.loop import CUT_SHORT
from hames.core import events
from hames.core.text import clean, clip, fenced, one_line, printable
from hames.runner.wording import check_subject
from hames.tools.shelf import unwrapped

Kind = Literal["read", "edit", "search", "execute", "think", "fetch", "other"]
Status = Literal["pending", "in_progress", "completed", "failed"]
Content = schema.ContentToolCallContent | schema.FileEditToolCallContent

KIND_BY_TOOL: dict[str, Kind] = {
    "read": "read",
    "skill": "read",
    "edit": "edit",
    "write": "edit",
    "bash": "execute",
    "fetch": "fetch",
    "find_tool": "search",
    "history": "search",
    "delegate": "think",
}
FILE_TOOLS = ("read", "edit", "write")
MAX_TITLE_CHARACTERS = 300
MAX_SHOWN_CHARACTERS = 2_000_000


def started(
    title: str, kind: Kind, status: Status = "in_progress", content: Sequence[Content] | None = None
) -> schema.ToolCallStart:
    """The id is our own, since some providers use a call's id again."""
    return schema.ToolCallStart(
        tool_call_id=os.urandom(8).hex(),
        title=one_line(printable(title), MAX_TITLE_CHARACTERS),
        kind=kind,
        status=status,
        content=[*content] if content else None,
    )


def finished(card: str, passed: bool, content: Sequence[Content] = ()) -> schema.ToolCallProgress:
    status: Status = "completed" if passed else "failed"
    return schema.ToolCallProgress(tool_call_id=card, status=status, content=[*content] if content else None)


def text_content(text: str, language: str = "") -> schema.ContentToolCallContent:
    shown = fenced(printable(clip(text, MAX_SHOWN_CHARACTERS)), language)
    return schema.ContentToolCallContent(content=schema.TextContentBlock(text=shown))


def image_block(image: events.Image) -> schema.ImageContentBlock:
    return schema.ImageContentBlock(data=image.base64, mime_type=image.media_type)


class Steps:
    """One agent's tool calls and checks. They come one at a time, so at most one card is open."""

    def __init__(self, send: Callable[[Update], None], folder: Path, prefix: str = "") -> None:
        self._send, self._folder, self._prefix = send, folder, prefix
        self._calls: dict[str, events.ToolCall] = {}
        self._open: str | None = None
        self._diffs: list[Content] = []

    def show(self, event: events.Event | events.Progress) -> None:
        match event:
            case events.Reply():
                self._calls = {call.id: unwrapped(call) for call in event.calls}
            case events.ToolStarted():
                self._start(self._tool_card(event))
            case events.CheckStarted():
                self._start(started(f"{self._prefix}check {check_subject(event)}", "execute"))
            case events.StillRunning() if self._open:
                progress = text_content(f"running for {event.seconds:.0f} s  {event.last_line}")
                self._send(schema.ToolCallProgress(tool_call_id=self._open, content=[progress]))
            case events.Edited() if len(event.before or "") + len(event.after) <= MAX_SHOWN_CHARACTERS:
                path, before, after = self._absolute(event.path), event.before and clean(event.before), event.after
                self._diffs.append(schema.FileEditToolCallContent(path=path, old_text=before, new_text=clean(after)))
            case events.ToolResult():
                images = [schema.ContentToolCallContent(content=image_block(event.image))] if event.image else []
                passed = not event.failed and not event.text.startswith(CUT_SHORT)
                self.finish(passed, [*self._diffs, text_content(event.text), *images])
            case events.CheckFinished(result=result):
                ending = "timed out" if result.exit_code is None else f"exit {result.exit_code}"
                self.finish(result.passed, [text_content(f"{event.output.rstrip()}\n[{ending}]".lstrip("\n"))])
            case events.RequestStarted() | events.Reviewed():
                self.finish(True)
            case events.RunStarted() | events.RunEnded():
                self.finish(False)

    def finish(self, passed: bool, content: Sequence[Content] = ()) -> None:
        if self._open:
            self._send(finished(self._open, passed, content))
        self._open, self._diffs = None, []

    def _start(self, card: schema.ToolCallStart) -> None:
        self.finish(True)
        self._open = card.tool_call_id
        self._send(card)

    def _tool_card(self, event: events.ToolStarted) -> schema.ToolCallStart:
        card = started(f"{self._prefix}{event.name} {event.subject}", KIND_BY_TOOL.get(event.name, "other"))
        call = self._calls.get(event.call_id)
        card.raw_input = arguments = call.arguments if call and call.arguments else {}
        if event.name in FILE_TOOLS and isinstance(path := arguments.get("path"), str):
            offset = arguments.get("offset")
            line = offset if type(offset) is int and 0 < offset < 2**31 else None
            card.locations = [schema.ToolCallLocation(path=self._absolute(path), line=line)]
        return card

    def _absolute(self, path: str) -> str:
        """By the editor's own spelling of the folder, which may go through a link."""
        return clean(os.path.normpath(self._folder / os.path.expanduser(path.replace("\0", ""))))
