"""AGENTS.md files: those above the starting folder at once, and deeper ones when their folder is first touched."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import product
from pathlib import Path

from msgspec import Struct

from hames.config.policy_files import CLAUDE_FILE, CLAUDE_LOCAL_FILE, CLAUDE_RULES, INSTRUCTION_FILES
from hames.core.errors import UsageError
from hames.core.globs import matching
from hames.core.project import Project, name_in

MAX_IMPORT_DEPTH = 5
MAX_PATTERN_CHARACTERS = 20_000  # of one rule's paths, with their braces multiplied out
CODE = r"(?ms)^[^\S\n]*(`{3,}|~{3,}).*?^[^\S\n]*\1|`[^`\n]*`"
AFTER_NAME = r"((:|#L)\d[\dL:-]*)?[.,;:!?)]*$"
FILE_NAME = r"[\w./-]+\.[a-z]{1,4}"
MENTION = r"""(?<![^\s(])@(?:"([^"\n]+)"|((?:\\ |[^\s`])+))"""


class Section(Struct, frozen=True):
    name: str
    text: str

    @property
    def headed(self) -> str:
        return f"# Instructions from {self.name}\n\n{self.text}"


def mentions(
    text: str, folder: Path, missing: Callable[[str], object] = lambda name: None
) -> Iterator[tuple[str, Path]]:
    """Each @path outside code that names something, as written and as found. `missing` hears of likely slips."""
    if "@" not in text:
        return
    for quoted, bare in re.findall(MENTION, re.sub(CODE, "", text)):
        for spelling in dict.fromkeys([quoted] if quoted else [bare, re.sub(AFTER_NAME, "", bare)]):
            name = spelling.replace("\\ ", " ").replace("\0", "")
            path = folder / os.path.expanduser(name)
            if name and os.path.exists(path):
                yield name, Path(os.path.normpath(path))
                break
        else:
            if re.fullmatch(FILE_NAME, name) and os.path.isdir(path.parent):
                missing(name)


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

    def scoped_rules(self, name: str) -> list[Section]:
        """Those of Claude Code's rule files whose `paths` match this path from the project's top."""
        self._room, self._seen = self._limit, set()
        paths = (path for path, patterns in self._rules if matching(patterns, [name]))
        return [section for path in paths for section in self._load(path, False, 0)]

    @cached_property
    def _rules(self) -> list[tuple[Path, list[str]]]:
        folder = self.project.root / CLAUDE_RULES
        paths = sorted(folder.rglob("*.md")) if os.path.isdir(folder) else []
        return [(path, _patterns_of(path) if self._may_read(path) else []) for path in paths]

    def _of(self, folder: Path, is_users: bool) -> list[Section]:
        if is_users:
            paths = [_file_in(folder) or Path.home() / CLAUDE_FILE]
        else:
            rules = [path for path, patterns in self._rules if not patterns] if folder == self.project.root else []
            paths = [_file_in(folder) or folder / CLAUDE_FILE, *rules, folder / CLAUDE_LOCAL_FILE]
            for theirs in (folder / CLAUDE_FILE, folder / "CLAUDE.md"):
                if os.path.isfile(theirs) and theirs not in paths and self._extends(theirs, paths[0]):
                    paths.insert(1, theirs)
        return [section for path in paths if os.path.isfile(path) for section in self._load(path, is_users, 0)]

    def _extends(self, path: Path, other: Path) -> bool:
        """A CLAUDE.md that imports the AGENTS.md beside it adds to it, where any other repeats it."""
        if not self._may_read(path) or not os.access(path, os.R_OK):
            return False
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return other in dict(mentions(file.read(self._limit), _imports_from(path))).values()

    def _load(self, path: Path, is_users: bool, depth: int) -> Iterator[Section]:
        """Then what it imports. The user's own file may import from anywhere."""
        if os.path.realpath(path) in self._seen:
            return
        self._seen.add(os.path.realpath(path))
        name = name_in(self.project.root, path)
        try:
            text = self._read(path, name, is_users, depth)
        except (OSError, ValueError) as error:
            self._notice(f"{name} was not loaded: {getattr(error, 'strerror', None) or error}.")
            return
        self._room -= len(text)
        if text:
            yield Section(name, text)
        for _, imported in mentions(text, _imports_from(path)):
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


def _patterns_of(rule: Path) -> list[str]:
    """With none, it is loaded at the start, where whatever is wrong with it is reported."""
    from hames.core.front_matter import read_page

    try:
        patterns = _multiplied_out(read_page(rule, "").fields.get("paths", ""))
        matching(patterns, [])  # which refuses a bad one
    except (OSError, ValueError, UsageError):
        return []
    return patterns


def _multiplied_out(paths: str) -> list[str]:
    """From a list such as `{src,lib}/*.{ts,tsx}, docs/**`. Empty if it is over the limit."""
    if len(paths) > MAX_PATTERN_CHARACTERS:
        return []
    patterns, size = [], 0
    for written in re.findall(r"(?:\{[^}]*\}|[^,\s{])+", paths):
        choices = [part.split(",") for part in re.split(r"\{(.*?)\}", written)]  # commas are only in braces
        for chosen in product(*choices):
            patterns.append("".join(map(str.strip, chosen)))
            size += len(patterns[-1]) + 1
            if size > MAX_PATTERN_CHARACTERS:
                return []
    return patterns


def _imports_from(path: Path) -> Path:
    """A linked file's imports start from where it really is, as in Claude Code."""
    return (path.resolve() if path.is_symlink() else path).parent


def _file_in(folder: Path) -> Path | None:
    candidates = (folder / name for name in INSTRUCTION_FILES)
    return next((path for path in candidates if os.path.isfile(path) and path.stat().st_size), None)
