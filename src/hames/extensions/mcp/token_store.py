"""One server's OAuth tokens and client registration, in a private file that processes share."""

import contextlib
import hashlib
import time
from pathlib import Path

import msgspec
from mcp.client.oauth import StoredTokens, StoreKey
from msgspec import Struct

from hames.core.files import locked, private_folder, write_atomically
from hames.core.secrets import Secrets
from hames.core.stored import Versioned, decode_stored

STORE_VERSION = 1


class Entry(Struct, frozen=True):
    value: str
    expires_at: float | None = None


class Stored(Versioned):
    entries: dict[str, Entry]


class TokenStore:
    """The SDK's `OAuthStore`. It is found by URL, since any project can give its own server a familiar name."""

    def __init__(self, state: Path, url: str, secrets: Secrets) -> None:
        self.path = (state / "mcp").resolve() / f"{hashlib.sha256(url.encode()).hexdigest()[:32]}.json"
        self._secrets = secrets
        self._read()  # the SDK would hide the reason why it can't be read

    async def get(self, key: StoreKey) -> str | None:
        entry = self._read().get(str(key))
        self._note_secrets(key, entry.value if entry else None)
        return entry.value if entry else None

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None) -> bool:
        self._note_secrets(key, value)
        with self._locked():
            entries = self._read()
            before = entries.pop(str(key), None)
            if (before.value if before else None) != expected:
                return False
            if value is not None:
                entries[str(key)] = Entry(value, None if ttl is None else time.time() + ttl)
            write_atomically(self.path, msgspec.json.encode(Stored(STORE_VERSION, entries)), mode=0o600)
        return True

    def remove(self) -> None:
        with self._locked():
            self.path.unlink(missing_ok=True)

    def _locked(self) -> contextlib.AbstractContextManager[int]:
        return locked(private_folder(self.path.parent) / "lock")

    def _read(self) -> dict[str, Entry]:
        try:
            entries = decode_stored(self.path.read_bytes(), Stored, self.path, STORE_VERSION).entries
        except (FileNotFoundError, ValueError):  # a new login replaces a damaged file
            return {}
        return {key: one for key, one in entries.items() if one.expires_at is None or time.time() < one.expires_at}

    def _note_secrets(self, key: StoreKey, value: str | None) -> None:
        with contextlib.suppress(ValueError):  # the SDK ignores such a value too
            if value and key.kind == "tokens" and (tokens := StoredTokens.model_validate_json(value).tokens):
                client_secret = tokens.client.client_secret if tokens.client else None
                for secret in (tokens.access_token, tokens.refresh_token, tokens.extra.get("id_token"), client_secret):
                    self._secrets.add(secret if isinstance(secret, str) else "")
