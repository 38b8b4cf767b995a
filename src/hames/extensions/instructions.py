"""AGENTS.md files: those above the starting folder at once, and deeper ones when their folder is first touched."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hames.config.policy_files import INSTRUCTION_FILES
from hames.core.events import Loaded, ToolCall, ToolResult
from hames.core.project import Project
from hames.core.text import clean
from hames.core.walk import NOT_ENTERED
from hames.sessions.session import Session

MAX_IMPORT_DEPTH = 5
MAX_WORDS_OF_COMMAND = 40
CODE = r"(?ms)^\s*(`{3,}|~{3,}).*?^\s*\1|`[^`\n]*`"
MENTION = r"""(?<![^\s(])@(?:"([^"\n]+)"|((?:\\ |[^\s`])+))"""


class Section(Struct, frozen=True):
    name: str
    text: str

    @property
    def headed(self) -> str:
        return f"# Instructions from {self.name}\n\n{self.text}"


def mentions(text: str, folder: Path) -> Iterator[tuple[str, Path]]:
    """Each @path outside code that names something, as written and as found."""
    for quoted, bare in re.findall(MENTION, re.sub(CODE, "", text)) if "@" in text else ():
        for name in dict.fromkeys([quoted] if quoted else [bare, bare.rstrip(".,;:!?)")]):
            path = folder / os.path.expanduser(name := name.replace("\\ ", " ").replace("\0", ""))
            if name and os.path.exists(path):
                yield name, Path(os.path.normpath(path))
                break


class Instructions:
    def __init__(
        self, project: Project, limit: int, notice: Callable[[str], None], may_read: Callable[[Path], bool]
    ) -> None:
        self.project = project
        self._limit = self._room = limit
        self._notice = notice
        self._may_read = may_read
        self._seen: set[str] = set()

    def at_start(self, user_folder: Path) -> list[Section]:
        """One file per folder, the most specific last. If they don't fit, the least specific is cut first."""
        self._room, self._seen = self._limit, set()
        sections: list[Section] = []
        for folder in reversed(dict.fromkeys([user_folder, *self.project.folders])):
            sections[:0] = self._of(folder, is_users=folder == user_folder)
        return sections

    def nested(self, folder: Path) -> list[Section]:
        self._room, self._seen = self._limit, {os.path.realpath(_file_in(one) or "") for one in self.project.folders}
        return self._of(folder, is_users=False)

    def _of(self, folder: Path, is_users: bool) -> list[Section]:
        return list(self._load(path, is_users, 0)) if (path := _file_in(folder)) else []

    def _load(self, path: Path, is_users: bool, depth: int) -> Iterator[Section]:
        """Then what it imports. The user's own file may import from anywhere."""
        if os.path.realpath(path) in self._seen:
            return
        self._seen.add(os.path.realpath(path))
        name = clean(str(path.relative_to(self.project.root) if path.is_relative_to(self.project.root) else path))
        try:
            text = self._read(path, name, is_users, depth)
        except (OSError, ValueError) as error:
            self._notice(f"{name} was not loaded: {getattr(error, 'strerror', None) or error}.")
            return
        self._room -= len(text)
        yield from [Section(name, text)] * bool(text)
        for _, imported in mentions(text, path.parent):
            if imported.is_file():
                yield from self._load(imported, is_users, depth + 1)

    def _read(self, path: Path, name: str, is_users: bool, depth: int) -> str:
        if not is_users and not self._may_read(path):
            raise ValueError("it is a secret or out of the project, or links to one. See --allow-read")
        if depth > MAX_IMPORT_DEPTH:
            raise ValueError(f"imports go only {MAX_IMPORT_DEPTH} deep")
        if not self._room:
            raise ValueError("the other instructions left no room. Shorten them")
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(self._room + 1)
        if "\0" in text:
            raise ValueError("it is not UTF-8 text. Save it as UTF-8")
        if len(text) > self._room:
            self._notice(f"Only the first {self._room:,} characters of {name} were loaded. Shorten it.")
        return text[: self._room].strip()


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
        conversation = self._session.conversation
        for folder in self._folders(call):
            if (conversation.compactions, folder) in self._visited:  # a compaction may have had no room for them
                continue
            self._visited.add((conversation.compactions, folder))
            for section in self._instructions.nested(folder):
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


def _file_in(folder: Path) -> Path | None:
    candidates = (folder / name for name in INSTRUCTION_FILES)
    return next((path for path in candidates if os.path.isfile(path) and path.stat().st_size), None)
