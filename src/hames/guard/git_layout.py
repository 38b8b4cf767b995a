"""Where a project's git keeps things, and which of them a command must not change."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, field

from hames.core.programs import host_environment, host_program
from hames.guard.layout import modest

GIT_SEALED = ("hooks", "config", "config.worktree", "commondir", "gitdir")


class GitLayout(Struct):
    folders: list[Path] = field(default_factory=list)
    sealed: list[Path] = field(default_factory=list)
    readable: list[str] = field(default_factory=list)
    settings: list[tuple[str, str]] = field(default_factory=list)


def git_layout(root: Path) -> GitLayout:
    layout = GitLayout()
    command = [host_program("git", root) or "git", "config", "--list", "--show-origin", "-z"]
    listing = subprocess.run(command, cwd=root, env=host_environment(root), capture_output=True).stdout
    fields = os.fsdecode(listing).split("\0")
    for origin, entry in zip(fields[::2], fields[1::2], strict=False):
        name, _, value = entry.partition("\n")
        layout.settings.append((name, value))
        if origin.startswith("file:"):
            layout.sealed.append(root / origin.removeprefix("file:"))
            layout.readable += modest([str(layout.sealed[-1])], root)
        if name in ("core.hookspath", "core.excludesfile", "core.attributesfile", "commit.template") and value:
            path = root / os.path.expanduser(value)
            layout.readable += modest([str(path)], root)
            if name == "core.hookspath" and path != root:
                layout.sealed.append(path)
    if folders := git_folders(root):
        own, common = layout.folders = folders
        with contextlib.suppress(OSError):  # only what exists can be sealed
            (common / "hooks").mkdir()
        inner = [*common.glob("worktrees/*"), *_modules(common)]
        layout.sealed += [folder / name for folder in (own, common, *inner) for name in GIT_SEALED]
        if (root / ".git").is_file():
            layout.sealed.append(root / ".git")
    return layout


def git_folders(root: Path) -> list[Path]:
    """The checkout's own, and the one that all its worktrees share. None outside git."""
    own = _git_folder(root)
    return [own, _pointed_at(own / "commondir") or own] if own else []


def worktrees(root: Path) -> list[Path]:
    """Every checkout of the repository. The main one comes first, unless the repository is bare."""
    if not (folders := git_folders(root)):
        return []
    common = folders[-1]
    links = filter(None, map(_pointed_at, sorted(common.glob("worktrees/*/gitdir"))))
    return [
        path.parent for path in (common, *links) if path.name == ".git" and git_folders(path.parent)[1:] == [common]
    ]


def _git_folder(root: Path) -> Path | None:
    """A .git file is believed only if the folder that it names is git's, and names this project back."""
    if (root / ".git").is_dir():
        return (root / ".git").resolve()
    folder = _pointed_at(root / ".git")
    if not folder or not (folder / "HEAD").is_file():
        return None
    return folder if _pointed_at(folder / "gitdir") in (None, root / ".git") else None


def _pointed_at(file: Path) -> Path | None:
    if not file.is_file():
        return None
    return (file.parent / os.fsdecode(file.read_bytes()).strip().removeprefix("gitdir: ")).resolve()


def _modules(git_folder: Path) -> Iterator[Path]:
    for folder, children, files in os.walk(git_folder / "modules"):
        if "HEAD" in files:
            children[:] = [name for name in children if name == "modules"]
            yield Path(folder)
