"""Folders that the bench makes for its own use."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hames.core.files import remove_folder, try_lock


@contextlib.contextmanager
def alone_in(folder: Path) -> Iterator[bool]:
    """The lock is on the folder itself, so it leaves no file among the user's."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield try_lock(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="hames-bench-")).resolve()
    try:
        yield folder
    finally:
        remove_folder(folder)
