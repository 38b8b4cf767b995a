"""One server's config, with its variables filled in and its secrets made known."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from msgspec import Struct

from hames.config.schema import McpServer
from hames.core.secrets import Secrets
from hames.core.text import one_line, printable
from hames.extensions.mcp.remote import ServerError, UnusableError

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}", re.ASCII)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
CREDENTIAL_HEADERS = ("authorization", "proxy-authorization", "cookie")


def transport_of(config: McpServer) -> str:
    if config.url is None:
        return "stdio"
    if config.type in ("http", "sse"):
        return config.type
    return "sse" if config.url.partition("?")[0].rstrip("/").endswith("/sse") else "http"


def server_error(name: str, problem: str) -> ServerError:
    return ServerError(name, one_line(printable(f"The MCP server '{name}' {problem}"), 1000))


class Settings(Struct, frozen=True):
    name: str
    config: McpServer
    folder: Path
    state: Path
    environment: Mapping[str, str]
    secrets: Secrets

    def error(self, problem: str) -> ServerError:
        return server_error(self.name, self.secrets.redact(problem))

    def quote(self, text: str) -> str:
        """Another program's words. Secrets go before the cut, which could leave half of one, and after the cleaning."""
        return one_line(self.secrets.redact(printable(self.secrets.redact(text))), 300)

    def command(self) -> list[str]:
        words = [self._filled(word) for word in (self.config.command or "", *self.config.args)]
        for before, word in zip(["", *words], words, strict=False):
            flag, _, value = word.partition("=") if word.startswith("-") else (before, "", word)
            self._note(flag if flag.startswith("-") else "", value)
        return words

    def program(self) -> str:
        name = self.command()[0]
        program = os.path.expanduser(name)
        path = os.pathsep.join(str(self.folder / entry) for entry in os.get_exec_path(self.variables()))
        if not (found := shutil.which(self.folder / program if "/" in program else program, path=path)):
            fix = "Put its arguments in 'args'." if " " in name else "Install it, or fix its command."
            raise UnusableError(f"can't start: there is no program '{name}'. {fix}")
        return str(found)

    def variables(self) -> dict[str, str]:
        own = {name: self._filled(value) for name, value in self.config.env.items()}
        for name, value in own.items():
            self._note(name, value)
        return {**self.environment, **own}

    def url(self) -> str:
        url = self._filled(self.config.url or "").strip()
        self._note("", url)
        try:
            parts = urlsplit(url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
        except ValueError:
            is_valid = False
        if not is_valid:
            raise UnusableError("has a url that is not valid. Write it as https://HOST/PATH.")
        for name, value in parse_qsl(parts.query):
            self._note(name, value)
        return url

    def headers(self) -> dict[str, str]:
        headers = {name: self._filled(value).strip() for name, value in self.config.headers.items()}
        for name, value in headers.items():
            self._note(name, value)
            if name.lower() in CREDENTIAL_HEADERS:
                self.secrets.add(value.partition(" ")[2] if name.lower() != "cookie" and " " in value else value)
            if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
                raise UnusableError(f"has a header, '{name}', that can't be sent. Keep it to one line of ASCII.")
        return headers

    def client_secret(self) -> str | None:
        if not (name := self.config.oauth.client_secret_env):
            return None
        if not (secret := os.environ.get(name, "").strip()):
            raise _unset(name)
        self.secrets.add(secret)
        return secret

    def _filled(self, text: str) -> str:
        def value_of(match: re.Match[str]) -> str:
            name, default = match.groups()
            value: str | None = os.environ.get(name) if default is None else os.environ.get(name) or default
            if value is None:
                raise _unset(name)
            self._note(name, value)
            return value

        return _VARIABLE.sub(value_of, text)

    def _note(self, name: str, value: str) -> None:
        self.secrets.add_setting(name.replace("-", "_"), value)


def _unset(name: str) -> UnusableError:
    return UnusableError(f"needs the variable {name}, which is not set. Set it, and start hames again.")
