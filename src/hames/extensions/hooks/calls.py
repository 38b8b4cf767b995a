"""The hooks around a tool call. They see it under Claude Code's names, so that existing scripts work."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from hames.core.asking import Answer, Question
from hames.core.events import Json, ToolCall, ToolResult
from hames.core.outcome import Ending
from hames.core.text import clean
from hames.extensions.hooks.firing import Hooks, Ruling
from hames.extensions.tool_names import THEIR_ARGUMENTS, THEIRS_BY_OURS
from hames.tools.base import Context
from hames.tools.toolbox import subject_of
from hames.workspace.gate import RefusedError

FILE_TOOLS = ("read", "edit", "write")


class CallHooks:
    """`hold` is told of a broken guard, since a run that it kept from its work must not pass for a no-op."""

    def __init__(self, hooks: Hooks, context: Context, hold: Callable[[Ending], None]) -> None:
        self._hooks = hooks
        self._context = context
        self._hold = hold
        self._added = ""

    def before(self, call: ToolCall) -> ToolCall:
        ruling = self._fire("PreToolUse", call, {}, lambda: self._named_file(call))
        if ruling.broken:
            self._hold(Ending("hook_broken", ruling.broken))
            raise RefusedError(f"Refused: {ruling.broken} Only the user can do that.")
        if ruling.block:
            raise RefusedError(f"Refused by a hook: {ruling.block}")
        call = _updated(call, self._input(call), ruling.updated)
        self._added = ruling.context
        self._context.gate.grants.approvals.stand_in = partial(self._answer, call, ruling.decision == "allow")
        if ruling.decision == "ask":
            self._context.gate.confirm(call.name, subject_of(call), "a hook asks about")
        return call

    def after(self, call: ToolCall, result: ToolResult) -> ToolResult:
        before = self._written(call)
        response = {"output": result.text, "success": not result.failed}
        ruling = self._fire("PostToolUse", call, {"tool_response": response}, lambda: self._changed_by(call))
        is_same = self._written(call) == before
        rewritten = "" if is_same else "It changed this file, so read it before your next edit."
        notes = filter(None, [self._added, rewritten, ruling.block, ruling.broken, ruling.context])
        return replace(result, text=result.text + "".join(f"\n\n[From a hook] {note}" for note in notes))

    def _answer(self, call: ToolCall, is_approved: bool, question: Question) -> Answer | None:
        """A hook can stand in for a person on a command, but can't widen the sandbox."""
        if is_approved and not question.lasts:
            return Answer(True)
        ruling = self._fire("PermissionRequest", call, {"question": question.text}, list)
        if ruling.block or ruling.broken:
            return Answer(False, reason=ruling.block or ruling.broken)
        return Answer(True) if ruling.decision == "allow" and not question.lasts else None

    def _fire(self, event: str, call: ToolCall, more: Json, changed: Callable[[], list[str]]) -> Ruling:
        names = [*THEIRS_BY_OURS.get(call.name, ()), call.name]
        fields = {"tool_name": names[0], "tool_input": self._input(call), "tool_use_id": call.id, **more}
        return self._hooks.fire(event, fields, self._context.deadline, names, changed)

    def _input(self, call: ToolCall) -> Json:
        """Under both spellings."""
        ours = call.arguments or {}
        theirs = {name: ours[key] for key, name in THEIR_ARGUMENTS.get(call.name, {}).items() if key in ours}
        return ours | theirs | ({"file_path": clean(self._real_path(call))} if call.name in FILE_TOOLS else {})

    def _real_path(self, call: ToolCall) -> str:
        name = str((call.arguments or {})["path"]).replace("\0", "")
        return os.path.realpath(self._context.folder / os.path.expanduser(name))

    def _written(self, call: ToolCall) -> bytes | None:
        if "PostToolUse" not in self._hooks.groups:
            return None
        with suppress(OSError):
            if call.name in ("edit", "write") and os.path.isfile(path := self._real_path(call)):
                with open(path, "rb") as file:
                    return hashlib.file_digest(file, "sha256").digest()
        return None

    def _named_file(self, call: ToolCall) -> list[str]:
        return [os.path.relpath(self._real_path(call), self._hooks.project.root)] if call.name in FILE_TOOLS else []

    def _changed_by(self, call: ToolCall) -> list[str]:
        """Anything but a file tool may have changed any file, and only a snapshot tells which."""
        if call.name in FILE_TOOLS or not (changes := self._context.changes):
            return self._named_file(call) if call.name != "read" else []
        before = changes.tree
        changes.update("checkpoint")
        return changes.snapshots.changed(before, changes.tree)


def _updated(call: ToolCall, shown: Json, update: Json | None) -> ToolCall:
    """A hook usually sends back the whole input, so only what it changed counts."""
    ours = {theirs: name for name, theirs in THEIR_ARGUMENTS.get(call.name, {}).items()}
    changed = {ours.get(key, key): value for key, value in (update or {}).items() if shown.get(key) != value}
    return replace(call, arguments=(call.arguments or {}) | changed)
