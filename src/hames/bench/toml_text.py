"""Writes the TOML that the bench makes: a session's config, the routing block and mined scenarios."""

from typing import Any

import tomlkit

from hames.config.load import Document


def as_toml(document: Document) -> str:
    """A key whose value is None is left out, since TOML has no such value."""
    return tomlkit.dumps(_writable(document))


def _writable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _writable(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [_writable(inner) for inner in value]
    if isinstance(value, str) and "\n" in value and "\r" not in value:  # a reader would take \r\n for a line break
        return tomlkit.string(value, multiline=True)
    return value
