"""Children's scopes. They are plain paths from the project's top, so that overlaps and gaps can be computed."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from hames.core.project import Project
from hames.tools.base import ToolError
from hames.workspace.tree import is_rebuilt

MOST_FENCED_IN_FOLDER = 300  # each is a mount


def from_top(name: str, project: Project) -> str:
    plain = re.sub(r"(^|/)\*\*(/\*)?$|/\*$", "", name.strip().replace("\0", "")) or "."
    path = os.path.realpath(project.start / plain)
    if not Path(path).is_relative_to(project.root):
        raise ToolError(f"The scope '{name}' is outside the project.")
    if re.search(r"[*?]", plain) and not os.path.lexists(path):
        raise ToolError(f"The scope '{name}' is a pattern. Give files and folders.")
    return os.path.relpath(path, project.root)


def holds(scope: Sequence[str], path: str) -> bool:
    return any(one == "." or f"{path}/".startswith(f"{one}/") for one in scope)


def overlaps(scopes: dict[int, list[str]]) -> Iterator[str]:
    for (first, ones), (second, others) in combinations(scopes.items(), 2):
        shared = [*(path for path in ones if holds(others, path)), *(path for path in others if holds(ones, path))]
        if shared:
            yield f"tasks {first} and {second} share {', '.join(dict.fromkeys(shared))}"


def uncovered(files: Sequence[str], whole: Sequence[str], scopes: Sequence[str]) -> list[str]:
    """The files of `whole` that no scope holds. A folder that no scope enters stands for all of its files."""
    gaps = set()
    for path in (path for path in files if holds(whole, path) and not holds(scopes, path)):
        folders = (str(folder) for folder in reversed(Path(path).parents[:-1]))
        untouched = (one for one in folders if holds(whole, one) and not any(holds([one], scope) for scope in scopes))
        gaps.add(next((f"{folder}/" for folder in untouched), path))
    return sorted(gaps)


def around(root: Path, scope: Sequence[str], others: Sequence[str]) -> list[Path]:
    """What to seal so that a shell can change only `scope`, and what tools rebuild. Folders above it take new files."""
    above = {folder for path in scope for folder in Path(path).parents if not holds(scope, str(folder))}
    fenced = [root / path for path in others]
    for folder in (folder for folder in above if (root / folder).is_dir()):
        entries = [folder / name for name in os.listdir(root / folder)]
        outside = [one for one in entries if one not in above and not holds(scope, str(one)) and not _is_output(one)]
        fenced += sorted((root / one for one in outside), key=Path.is_file)[:MOST_FENCED_IN_FOLDER]
    return [path for path in fenced if path.exists() and not path.is_symlink()]


def _is_output(path: Path) -> bool:
    return is_rebuilt(str(path)) and path.suffix != ".lock"
