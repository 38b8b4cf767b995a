"""Reads and checks one config file."""

import re
import stat
import tomllib
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec

from hames.config.hosts import host_problem
from hames.config.schema import CONFIG_VERSION, Config, SeatConfig
from hames.core.errors import UsageError, refuse_newer
from hames.core.seat import Price, Wire
from hames.core.text import suggestion

MAX_CONFIG_BYTES = 1_000_000

Document = dict[str, Any]
Table = type[msgspec.Struct]


def read_config(path: Path) -> str:
    """Empty if there is no such file."""
    try:
        info = path.stat()
        if not stat.S_ISREG(info.st_mode):
            raise bad_config(path, "can't be read: it is not a regular file.")
        if info.st_size > MAX_CONFIG_BYTES:
            raise bad_config(path, f"the file is over the limit of {MAX_CONFIG_BYTES:,} bytes.")
        return path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        if path.is_symlink():  # or the run would go to whichever provider has a key
            raise bad_config(path, "it links to a file that is missing. Mend the link, or remove it.") from None
        return ""
    except OSError as error:
        raise bad_config(path, f"can't be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise bad_config(path, "the file is not UTF-8. Save it as UTF-8.") from None


def parse_config(text: str, path: Path) -> Document:
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise bad_config(path, f'not valid TOML: {error}. Text goes in straight quotes: key = "value".') from None
    if isinstance(document.get("version"), int):
        refuse_newer(str(path), document["version"], CONFIG_VERSION)
    if isinstance(document.get("seat"), dict):
        raise bad_config(path, "'seat' names the default seat. A seat's table is written [seats.NAME].")
    # Innermost tables first, so that an error can name its seat.
    seats = document.get("seats")
    for name, seat in seats.items() if isinstance(seats, dict) else ():
        if isinstance(seat, dict) and "price" in seat:
            _check(seat["price"], Price, f"seats.{name}.price", path)
        _check(seat, SeatConfig, f"seats.{name}", path)
    _check(document, Config, "", path)
    if not all(command.strip() for command in document.get("checks", ())):
        raise bad_config(path, "'checks' holds an empty command, which could never fail. Remove it.")
    for host in document.get("sandbox", {}).get("hosts", ()):
        if problem := host_problem(host):
            raise bad_config(path, f"bad value for 'sandbox.hosts': {problem}")
    return document


def bad_config(path: Path, problem: str) -> UsageError:
    return UsageError("bad_config", f"{path}: {problem}")


def subtables(kind: Table) -> dict[str, Table]:
    return {name: inner for name, inner in kind.__annotations__.items() if hasattr(inner, "__struct_fields__")}


def _check(table: object, kind: Table, where: str, path: Path) -> None:
    for key, value in table.items() if isinstance(table, dict) else ():
        if key not in kind.__struct_fields__:
            raise bad_config(path, f"unknown key '{_join(where, key)}'.{_hint(key, value, kind)}")
        if isinstance(value, dict) and key in subtables(kind):
            _check(value, subtables(kind)[key], _join(where, key), path)
    try:
        msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem, _, location = str(error).partition(" - at `$")
        name = location.strip("`.")
        annotation = Wire if name == "wire" else kind.__annotations__.get(name)
        if get_origin(annotation) is Literal:
            problem = f"Expected one of {', '.join(get_args(annotation))}"
        elif "matching regex" in problem:
            problem = "It is empty"
        problem = re.sub(r" \| null|^Object ", "", problem).replace("`object`", "a table").replace("`", "'")
        raise bad_config(path, f"bad value for '{_join(where, name)}': {problem[0].lower()}{problem[1:]}.") from None


def _hint(key: str, value: object, kind: Table) -> str:
    """A real key in the wrong table is a commoner slip than its nearest spelling suggests."""
    if kind not in (Config, Price) and key in Config.__struct_fields__:
        return f" Move '{key}' above the first [table] in the file."
    if kind is SeatConfig and isinstance(value, dict) and "model" in value:
        return ' A seat name with a dot goes in quotes: [seats."glm-5.3"].'
    for name, table in (subtables(Config) | {"seats.NAME": SeatConfig}).items():
        if key in table.__struct_fields__ and kind is not Price:
            return f" Move '{key}' under a [{name}] table."
    return suggestion(key, list(kind.__struct_fields__))


def _join(where: str, key: str) -> str:
    return ".".join(part for part in (where, key) if part)
