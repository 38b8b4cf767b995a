"""A recipe: how to drive one guest. docs/recipes.md describes each key."""

import json
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field

from hames.config.load import Document, bad_config, check_table, parse_toml, read_config
from hames.config.paths import config_file
from hames.config.schema import BuiltInWire, Positive, Seconds, Text
from hames.core.errors import refuse_newer
from hames.core.text import suggestion
from hames.ledger.importers import AGENTS

RECIPE_VERSION = 1
BUILT_IN = Path(__file__).with_name("recipes")
OPTIONS = "{options}"
PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
ALWAYS = ("task", "task_file", "session", "folder")
ON_A_SEAT = ("model", "url", "origin", "token", "wire", "context", "max_output", "home")
# A shell's ${HOME} is not.
MEANT_AS_ONE = re.compile(rf"\{{([a-z_]+|(?<!\$\{{)(?i:{'|'.join(ALWAYS + ON_A_SEAT)}))\}}")


class Pick(Struct, frozen=True):
    """Finds a value in a guest's output: a field of the last JSON object that fits, or a pattern's last match."""

    where: dict[str, str | bool | int] = msgspec.field(default_factory=dict)
    field: str | None = None
    pattern: str | None = None


class OnSeat(Struct, frozen=True):
    wires: Annotated[dict[BuiltInWire, str], Meta(min_length=1)]  # best first, each with the guest's name for it
    options: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    unset: list[Text] = field(default_factory=list)
    reads: list[Text] = field(default_factory=list)
    least_context: Positive | None = None


class OnLogin(Struct, frozen=True):
    options: list[str] = field(default_factory=list)
    read_only_options: list[str] | None = None
    env: dict[str, str] = field(default_factory=dict)
    read_only_env: dict[str, str] = field(default_factory=dict)  # over `env`
    asks: bool = True  # whether it has a permission system at all
    importer: str | None = None
    keys: list[Text] = field(default_factory=list)  # variables that it prefers to a subscription


class Recipe(Struct, frozen=True, kw_only=True):
    version: Positive = RECIPE_VERSION
    program: Text
    install: str = ""
    version_arguments: list[str] = field(default_factory=lambda: ["--version"])
    least_version: str | None = None
    tested_version: str | None = None
    start: list[str]
    resume: list[str] | None = None
    stdin: bool = False
    answer: Pick = Pick()
    session: Pick = Pick()
    error: Pick = Pick()
    refused: Pick = Pick()
    home_models: list[Text] = field(default_factory=list)  # patterns for those that it was made for
    leaves: list[Text] = field(default_factory=list)
    idle_timeout: Seconds = 900
    seat: OnSeat | None = None
    login: OnLogin | None = None


def recipe_files() -> dict[str, list[Path]]:
    """By name: ours, then the user's. A project has none, since a recipe runs a program."""
    files: dict[str, list[Path]] = {}
    for folder in (BUILT_IN, config_file().with_name("guests")):
        for path in sorted(path for path in folder.glob("*") if path.suffix.lower() == ".toml"):
            files.setdefault(path.stem.lower(), []).append(path)
    return files


def read_recipe(paths: list[Path]) -> Recipe:
    """A later file changes only the keys that it has."""
    merged: Document = {}
    for path in paths:
        document = parse_toml(read_config(path), path)
        if isinstance(document.get("version"), int):
            refuse_newer(str(path), document["version"], RECIPE_VERSION)
        for key, value in document.items():
            is_table = key in ("seat", "login") and isinstance(value, dict)
            merged[key] = merged.get(key, {}) | value if is_table else value
    for key, kind in (("seat", OnSeat), ("login", OnLogin)):
        if key in merged:
            check_table(merged[key], kind, key, paths[-1])
    check_table(merged, Recipe, "", paths[-1])
    recipe = msgspec.convert(merged, Recipe)
    if problem := _problem(recipe):
        raise bad_config(paths[-1], problem)
    return recipe


def filled(template: str, values: Mapping[str, str], quoted: bool = False) -> str:
    """In one pass, so that a value's own braces stay text. `quoted` suits the inside of "…" in JSON, TOML and YAML."""

    def value(found: re.Match[str]) -> str:
        text = values.get(found[1], found[0])
        return json.dumps(text, ensure_ascii=False)[1:-1] if quoted else text

    return PLACEHOLDER.sub(value, template)


def _problem(recipe: Recipe) -> str | None:
    seat, login = recipe.seat, recipe.login
    if not seat and not login:
        return "a recipe needs a [seat] table, a [login] table or both."
    for key, version in (("least_version", recipe.least_version), ("tested_version", recipe.tested_version)):
        if version is not None and not re.fullmatch(r"\d+(\.\d+)*", version):
            return f"'{key}' takes numbers and dots alone, such as \"1.4\"."
    if login and login.importer not in (None, *AGENTS):
        return f"there is no importer '{login.importer}'.{suggestion(login.importer or '', [*AGENTS])}"
    for words in (recipe.start, recipe.resume):
        if words is not None and not recipe.stdin and not re.search(r"\{task(_file)?\}", " ".join(words)):
            return "'start' and 'resume' need {task} or {task_file}, unless stdin = true."
    shared = [*recipe.start, *(recipe.resume or ())]
    on_login = []
    if login:
        on_login = [*shared, *login.options, *(login.read_only_options or ())]
        on_login += [*login.env.values(), *login.read_only_env.values()]
    on_seat = [*shared, *seat.options, *seat.env.values(), *seat.files.values()] if seat else []
    for texts, known in ((on_login, ALWAYS), (on_seat, ALWAYS + ON_A_SEAT)):
        for name in (name for text in texts if text != OPTIONS for name in MEANT_AS_ONE.findall(text)):
            if name not in known:
                hint = " It has a value only under [seat]." if name in ON_A_SEAT else f" There are: {', '.join(known)}."
                return f"{{{name}}} stands for nothing here.{hint}"
    for name in (*recipe.leaves, *(seat.files if seat else ())):
        if (path := PurePosixPath(name)).is_absolute() or ".." in path.parts or not path.parts:
            return f"'{name}' must be a path that stays inside its folder."
    picks = (recipe.answer, recipe.session, recipe.error, recipe.refused)
    for pattern in filter(None, (pick.pattern for pick in picks)):
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            return f"'{pattern}' is not a regular expression: {error}."
    return None
