import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar, get_args

import msgspec

from hames.config.schema import CONFIG_VERSION, BudgetConfig, Config, SeatConfig
from hames.core.errors import UsageError, refuse_newer
from hames.core.seat import Price, Wire
from hames.core.text import suggestion

MAX_CONFIG_BYTES = 1_000_000

Table = TypeVar("Table", bound=msgspec.Struct)


def load_config(path: Path) -> Config:
    document = _parse(path)
    if isinstance(document.get("version"), int):
        refuse_newer(str(path), document["version"], CONFIG_VERSION)
    if isinstance(document.get("seat"), dict):
        raise bad_config(path, "'seat' names the default seat. A seat's table is written [seats.NAME].")
    # Innermost tables first, so that an error can name its seat.
    seats = document.get("seats")
    for name, seat in seats.items() if isinstance(seats, dict) else ():
        if isinstance(seat, dict) and "price" in seat:
            _convert(seat["price"], Price, f"seats.{name}.price", path)
        _convert(seat, SeatConfig, f"seats.{name}", path)
    _convert(document.get("budget", {}), BudgetConfig, "budget", path)
    config = _convert(document, Config, "", path)
    if not all(command.strip() for command in config.checks):
        raise bad_config(path, "'checks' holds an empty command, which could never fail. Remove it.")
    return config


def bad_config(path: Path, problem: str) -> UsageError:
    return UsageError("bad_config", f"{path}: {problem}")


def _parse(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise bad_config(path, f"the file is over the limit of {MAX_CONFIG_BYTES:,} bytes.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        if path.is_symlink():  # or the run would go to whichever provider has a key
            raise bad_config(path, "it links to a file that is missing. Mend the link, or remove it.") from None
        return {}
    except OSError as error:
        raise bad_config(path, f"can't be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise bad_config(path, "the file is not UTF-8. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise bad_config(path, f'not valid TOML: {error}. Text goes in straight quotes: key = "value".') from None


def _convert(table: object, kind: type[Table], where: str, path: Path) -> Table:
    for key, value in table.items() if isinstance(table, dict) else ():
        if key not in kind.__struct_fields__:
            raise bad_config(path, f"unknown key '{_join(where, key)}'.{_hint(key, value, kind)}")
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem, _, location = str(error).partition(" - at `$")
        key = _join(where, location.strip("`."))
        if key.endswith(".wire"):
            problem = f"Expected one of {', '.join(get_args(Wire))}"
        problem = re.sub(r" \| null|^Object ", "", problem).replace("`object`", "a table").replace("`", "'")
        raise bad_config(path, f"bad value for '{key}': {problem[0].lower()}{problem[1:]}.") from None


def _hint(key: str, value: object, kind: type[msgspec.Struct]) -> str:
    """A real key in the wrong table is a commoner slip than its nearest spelling suggests."""
    if kind is not BudgetConfig and key in BudgetConfig.__struct_fields__:
        return f" Move '{key}' under a [budget] table."
    if kind in (SeatConfig, BudgetConfig) and key in Config.__struct_fields__:
        return f" Move '{key}' above the first [table] in the file."
    if kind is SeatConfig and isinstance(value, dict) and "model" in value:
        return ' A seat name with a dot goes in quotes: [seats."glm-5.3"].'
    if kind is Config and key in SeatConfig.__struct_fields__:
        return f" Move '{key}' under a [seats.NAME] table."
    return suggestion(key, list(kind.__struct_fields__))


def _join(where: str, key: str) -> str:
    return ".".join(part for part in (where, key) if part)
