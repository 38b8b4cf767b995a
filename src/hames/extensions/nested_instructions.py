"""Instructions that are loaded only when a call touches what they are about."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from hames.core.events import Loaded, ToolCall, ToolResult
from hames.core.walk import NOT_ENTERED
from hames.extensions.instructions import Instructions, Section
from hames.sessions.session import Session

MAX_WORDS_OF_COMMAND = 40


class NestedInstructions:
    """Watches calls. The rules of a folder come with the result of the first call that names something in it."""

    def __init__(self, instructions: Instructions, session: Session) -> None:
        self._instructions = instructions
        self._project = instructions.project
        self._session = session
        self._visited: set[tuple[int, Path]] = set()

    def before(self, call: ToolCall) -> ToolCall:
        return call

    def after(self, call: ToolCall, result: ToolResult) -> ToolResult:
        conversation, sections = self._session.conversation, list[Section]()
        for folder in self._folders(call):
            if (conversation.compactions, folder) in self._visited:  # a compaction may have had no room for them
                continue
            self._visited.add((conversation.compactions, folder))
            sections += self._instructions.nested(folder)
        if isinstance(name := (call.arguments or {}).get("path"), str):
            sections += self._instructions.scoped_rules(os.path.relpath(self._project.start / name, self._project.root))
        for section in sections:
            if ("instructions", section.name) not in conversation.loaded:
                self._session.record(Loaded("instructions", section.name, section.headed))
                result = replace(result, text=f"{result.text}\n\n{section.headed}")
        return result

    def _folders(self, call: ToolCall) -> Iterator[Path]:
        arguments, root = call.arguments or {}, self._project.root
        words = re.findall(r"""[^\s'"`;|&<>()=\0]+""", str(arguments.get("command", "")))[:MAX_WORDS_OF_COMMAND]
        for name in words if call.name == "bash" else [str(arguments.get("path", "")).replace("\0", "")]:
            if not os.path.exists(path := os.path.normpath(os.path.join(self._project.start, name))):
                continue
            for folder in (*reversed(Path(path).parents), Path(path)):
                if root in folder.parents and folder.name in NOT_ENTERED:
                    break
                if root in folder.parents and folder not in self._project.folders:
                    yield folder
