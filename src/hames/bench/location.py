"""Where a study's results are kept."""

import os
from pathlib import Path

from hames.bench.plan import NAME, read_plan
from hames.bench.store import STUDY
from hames.config.paths import state_folder
from hames.core.errors import UsageError
from hames.core.text import clean, listed, one_line


def default_folder(name: str) -> Path:
    return state_folder() / "bench" / name


def find_results(text: str) -> Path:
    """From a results folder, a plan or a study's name. A chance file or folder doesn't hide a study of its name."""
    text = text.strip()
    path = Path(os.path.expanduser(text))
    if text and _has_results(path):
        return path
    if os.path.isfile(path) and path.name == STUDY:
        return path.parent
    if NAME.fullmatch(text) and _has_results(default_folder(text)):
        return default_folder(text)
    if os.path.isfile(path):
        name = read_plan(path).name
        if _has_results(default_folder(name)):
            return default_folder(name)
        problem = f"The study '{name}' of {path} has no results in {default_folder(name)}."
        raise _not_found(f"{problem} If they are elsewhere, name their folder.")
    if len(alike := [name for name in study_names() if name.lower() == text.lower()]) == 1:
        return default_folder(alike[0])
    if text and os.path.isdir(path):
        raise _not_found(f"There are no results in {path}: it has no {STUDY}.")
    raise _not_found(f"'{one_line(text, 200)}' is not a plan, a results folder or a study's name.")


def _has_results(folder: Path) -> bool:
    return os.path.isfile(folder / STUDY)  # unlike Path.is_file, false for a name that is too long


def study_names() -> list[str]:
    return sorted(path.parent.name for path in default_folder("").glob(f"*/{STUDY}"))


def _not_found(problem: str) -> UsageError:
    studies = study_names()
    hint = f"The studies here are: {listed(studies)}." if studies else "Make a study with `hames bench run`."
    return UsageError("no_results", clean(f"{problem} {hint}"))
