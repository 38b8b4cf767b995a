"""Whether each installed guest is of a version that its recipe is known to drive."""

import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from hames.config.paths import config_file
from hames.core.errors import HamesError
from hames.core.files import private_folder
from hames.core.outcome import Ending
from hames.core.role import AGENT
from hames.core.text import last_lines, suggestion
from hames.guests.install import find_program, install_paths, numbers, version_in
from hames.guests.recipe import PLACEHOLDER, Recipe, filled, read_recipe, recipe_files
from hames.runner.guests.launch import VERSION_SECONDS
from hames.upkeep.doctor.subject import Findings, NotRunError, Problem, Subject
from hames.upkeep.doctor.trial import Trial, trial


class Installed(Struct, frozen=True):
    name: str
    recipe: Recipe
    program: str

    @property
    def users_recipe(self) -> Path:
        return config_file().with_name("guests") / f"{self.name}.toml"


def check(subject: Subject) -> Findings:
    files, named, guests = recipe_files(), _named(subject), []
    agents = [AGENT, *files, *(name.lower() for name in subject.layers.plugins.guests)]
    for name in (name for name in named if name not in agents):
        yield Problem(f"There is no agent '{name}'.{suggestion(name, agents)}", f"Correct {named[name]}.")
    for name, paths in files.items():
        try:
            recipe = read_recipe(paths)
            guests.append(Installed(name, recipe, find_program(name, recipe, subject.project.root)))
        except HamesError as error:
            yield Problem(error.message, "Correct that recipe, or remove its file.")
        except Ending as missing:
            if name in named:
                yield Problem(missing.reason, f"Install it, or change {named[name]}.")
    versioned = [guest for guest in guests if guest.recipe.least_version or guest.recipe.tested_version]
    if versioned:
        yield from _versions(subject, versioned)
    yield from (f"{guest.name}: its recipe names no version." for guest in guests if guest not in versioned)
    if not guests:
        yield "None is installed."


def _named(subject: Subject) -> dict[str, str]:
    """Each agent that the config names, and where."""
    layers = subject.layers
    keys = [("agent",), *(("roles", role, "agent") for role in layers.config.roles)]
    return {
        name.strip().lower(): f"'{'.'.join(key)}' in {layers.sources[key][-1]}"
        for key in keys
        if (name := layers.values.get(key))
    }


def _versions(subject: Subject, guests: list[Installed]) -> Findings:
    """In a sandbox with no network, since many write to their home or look for an update whatever they are asked."""
    backend = subject.config.sandbox.backend
    with trial(subject, "auto" if backend == "none" else backend) as box:
        try:
            _prepare(box, guests, subject.project.root)
            box.run("true", VERSION_SECONDS)
        except (HamesError, Ending, FileNotFoundError):
            raise NotRunError("It needs a sandbox, to ask the guests for their versions.") from None
        for guest in guests:
            yield from _ask(box, guest)


def _prepare(box: Trial, guests: list[Installed], project: Path) -> None:
    sandbox = box.sandbox
    for path in (path for guest in guests for path in install_paths(guest.program, guest.recipe, project)):
        sandbox.show(Path(path))
    unset = ["XDG_*", *(pattern for guest in guests if guest.recipe.seat for pattern in guest.recipe.seat.unset)]
    sandbox.environment = {
        name: value for name, value in sandbox.environment.items() if not any(fnmatchcase(name, one) for one in unset)
    }


def _ask(box: Trial, guest: Installed) -> Findings:
    recipe, home = guest.recipe, {"home": str(private_folder(box.root / guest.name))}
    settings = {name: filled(value, home) for name, value in (recipe.seat.env if recipe.seat else {}).items()}
    variables = {name: value for name, value in settings.items() if not PLACEHOLDER.search(value)}
    command, seconds = shlex.join([guest.program, *recipe.version_arguments]), min(VERSION_SECONDS, recipe.idle_timeout)
    exit_code, said = box.run(command, seconds, variables | {"HOME": home["home"]})
    if exit_code:  # a version manager's shim finds its program through the real home, which it still can't write to
        exit_code, said = box.run(command, seconds, variables)
    install = f"Install it again: {recipe.install}" if recipe.install else "Install it again"
    if exit_code != 0:
        how = "hung" if exit_code is None else f"exited {exit_code}"
        problem = f"{guest.name} can't start: `{command}` {how}. {last_lines(said, 400)}"
        fix = f"{install}. If that is some other program, set 'program' in {guest.users_recipe}."
        if node := re.search(r"(?m)^Node\.js (v[\d.]+)", said):  # how Node signs a crash
            fix = f"It may need a newer Node than {node[1]}. {fix}"
        yield Problem(problem, fix)
    elif version := version_in(said):
        yield from _version_problems(guest, version)
        tested = "" if recipe.tested_version in (None, version) else f" (tested with {recipe.tested_version})"
        yield f"{guest.name} {version}{tested}."
    else:
        problem = f"The version of {guest.name} is unknown: `{command}` prints none."
        yield Problem(problem, f"Set 'version_arguments' or 'program' in {guest.users_recipe}.")


def _version_problems(guest: Installed, version: str) -> Iterator[Problem]:
    """Guests are released weekly, so only a new first number counts as too new."""
    recipe, its = guest.recipe, f"{guest.name} ({guest.program}) is version {version}"
    if recipe.least_version and numbers(version) < numbers(recipe.least_version):
        fix = f"Upgrade it: {recipe.install}" if recipe.install else "Upgrade it."
        yield Problem(f"{its}, and hames needs {recipe.least_version}.", fix)
    elif recipe.tested_version and numbers(version)[0] > numbers(recipe.tested_version)[0]:
        fix = f'Upgrade hames. Or try a run and, if it works, put tested_version = "{version}" in {guest.users_recipe}.'
        yield Problem(f"{its}, and its recipe was tested with {recipe.tested_version}.", fix)
