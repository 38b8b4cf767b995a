"""A throwaway copy of the project as it was, so that a check can run there at no risk to the user's files."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hames.workspace.snapshots import Snapshots
from hames.workspace.tree import CACHE_FOLDERS, DEPENDENCY_FOLDERS


@contextlib.contextmanager
def copy_at(root: Path, snapshots: Snapshots, tree: str, current: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="hames-", ignore_cleanup_errors=True) as scratch:
        copy = Path(scratch).resolve() / root.name
        changed = snapshots.changed(tree, current)
        _copy(root, copy, skip=copy.parent, never_link={folder for path in changed for folder in (root / path).parents})
        snapshots.restore(tree, changed, into=copy)
        yield copy


def python_path(root: Path, copy: Path, inherited: str) -> str:
    """An editable install points at the real project, so the copy has to come first."""
    moved = [entry.replace(str(root), str(copy), 1) for entry in inherited.split(os.pathsep) if entry]
    return os.pathsep.join([*moved, str(copy / "src" if (copy / "src").is_dir() else copy)])


def _copy(source: Path, target: Path, skip: Path, never_link: set[Path]) -> None:
    """Ignored files come too. Only dependencies are linked: through a link, the user's own files would change."""
    target.mkdir()
    for entry in os.scandir(source):
        path, destination = Path(entry.path), target / entry.name
        with contextlib.suppress(PermissionError, FileNotFoundError):
            if entry.is_symlink():
                destination.symlink_to(path.readlink())
            elif entry.name in CACHE_FOLDERS or path == skip:
                continue
            elif _is_dependency(path) and path not in never_link:
                destination.symlink_to(path)
            elif entry.is_dir():
                _copy(path, destination, skip, never_link)
            elif entry.is_file():
                shutil.copy2(path, destination)


def _is_dependency(path: Path) -> bool:
    if path.parent.name == ".git":
        return path.is_dir()  # the index is copied, or a check could stage the old files in the user's own
    return path.name in DEPENDENCY_FOLDERS or (path / "pyvenv.cfg").exists()
