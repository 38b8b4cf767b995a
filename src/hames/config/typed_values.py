"""From a value as a person types it to the one that its key takes. No error repeats it, since it may be a secret."""

import re
import tomllib
from decimal import Decimal
from typing import Any

from msgspec import inspect as types

from hames.config.keys import dotted
from hames.config.load import Key
from hames.core.errors import UsageError
from hames.core.text import clean

MAX_VALUE_CHARACTERS = 100_000
SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
TOKEN_COUNTS = ("context", "max_output")  # elsewhere, 5m could mean minutes
SCALES = {"k": 1_000, "m": 1_000_000}
_WHOLE = r"[-+]?(\d{1,18}|\d{1,3}([,_ ]\d{3}){1,5})"
_WORD = r"[\w.:/@*~-]+"


def read_value(typed: str, key: Key, kind: types.Type) -> Any:
    if len(typed) > MAX_VALUE_CHARACTERS:
        raise _expected(key, f"at most {MAX_VALUE_CHARACTERS:,} characters")
    if clean(typed) != typed:
        raise _expected(key, "UTF-8 text")
    text = typed.strip()
    if not text and key[-1] != "api_key_env":
        raise _expected(key, "a value", f"To remove it: hames config unset {dotted(key)}")
    return _read(text, key, kind)


def _read(text: str, key: Key, kind: types.Type) -> Any:
    literal = _as_toml(text)
    if isinstance(kind, types.UnionType):  # text, or else a list or a table
        is_plain = not text.startswith(("[", "{")) and not _words(text)[1:]
        return _read(text, key, next(one for one in kind.types if isinstance(one, types.StrType) == is_plain))
    if isinstance(kind, types.ListType):
        return literal if isinstance(literal, list) else [_read(one, key, kind.item_type) for one in _items(text, key)]
    if isinstance(kind, types.StructType | types.DictType):
        if not isinstance(literal, dict):
            raise _expected(key, f"a table, as in '{{ name = \"value\" }}'. Or set one key of it: {dotted(key)}.NAME")
        return literal
    if isinstance(kind, types.AnyType):
        return literal if literal is not None else {"true": True, "false": False}.get(text.lower(), text)
    text = literal if isinstance(literal, str) else re.sub(r"^[\u201c\u2018](.*)[\u201d\u2019]$", r"\1", text)
    if isinstance(kind, types.BoolType):
        if text.lower() not in SWITCHES:
            raise _expected(key, "true or false")
        return SWITCHES[text.lower()]
    if isinstance(kind, types.IntType):
        return _whole_number(text, key)
    if isinstance(kind, types.FloatType):
        return _number(text, key)
    return text.lower() if isinstance(kind, types.LiteralType) or key[-1] in ("effort", "profile") else text


def _as_toml(text: str) -> Any:
    try:
        document = tomllib.loads(f"value = {text}")
        tomllib.loads(f"value = [{text}]")  # so that no tail is lost as a comment or as another key
    except (ValueError, RecursionError):
        return None
    return document["value"]


def _items(text: str, key: Key) -> list[str]:
    """A shell turns ["a","b"] into [a,b]. Anything but plain words is one item, since a command can hold a comma."""
    if not text.startswith("["):
        return _words(text) or [text]
    if text.endswith("]") and (words := _words(text[1:-1])):
        return words
    raise _expected(key, """a list, as in '["one", "two"]'""")


def _words(text: str) -> list[str]:
    words = [word.strip() for word in text.removesuffix(",").split(",")]
    return words if all(re.fullmatch(_WORD, word) for word in words) else []


def _whole_number(text: str, key: Key) -> int:
    if re.fullmatch(_WHOLE, text):
        return int(re.sub("[, _]", "", text))
    if key[-1] not in TOKEN_COUNTS:
        raise _expected(key, "a whole number")
    if not (scaled := re.fullmatch(r"(\d{1,9}(?:\.\d{1,3})?) ?([km])", text.lower())):
        raise _expected(key, "a number of tokens, such as 128000 or 128k")
    return int(Decimal(scaled[1]) * SCALES[scaled[2]])


def _number(text: str, key: Key) -> float:
    """With no commas: 1,500 is one and a half to some."""
    digits = text.removeprefix("$")
    if not re.fullmatch(r"[-+]?(\d{1,18}(\.\d*)?|\.\d+)(e-?\d{1,2})?", digits):
        raise _expected(key, "a number with no unit or comma, such as 5 or 0.25")
    return int(digits) if digits.isdigit() else float(digits)


def _expected(key: Key, what: str, fix: str = "") -> UsageError:
    return UsageError("bad_value", f"'{dotted(key)}' takes {what}. {fix}".rstrip())
