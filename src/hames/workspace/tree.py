"""Which files make up a project's tree."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from hames.core.project import MEMORY, TASKS, is_repository
from hames.core.walk import CACHE_FOLDERS, DEPENDENCY_FOLDERS
from hames.workspace.git import Git

CACHE_FILES = ("*.pyc", ".coverage", ".coverage.*", ".eslintcache", ".DS_Store")
NOTEBOOK = (f"{TASKS}/", f"{MEMORY}/")
BUILD_FOLDERS = ("build", "dist", "target", ".next", ".cache", ".turbo", ".gradle", "coverage", "htmlcov")
REBUILT_FOLDERS = {*DEPENDENCY_FOLDERS, *CACHE_FOLDERS, *BUILD_FOLDERS}
REBUILT_FILE = r"\.(py[co]|o|a|so|class|log|lock|tmp|tsbuildinfo|coverage|DS_Store)$|\.egg-info(/|$)"

LISTED = r"(?:\? |. (\d+) [^\t]*\t)([^\0]*)\0"  # untracked, or with its mode and hash
EXCLUDES = [f"--exclude={pattern}" for pattern in (*DEPENDENCY_FOLDERS, *CACHE_FOLDERS, *CACHE_FILES)]


def is_rebuilt(path: str) -> bool:
    """By its name, a tool's output and nobody's work."""
    return bool(re.search(REBUILT_FILE, path) or REBUILT_FOLDERS.intersection(path.split("/")))


def list_tree(git: Git, root: Path, store: Path, state: Path) -> Iterator[str]:
    """Paths that may be in the tree. Some are tracked by git and have since been deleted."""
    ours = (f"{state.relative_to(root)}/",) if state.is_relative_to(root) else ()
    unwalked = [f"--exclude=/{folder}" for folder in NOTEBOOK]
    left_out = NOTEBOOK + ours
    return (path for path in _list(git, root, store, *unwalked) if not path.startswith(left_out))


def _list(git: Git, folder: Path, store: Path, *options: str) -> Iterator[str]:
    # Outside a repository, git still applies the ignore files if it borrows our store with no index.
    borrowed = {"GIT_DIR": str(store), "GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": str(store / "no-index")}
    variables = {} if is_repository(folder) else borrowed
    kinds = ("--stage", "-t", "--others", "--exclude-standard")
    listing = git(folder, "ls-files", "-z", *kinds, *EXCLUDES, *options, variables=variables)
    for entry in re.finditer(LISTED, os.fsdecode(listing)):
        mode, path = entry.groups()
        if mode != "160000" and not path.endswith("/"):
            yield path
        elif is_repository(folder / path):  # nested, or a submodule that is checked out
            yield from (os.path.join(path, inner) for inner in _list(git, folder / path, store))
