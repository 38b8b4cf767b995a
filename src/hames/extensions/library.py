"""The skills, commands and roles that the user and the project have. The project's win, and the deepest folder's."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hames.config.policy_files import COMMAND_FOLDERS, ROLE_FOLDERS, SKILL_FOLDERS
from hames.core.project import Project, name_in
from hames.core.text import clean
from hames.core.walk import walk
from hames.guard.secret_files import SecretFiles

if TYPE_CHECKING:
    from hames.core.front_matter import Page

MAX_FILES = 2000
MOST_REPORTED = 3
FLAGS = ("disable-model-invocation", "user-invocable", "read-only", "readonly")
SKILL_NAME = r"[a-z0-9]+(-[a-z0-9]+)*"


class Library:
    """Each kind is read when it is first wanted."""

    def __init__(self, project: Project, secrets: Sequence[str]) -> None:
        self.skipped: list[str] = []
        self.remarks: list[str] = []  # on files that were loaded all the same
        self._project = project
        self._secrets = secrets

    @cached_property
    def skills(self) -> dict[str, "Page"]:
        found = {}
        for path, _ in self._files(SKILL_FOLDERS):
            if not (page := self._read(path, path.parent.name, named_inside=True)):
                continue
            if not page.description:
                self.skip(path, "it has no description in its front matter")
                continue
            if page.name != path.parent.name or len(page.name) > 64 or not re.fullmatch(SKILL_NAME, page.name):
                self.remarks.append(f"{self.spell(path)}: a name should be its folder's, in lower case with hyphens.")
            found[page.name] = page
        return found

    @cached_property
    def commands(self) -> dict[str, "Page"]:
        """One in a subfolder is named FOLDER:NAME."""
        files = self._files(COMMAND_FOLDERS)
        pages = (self._read(path, ":".join(path.relative_to(top).with_suffix("").parts)) for path, top in files)
        return {page.name: page for page in pages if page}

    @cached_property
    def roles(self) -> dict[str, "Page"]:
        pages = (self._read(path, path.stem, named_inside=True) for path, _ in self._files(ROLE_FOLDERS))
        return {page.name: page for page in pages if page}

    def outside_folders(self) -> list[Path]:
        """Those of the user's own skills, whose scripts and references the sandbox has to see."""
        folders = {page.path.parent.resolve() for page in self.skills.values()}
        tops = [(Path.home() / name).resolve() for name in SKILL_FOLDERS]
        merged = {next((top for top in tops if top in folder.parents), folder) for folder in folders}
        return sorted(folder for folder in merged if not folder.is_relative_to(self._project.root))

    def brief_report(self) -> list[str]:
        report = self.skipped[:MOST_REPORTED]
        if more := len(self.skipped) - len(report):
            report.append(f"{more} more were skipped. See: hames prefix")
        return report

    def full_report(self) -> list[str]:
        _ = self.skills, self.commands, self.roles  # reading them is what finds their faults
        return [*self.skipped, *self.remarks]

    def skip(self, path: Path, why: str) -> None:
        self.skipped.append(f"{self.spell(path)} was skipped: {why}.")

    def spell(self, path: Path) -> str:
        return name_in(self._project.root, path)

    def _files(self, names: Sequence[str]) -> Iterator[tuple[Path, Path]]:
        for top in (base / name for base in (Path.home(), *self._project.folders) for name in names):
            if not os.path.isdir(top):
                continue
            if names is SKILL_FOLDERS:  # which are often links
                paths = sorted(path for path in top.glob("*/*") if path.name.lower() == "skill.md")
            else:
                paths = sorted(Path(entry) for entry in walk(top) if entry.name.lower().endswith(".md"))
            if len(paths) > MAX_FILES:
                self.skip(top, f"it holds over {MAX_FILES:,} files")
                continue
            yield from ((path, top) for path in paths if path.name.lower() != "readme.md")

    def _read(self, path: Path, name: str, named_inside: bool = False) -> "Page | None":
        from hames.core.front_matter import Page, read_page

        try:
            if path.is_relative_to(self._project.root) and not self._may_follow(path):
                raise ValueError("it links to a secret, or out of the project")
            page = read_page(path, name)
            for key in FLAGS:  # so that a slip is reported here
                page.flag(key)
        except (OSError, ValueError) as error:
            self.skip(path, getattr(error, "strerror", None) or str(error))
            return None
        if named_inside:
            name = page.fields.get("name") or name
        return Page("-".join(clean(name).lower().split()), path, page.fields, page.body)

    def _may_follow(self, path: Path) -> bool:
        """A link in a cloned project could lead to any file of the user's."""
        real, root = Path(os.path.realpath(path)), self._project.root
        places = [place for place in (real, *real.parents) if root in place.parents]
        return bool(places) and not any(self._secret_files.names(str(place), place.name) for place in places)

    @cached_property
    def _secret_files(self) -> SecretFiles:
        return SecretFiles(self._project.root, self._secrets)
