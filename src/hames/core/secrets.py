"""Known secret values, and text without them. This is the second line: the first is that nothing can read them."""

import os
import re
import threading

MARKER = "[secret removed]"
SHORTEST = 8
_WORDS = {"APIKEY", "KEY", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "AUTH"}
_WORD_ENDINGS = ("PASSWORD", "SECRET", "TOKEN")
_NAME_ENDINGS = ("_PWD", "_PASS", "_PAT", "_SK")
TOKEN = re.compile(r"([sr]k[-_]|gh[opsu]_|github_pat_|glpat-|xox[abp]-|hf_|npm_|pypi-|AKIA)[\w-]{16,}")
_SWITCH = r"(?i)true|false|yes|no|on|off|\d{0,3}"
URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_ORDINARY = r"[a-z]{1,15}|[\d.]+|[/~]\S*"  # removing "postgres" everywhere would garble the code


def looks_secret(name: str, value: str) -> bool:
    by_name = (
        _names_a_secret(name.upper()) and not re.fullmatch(_SWITCH, value) and not name.startswith("GIT_CONFIG_KEY_")
    )
    return bool(by_name or (TOKEN.fullmatch(value) and re.search(r"\d", value)))


def _names_a_secret(name: str) -> bool:
    return name.endswith(_NAME_ENDINGS) or any(
        word in _WORDS or word.endswith(_WORD_ENDINGS) for word in name.split("_")
    )


def harmless_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not looks_secret(name, value)}


class Secrets:
    def __init__(self) -> None:
        self._values: list[str] = []
        self._adding = threading.Lock()

    def add(self, value: str) -> None:
        value = value.strip()
        if len(value) >= SHORTEST and not re.fullmatch(_ORDINARY, value):
            with self._adding:
                self._values = sorted({*self._values, value}, key=len, reverse=True)

    def add_setting(self, name: str, value: str) -> None:
        if looks_secret(name, value):
            self.add(value)
        for password in URL_PASSWORD.findall(value):
            self.add(password)

    def redact(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MARKER)
        return text

    def redact_bytes(self, data: bytes) -> bytes:
        for value in self._values:
            data = data.replace(value.encode("utf-8", "surrogateescape"), MARKER.encode())
        return data
