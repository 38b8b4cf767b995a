"""Where a guest is installed, and whether it is new enough."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from hames.core.files import private_folder, write_atomically
from hames.core.outcome import Ending
from hames.core.programs import host_program
from hames.core.text import decode
from hames.guard.layout import install_of, modest
from hames.guests.recipe import Recipe

VERSIONS = "guest-versions"
SCRIPT_BYTES = 4096
DEEPEST_LAUNCHER = 3
SHELLS = ("sh", "bash", "dash", "zsh")


def find_program(name: str, recipe: Recipe, project: Path) -> str:
    if program := host_program(os.path.expanduser(recipe.program), project):
        return os.path.abspath(program)
    fix = f"Install it: {recipe.install}" if recipe.install else f"Install it, or set program in guests/{name}.toml."
    raise Ending(
        "guest_missing", f"{name} is not installed: there is no '{recipe.program}' on PATH outside the project. {fix}"
    )


def install_paths(program: str, recipe: Recipe, project: Path) -> list[str]:
    """What a sandbox must show for it to run: its package, its interpreter and what its launcher starts."""
    named = map(os.path.expanduser, recipe.seat.reads if recipe.seat else ())
    return list(modest([*_parts(program, project, DEEPEST_LAUNCHER), *named], project))


def require_version(name: str, recipe: Recipe, said: str) -> None:
    """One that can't be told is given the benefit of the doubt."""
    found = version_in(said)
    if found and recipe.least_version and numbers(found) < numbers(recipe.least_version):
        fix = f"Upgrade it: {recipe.install}" if recipe.install else "Upgrade it."
        raise Ending("guest_too_old", f"{name} is version {found}, and hames needs {recipe.least_version}. {fix}")


def known_version(name: str, recipe: Recipe, program: str, state: Path) -> str | None:
    """None unless this very file has passed. Empty if it did not say."""
    note = state / VERSIONS / name
    stamp, _, version = os.fsdecode(note.read_bytes() if note.exists() else b"").rpartition("\n")
    return version if stamp == _stamp(recipe, program) else None


def note_version(name: str, recipe: Recipe, program: str, state: Path, said: str) -> None:
    text = f"{_stamp(recipe, program)}\n{version_in(said) or ''}"
    write_atomically(private_folder(state / VERSIONS) / name, os.fsencode(text))


def _stamp(recipe: Recipe, program: str) -> str:
    info = os.stat(program)
    return f"{program} {info.st_ino} {info.st_size} {info.st_ctime_ns} {recipe.least_version}"


def version_in(said: str) -> str | None:
    return found[0] if (found := re.search(r"\d+(\.\d+)+", said)) else None


def _parts(program: str, project: Path, depth: int) -> Iterator[str]:
    real = Path(os.path.realpath(program))
    yield program
    for path in (Path(program), real):
        yield from [str(folder) for folder in path.parents if folder.name == "node_modules"][-1:]
        if (settings := path.parent.parent / "pyvenv.cfg").is_file():
            yield str(settings.parent)
            yield from map(install_of, re.findall(r"(?m)^home *= *(.+)$", settings.read_text(errors="replace")))
    if (around := install_of(str(real.parent))) != str(real.parent):
        yield around
    for inner in _started_by(real, project) if depth else ():
        yield from _parts(inner, project, depth - 1)


def _started_by(program: Path, project: Path) -> Iterator[str]:
    try:
        with program.open("rb") as file:
            text = decode(file.read(SCRIPT_BYTES))
    except OSError:
        return
    if not text.startswith("#!"):
        return
    words = [word for word in text[2:].partition("\n")[0].split() if not word.startswith("-")]
    if any(os.path.basename(word) in SHELLS for word in words):
        words += re.findall(r"(?<![\w}])/[^\s'\";|&]+", text)
    yield from filter(None, (host_program(word, project) for word in words))


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
