"""A throwaway copy of the project with some files as they were, so that a check can run at no risk to the user's."""

import contextlib
import os
import shutil
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from hames.core.errors import HamesError
from hames.core.files import real_opener, remove_folder
from hames.core.text import clean
from hames.core.walk import CACHE_FOLDERS, DEPENDENCY_FOLDERS
from hames.workspace.sandbox import Sandbox

MAX_DEPTH = 200  # copying recurses, and so does removing the copy


@contextlib.contextmanager
def scratch_copy(sandbox: Sandbox, paths: Collection[str], alter: Callable[[Path], None]) -> Iterator[Path]:
    """The copy's path in the sandbox. It is made and altered outside, where no background job can meddle."""
    root, name = sandbox.project.root, f"copy-{os.urandom(4).hex()}"
    staging = sandbox.folder / name
    try:
        staging.mkdir()
        never_link = {folder for path in paths for folder in (root / path).parents}
        _copy(root, staging / root.name, lambda path: bool(sandbox.boundary.denial(path, write=False)), never_link)
        alter(staging / root.name)
        staging.rename(sandbox.backend.temp / name)
        yield sandbox.backend.temp_inside / name / root.name
    finally:
        remove_folder(staging)
        if not (sandbox.backend.temp / name).is_symlink():
            remove_folder(sandbox.backend.temp / name)


def python_path(root: Path, copy: Path, inherited: str, has_src: bool) -> str:
    """An editable install points at the real project, so the copy has to come first."""
    moved = [entry.replace(str(root), str(copy), 1) for entry in inherited.split(os.pathsep) if entry]
    return os.pathsep.join([*moved, str(copy / "src" if has_src else copy)])


def _copy(source: Path, target: Path, is_secret: Callable[[Path], bool], never_link: set[Path], depth: int = 0) -> None:
    """Ignored files come too. Through a link the user's own would change, so only dependencies are linked, and
    secrets, which are then as hidden as they are in the project."""
    if depth > MAX_DEPTH:
        top = clean(source.parts[-depth])
        problem = f"The project can't be copied for a check: folders in {top} are nested over {MAX_DEPTH} deep."
        raise HamesError("too_large", f"{problem} Remove them, and use --continue.")
    target.mkdir()
    for entry in list(os.scandir(source)):  # so that no level holds a descriptor
        path, destination = Path(entry.path), target / entry.name
        with contextlib.suppress(PermissionError, FileNotFoundError):
            if entry.is_symlink():
                destination.symlink_to(path.readlink())
            elif entry.name in CACHE_FOLDERS:
                continue
            elif is_secret(path) or (_is_dependency(path) and path not in never_link):
                destination.symlink_to(path)
            elif entry.is_dir():
                _copy(path, destination, is_secret, never_link, depth + 1)
            elif entry.is_file():
                with open(path, "rb", opener=real_opener) as original, destination.open("wb") as copy:
                    shutil.copyfileobj(original, copy)
                shutil.copystat(path, destination)


def _is_dependency(path: Path) -> bool:
    if path.parent.name == ".git":
        return path.is_dir()  # the index is copied, or a check could stage the old files in the user's own
    return path.name in DEPENDENCY_FOLDERS or (path / "pyvenv.cfg").exists()
