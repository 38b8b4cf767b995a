"""The programs that hames itself runs, outside the sandbox."""

import os
import shutil
import sys
from pathlib import Path

from hames.core.secrets import harmless_variables


def host_program(name: str, project: Path) -> str | None:
    """Never one in the project: with .venv/bin on PATH, a command could plant its own `git` there."""
    return shutil.which(name, path=host_path(project))


def host_environment(project: Path) -> dict[str, str]:
    return harmless_variables() | {"PATH": host_path(project)}


def host_path(project: Path) -> str:
    inside = f"{project}/"
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    return os.pathsep.join(
        folder
        for folder in folders
        if not f"{folder}/".startswith(inside) and not f"{os.path.realpath(folder)}/".startswith(inside)
    )


def bare_python(script: Path) -> list[str]:
    """Runs one of our scripts with no site packages, and not through a virtual environment that could be changed."""
    return [os.path.realpath(sys.executable), "-I", "-S", os.path.realpath(script)]
