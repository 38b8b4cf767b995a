import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

DEPENDENCY_FOLDERS = (".venv", "venv", ".tox", ".nox", "node_modules")
CACHE_FOLDERS = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".import_linter_cache")
MAX_ENTRIES = 600_000  # more than the files and folders of the largest tree
NOT_ENTERED = {".git", *DEPENDENCY_FOLDERS, *CACHE_FOLDERS}


def walk(top: Path, skip: Path | None = None) -> Iterator[os.DirEntry[str]]:
    """Ignored files too, but no dependencies. Shallowest first, so that the limit costs only the deepest."""
    folders, seen, skipped = deque([str(top)]), 0, str(skip)
    while folders and seen < MAX_ENTRIES:
        try:
            entries = list(os.scandir(folders.popleft()))
        except OSError:
            continue
        seen += len(entries)
        for entry in entries:
            yield entry
            if entry.is_dir(follow_symlinks=False) and entry.name not in NOT_ENTERED and entry.path != skipped:
                folders.append(entry.path)
