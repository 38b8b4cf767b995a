"""One config file: read, checked, and taken apart into the values that a later layer can replace."""

import re
import stat
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from hames.config.hosts import host_problem
from hames.config.schema import (
    CONFIG_VERSION,
    HOOK_EVENTS,
    Config,
    Hook,
    HookGroup,
    LaneConfig,
    McpServer,
    RoleConfig,
    ScopedCheck,
    SeatConfig,
    Table,
    subtables,
)
from hames.core.errors import UsageError, refuse_newer
from hames.core.seat import Price
from hames.core.text import suggestion

MAX_CONFIG_BYTES = 1_000_000
BOM = "\ufeff"

Document = dict[str, Any]
Key = tuple[str, ...]
WHOLE_ENTRIES = ("seats", "prices", "mcp")
NAMED_TABLES: dict[str, Table] = {
    "seats": SeatConfig,
    "prices": Price,
    "roles": RoleConfig,
    "lanes": LaneConfig,
    "mcp": McpServer,
}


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


def as_loaded(text: str) -> str:
    """As `read_config` would give it, which is what trust is for."""
    return re.sub(r"\r\n?", "\n", text.removeprefix(BOM))


def parse_config(text: str, path: Path) -> Document:
    return checked(parse_toml(text, path), path)


def parse_toml(text: str, path: Path) -> Document:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        from hames.config.mistakes import syntax_problem

        raise bad_config(path, f"not valid TOML: {syntax_problem(error, text)}") from None


def checked(document: Document, path: Path) -> Document:
    if isinstance(document.get("version"), int):
        refuse_newer(str(path), document["version"], CONFIG_VERSION)
    if isinstance(document.get("seat"), dict):
        raise bad_config(path, "'seat' names the default seat. A seat's table is written [seats.NAME].")
    for where, table, kind in _inner_tables(document):  # innermost first, so that an error can name its place
        check_table(table, kind, where, path)
    check_table(document, Config, "", path)
    if problem := next(_problems(document), None):
        raise bad_config(path, problem)
    return document


def _inner_tables(document: Document) -> Iterator[tuple[str, object, Table]]:
    for key, kind in NAMED_TABLES.items():
        for name, table in _items(document.get(key)):
            if kind is SeatConfig and isinstance(table, dict) and "price" in table:
                yield f"seats.{name}.price", table["price"], Price
            yield f"{key}.{name}", table, kind
    for event, groups in _items(document.get("hooks")):
        for group in _tables(groups):
            yield from ((f"hooks.{event}.hooks", hook, Hook) for hook in _tables(group.get("hooks")))
            yield f"hooks.{event}", group, HookGroup
    yield from (("checks", check, ScopedCheck) for check in _tables(document.get("checks")))


def _items(table: object) -> Iterable[tuple[str, Any]]:
    return table.items() if isinstance(table, dict) else ()


def _tables(values: object) -> list[Document]:
    return [value for value in values if isinstance(value, dict)] if isinstance(values, list) else []


def _problems(document: Document) -> Iterator[str]:
    """What the types can't say."""
    if any(isinstance(check, str) and not check.strip() for check in document.get("checks", ())):
        yield "'checks' holds an empty command, which could never fail. Remove it."
    for problem in filter(None, map(host_problem, document.get("sandbox", {}).get("hosts", ()))):
        yield f"bad value for 'sandbox.hosts': {problem}"
    for name, seat in document.get("seats", {}).items():
        if ("watts" in seat) != ("tokens_per_second" in seat):
            yield f"the seat '{name}' needs both watts and tokens_per_second for an estimate of its energy."
    for name, server in document.get("mcp", {}).items():
        if ("command" in server) == ("url" in server):
            yield f"the MCP server '{name}' needs either a command or a url."
    for name, settings in document.get("plugins", {}).items():
        if not isinstance(settings.get("enabled", True), bool):
            yield f"bad value for 'plugins.{name}.enabled': expected true or false, with no quotes."
    for name in (name for name in document.get("lanes", {}) if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name)):
        yield f"a lane's name is lower-case letters, digits and hyphens, which '{name}' is not."
    for event, groups in document.get("hooks", {}).items():
        if event not in HOOK_EVENTS:
            yield f"there is no hook event '{event}'.{suggestion(event, list(HOOK_EVENTS))}"
        for matcher in (group.get("matcher", "") for group in groups):
            try:
                re.compile(matcher.strip().removeprefix("*"))
            except re.error as error:
                yield f"the matcher '{matcher}' of a {event} hook is not a regular expression: {error}."


def flatten(document: Document, kind: Table = Config, above: Key = ()) -> Iterator[tuple[Key, Any]]:
    """A seat or a server is one value, so that a later layer can't point its headers at another address."""
    for name, value in document.items():
        if name in subtables(kind):
            yield from flatten(value, subtables(kind)[name], (*above, name))
        elif kind is Config and name in (*WHOLE_ENTRIES, "hooks"):
            yield from (((name, inner), settings) for inner, settings in value.items())
        elif kind is Config and name in ("roles", "lanes", "plugins"):
            for inner, table in value.items():
                settings = table or ({"role": inner} if name == "lanes" else {})  # an empty table is a lane too
                yield from (((name, inner, key), setting) for key, setting in settings.items())
        else:
            yield (*above, name), value


def nest(values: dict[Key, Any]) -> Document:
    document: Document = {}
    for key, value in values.items():
        table = document
        for name in key[:-1]:
            table = table.setdefault(name, {})
        table[key[-1]] = value
    return document


def bad_config(path: Path, problem: str) -> UsageError:
    return UsageError("bad_config", f"{path}: {problem}")


def check_table(table: object, kind: Table, where: str, path: Path, top: Table | None = None) -> None:
    """`top` is the kind of the whole file, where that is no config."""
    for key, value in table.items() if isinstance(table, dict) else ():
        if key not in kind.__struct_fields__:
            from hames.config.mistakes import key_hint

            raise bad_config(path, f"unknown key '{_join(where, key)}'.{key_hint(key, value, kind, top)}")
        if isinstance(value, dict) and key in subtables(kind):
            check_table(value, subtables(kind)[key], _join(where, key), path)
    try:
        msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        from hames.config.mistakes import value_problem

        name, problem = value_problem(error, kind)
        subject = f"bad value for '{_join(where, name)}': " if where or name else ""
        raise bad_config(path, f"{subject}{problem}.") from None


def _join(where: str, key: str) -> str:
    return ".".join(part for part in (where, key) if part)
