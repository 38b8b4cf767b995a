"""From a key as a person types it, such as seats.glm-5.3.context, to its place and its type in the schema."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from msgspec.inspect import AnyType, DictType, NoneType, StrType, StructType, Type, UnionType, type_info

from hames.config.load import Document, Key
from hames.config.schema import Config
from hames.core.errors import UsageError
from hames.core.text import one_line, suggestion

MAX_KEY_CHARACTERS = 300
_PART = re.compile(r"""\s*(?:"([^"]+)"\s*|'([^']+)'\s*|([^."'\s][^.]*))(?:\.(?=.)|$)""")


def find_key(typed: str, known: Document, must_exist: bool = False) -> tuple[Key, Type]:
    """`known` holds the names in use. With `must_exist`, a seat or a server has to be among them."""
    parts, kind = parts_of(typed), _schema()
    key: Key = ()
    while parts:
        names = list(table) if isinstance(table := value_at(known, key), dict) else []
        if isinstance(kind, StructType):
            name, length = _as_field(parts[0]), 1
            if name not in _fields(kind):
                raise _unknown(typed, known)
            kind = _fields(kind)[name]
        elif isinstance(kind, DictType):
            kind = _without_none(kind.value_type)
            name, length = _name_in(parts, names, kind)
            if must_exist and name not in names:
                raise _unknown(typed, known)
        elif isinstance(kind, AnyType) and not (must_exist and parts[0] not in names):
            name, length = parts[0], 1
        else:
            raise _unknown(typed, known)
        key, parts = (*key, name), parts[length:]
    return key, kind


def find_written(parts: list[str], table: Any) -> Key | None:
    """A key that a file holds, whether or not the schema does."""
    if not parts:
        return ()
    for length in range(len(parts), 0, -1) if isinstance(table, dict) else ():
        name = ".".join(parts[:length])
        if name in table and (rest := find_written(parts[length:], table[name])) is not None:
            return (name, *rest)
    return None


def parts_of(typed: str) -> list[str]:
    if len(typed) > MAX_KEY_CHARACTERS:
        raise UsageError("bad_usage", f"A key has at most {MAX_KEY_CHARACTERS} characters.")
    found = list(_PART.finditer(typed))
    if not found or "".join(part[0] for part in found) != typed or not typed.isprintable():
        raise UsageError("unknown_key", f"'{one_line(typed, 80)}' is not a key. One looks like seats.careful.effort.")
    return [part[1] or part[2] or part[3].strip() for part in found]


def value_at(document: Any, key: Key) -> Any:
    """None if it isn't there, which TOML has no other use for."""
    for name in key:
        document = document.get(name) if isinstance(document, dict) else None
    return document


def leaves(value: Any, key: Key = ()) -> Iterator[tuple[Key, Any]]:
    if not isinstance(value, dict):
        yield key, value
        return
    for name, inner in value.items():
        yield from leaves(inner, (*key, name))


def dotted(key: Key) -> str:
    return ".".join(key)


def _name_in(parts: list[str], names: list[str], kind: Type) -> tuple[str, int]:
    """The name that `parts` begin with, and how many it takes. Dots in it need no quotes."""
    spellings = {name.lower(): name for name in names} | {name: name for name in names}
    for length in range(len(parts), 0, -1):
        typed = ".".join(parts[:length])
        goes_on = "".join(parts[length:])[:1].isdigit()  # as glm-5.3 does, where there is a glm-5
        if not goes_on and (name := spellings.get(typed) or spellings.get(typed.lower())):
            return name, length
    length = len(parts) if isinstance(kind, StrType) else 1
    if isinstance(kind, StructType):
        length = next((at for at in range(1, len(parts)) if _as_field(parts[at]) in _fields(kind)), 1)
    while length < len(parts) and parts[length][0].isdigit():
        length += 1
    return ".".join(parts[:length]), length


def _unknown(typed: str, known: Document) -> UsageError:
    keys = [dotted(key) for key in _every_key(_schema(), known, ())]
    in_another_table = [key for key in keys if key.endswith(f".{typed.strip().lower()}")]
    return UsageError("unknown_key", f"There is no key '{typed}'.{suggestion(typed, in_another_table or keys)}")


def _every_key(kind: Type, known: Document, above: Key) -> Iterator[Key]:
    inner = _fields(kind) if isinstance(kind, StructType) else {}
    if isinstance(kind, DictType) and isinstance(table := value_at(known, above), dict):
        inner = dict.fromkeys(table, _without_none(kind.value_type))
    for name, inner_kind in inner.items():
        yield (*above, name)
        yield from _every_key(inner_kind, known, (*above, name))


@cache
def _schema() -> Type:
    return type_info(Config)


def _fields(kind: StructType) -> dict[str, Type]:
    return {field.name: _without_none(field.type) for field in kind.fields}


def _without_none(kind: Type) -> Type:
    others = [one for one in kind.types if not isinstance(one, NoneType)] if isinstance(kind, UnionType) else [kind]
    return others[0] if len(others) == 1 else UnionType(tuple(others))


def _as_field(part: str) -> str:
    return part.lower().replace("-", "_")
