"""Reads JSON that hames stored, each piece of which has a version."""

from codecs import BOM_UTF8
from typing import TypeVar

import msgspec

from hames.core.errors import refuse_newer

T = TypeVar("T")


class Versioned(msgspec.Struct):
    version: int


def decode_stored(data: bytes, kind: type[T], what: object, supported: int) -> T:
    """Damage is a ValueError. The version is read first, so that a newer shape is never called damaged."""
    data = data.removeprefix(BOM_UTF8)
    try:
        refuse_newer(str(what), msgspec.json.decode(data, type=Versioned).version, supported)
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None
