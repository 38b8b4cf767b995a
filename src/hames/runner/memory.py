"""Memory in a run: the index that a worker is given, and which notes it opens. A project with none pays nothing."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from hames.agent.prompt import prompt
from hames.core.errors import HamesError
from hames.core.events import ToolCall, ToolResult
from hames.core.project import MEMORY, Project
from hames.core.text import count

if TYPE_CHECKING:
    from hames.notebook.memory.retrievals import Retrievals

READERS = {"read": "path", "bash": "command"}


class Memory:
    """Watches calls."""

    def __init__(self, project: Project, state: Path) -> None:
        self._project, self._state = project, state
        self._exists = os.path.lexists(project.root / MEMORY)

    def index(self, context: int | None, notice: Callable[[str], None], may_read: Callable[[Path], bool]) -> str:
        """As a worker is given it. On a small seat it takes a sixteenth of the `context` at most."""
        if not self._exists:
            return ""
        from hames.notebook.memory.folder import Folder
        from hames.notebook.memory.index import LOADED_CHARACTERS, loaded, refreshed

        folder = Folder(self._project.root, may_read)
        try:
            index = refreshed(folder.index(), folder)
        except HamesError as error:
            notice(f"Memory was not loaded. {error}")
            return ""
        sent = loaded(index, min(LOADED_CHARACTERS, context // 4) if context else LOADED_CHARACTERS)
        text = sent.text
        if sent.left_out:
            rest = count(sent.left_out, "more line")
            notice(f"{index.file} is too long: {rest} did not fit. Merge or delete notes.")
            text += f"\n[{rest} in {index.name}]"
        return prompt("memory", folder=os.path.relpath(folder.path, self._project.start), index=text) if text else ""

    def count_session(self) -> None:
        if self._exists:
            self._retrievals().record()

    def before(self, call: ToolCall) -> ToolCall:
        return call

    def after(self, call: ToolCall, result: ToolResult) -> ToolResult:
        words = str((call.arguments or {}).get(READERS.get(call.name, ""), ""))
        if self._exists and not result.failed and "memory" in f"{self._project.start.name}/{words}":
            self._retrievals().record_named_in(words)
        return result

    def _retrievals(self) -> "Retrievals":
        from hames.notebook.memory.folder import Folder
        from hames.notebook.memory.retrievals import Retrievals

        return Retrievals(Folder(self._project.root), self._state)
