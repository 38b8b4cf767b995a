"""From the names that a plan or a command gives, to scenarios."""

import os
from collections.abc import Sequence
from pathlib import Path

from hames.bench.scenario import SCRIPT, Scenario, read_scenario
from hames.core.errors import UsageError
from hames.core.text import one_line, suggestion

BUILT_IN = Path(__file__).with_name("suites")
SUITES = ("V", "W", "F")
MAX_SCENARIOS = 2000


def folders_for(names: Sequence[str], base: Path) -> list[Path]:
    """A name is a built-in suite or scenario, or a path from `base` to a scenario or to a folder of them."""
    folders = list(dict.fromkeys(folder.resolve() for name in names for folder in _named(name.strip(), base)))
    if len(folders) > MAX_SCENARIOS:
        raise UsageError("too_large", f"That is {len(folders):,} scenarios, and the limit is {MAX_SCENARIOS:,}.")
    seen: dict[str, Path] = {}
    for folder in folders:
        if (other := seen.setdefault(folder.name.lower(), folder)) != folder:
            raise UsageError("bad_usage", f"Two scenarios have one name: {other} and {folder}. Rename one.")
    return folders


def scenarios_for(names: Sequence[str], base: Path) -> list[Scenario]:
    return [read_scenario(folder) for folder in folders_for(names, base)]


def _named(name: str, base: Path) -> list[Path]:
    built_in = [folder for suite in SUITES for folder in _within(BUILT_IN / suite)]
    if found := [one for one in built_in if name.lower() in _spellings(one)]:
        return found
    folder = base / os.path.expanduser(name)
    folder = folder.parent if folder.name == SCRIPT else folder
    if not name or not folder.is_dir():
        hint = suggestion(name, [*SUITES, *(one.name for one in built_in)]) if "/" not in name else ""
        problem = f"'{one_line(name, 200)}' is not a suite, a built-in scenario or a folder.{hint}"
        raise UsageError("unknown_scenario", f"{problem} See `hames bench list`.")
    if found := [folder] if (folder / SCRIPT).exists() else _within(folder):
        return found
    raise UsageError("unknown_scenario", f"There is no {SCRIPT} in {folder}, or in the folders directly inside it.")


def _within(folder: Path) -> list[Path]:
    """One with a fixture and no script is kept, so that it is refused by name and not passed over."""
    return sorted({path.parent for name in (SCRIPT, "fixture") for path in folder.glob(f"*/{name}")})


def _spellings(built_in: Path) -> list[str]:
    """Such as v, v1 and v1-repair."""
    return [name.lower() for name in (built_in.parent.name, built_in.name.partition("-")[0], built_in.name)]
