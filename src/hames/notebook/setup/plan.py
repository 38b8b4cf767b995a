"""What is to change, worked out before anything is written."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from hames.config.trust import Drift
from hames.core.files import read_real
from hames.core.project import Project
from hames.core.text import clean
from hames.guard.secret_files import SecretFiles
from hames.notebook.memory.markdown import BOM

MAX_BYTES = 256_000
SAME_KIND = {".md": r"(?i).*\.(md|mdc|markdown)|\.\w*rules", ".toml": r".*\.toml"}  # what a link may lead to


class Obstacle(Exception):  # noqa: N818
    """Why one file has to be left alone."""


class Change(Struct, frozen=True):
    """None is no file. A link's text is where it leads."""

    name: str  # from the project's top, through no link
    before: str | None
    after: str | None
    is_link: bool = False

    @property
    def action(self) -> str:
        if self.before is None:
            return "create"
        return "delete" if self.after is None else "edit"

    def patch(self) -> str:
        form = "(a link to {})" if self.is_link else "{}"
        before, after = (text and form.format(text.replace("\r\n", "\n")) for text in (self.before, self.after))
        return clean(Drift(self.name, before, after).patch())


class Plan:
    def __init__(self, project: Project, removing: bool, secrets: Sequence[str]) -> None:
        self.project, self.root, self.removing = project, project.root, removing
        self.changes: dict[Path, Change] = {}
        self.placed: list[Path] = []  # where our parts are, or will be
        self.checks: list[str] = []
        self.warnings: list[str] = []
        self.skipped: list[str] = []
        self._secret_files = SecretFiles(self.root, secrets)

    @contextlib.contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """One file that is in the way doesn't stop the rest."""
        try:
            yield
        except Obstacle as obstacle:
            self.skipped.append(clean(f"{name} was left alone: {obstacle}."))

    def real(self, name: str) -> Path:
        """A link in a cloned project could lead to any file of the user's."""
        path = Path(os.path.realpath(self.root / name))
        if not (places := [place for place in (path, *path.parents) if self.root in place.parents]):
            raise Obstacle("a link leads it out of the project")
        if any(place.name.lower() == ".git" or self._secret_files.names(str(place), place.name) for place in places):
            raise Obstacle("it is a secret, or a link leads it to one or into .git")
        return path

    def read(self, name: str) -> str | None:
        """Bytes that aren't UTF-8 are kept, to be written back as they were."""
        path = self.real(name)
        if not re.fullmatch(SAME_KIND.get(Path(name).suffix, ".*"), path.name):
            raise Obstacle(f"it links to {self.spell(path)}, which is another kind of file")
        try:
            info = path.stat()
            if not stat.S_ISREG(info.st_mode) or info.st_size > MAX_BYTES:
                raise Obstacle(f"it is not a regular file of at most {MAX_BYTES:,} bytes")
            text = read_real(path).decode("utf-8", "surrogateescape")
        except FileNotFoundError:
            return None
        except OSError as error:
            raise Obstacle(f"it can't be read ({error.strerror})") from None
        if "\0" in text:
            raise Obstacle("it is not UTF-8 text. Save it as UTF-8")
        return text

    def peek(self, name: str) -> str:
        """For a file that is only a clue."""
        try:
            return (self.read(name) or "").removeprefix(BOM)
        except Obstacle:
            return ""

    def put(self, path: Path, before: str | None, after: str | None, is_link: bool = False) -> None:
        if path in self.placed:
            raise Obstacle(f"a link makes it the same file as {self.spell(path)}")
        self.placed.append(path)
        if before != after:
            self.changes[path] = Change(self.spell(path), before, after, is_link)

    def spell(self, path: Path) -> str:
        return clean(str(path.relative_to(self.root)))


def wording(name: str) -> str:
    return (Path(__file__).parent / "texts" / name).read_text(encoding="utf-8").strip()
