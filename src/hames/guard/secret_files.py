"""The one deny list, for the file tools and the sandbox alike."""

import fnmatch
import os
import re
from collections.abc import Sequence
from pathlib import Path

from hames.core.files import real_opener
from hames.core.secrets import Secrets
from hames.core.text import decode

NAMES = frozenset(
    ".env .envrc .ssh .aws .azure .gnupg .kube .netrc .pgpass .pypirc .git-credentials "  # noqa: SIM905
    "id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk".split()
)
NAME_PATTERNS = (".env.*",)
IN_HOME = (
    ".config/gcloud .config/gh .config/git/credentials .docker/config.json .npmrc .cargo/credentials "  # noqa: SIM905
    ".cargo/credentials.toml .cache/huggingface/token .local/share/keyrings .local/share/uv/credentials "
    "Library/Keychains .claude .claude.json .codex".split()
)
TEMPLATE = r"(?i)\.env\..*(example|sample|template|dist|defaults|schema)$"
SETTING = r"""(?m)^\s*(?:export\s+)?([\w.-]+)\s*[=:]\s*(?:"([^"\n]*)"|'([^'\n]*)'|(\S+))"""
MAX_READ_BYTES = 100_000


class SecretFiles:
    """An added pattern with a slash is a path from the project's top. Any other is a name, at any depth."""

    def __init__(self, root: Path, added: Sequence[str]) -> None:
        patterns = [
            os.path.expanduser(pattern).removeprefix("**/").removesuffix("/**").rstrip("/") for pattern in added
        ]
        self.places = list(map(Path.home().joinpath, IN_HOME))
        paths = [os.path.realpath(root / pattern) for pattern in patterns if "/" in pattern]
        self.places += [Path(path) for path in paths if os.path.lexists(path)]
        self._name = _either([*NAME_PATTERNS, *(pattern for pattern in patterns if "/" not in pattern)])
        self._path = _either([*paths, *(path.replace("/**/", "/") for path in paths)]) if paths else None
        self._places = {os.path.realpath(place) for place in self.places if os.path.lexists(place)}

    def names(self, path: str, name: str) -> bool:
        """Whether this very entry is on the list."""
        if name.casefold() in NAMES or self._name.match(name):
            return not re.match(TEMPLATE, name) and not os.path.exists(f"{path}/pyvenv.cfg")
        return path in self._places or bool(self._path and self._path.match(path))

    def add_target(self, path: Path) -> None:
        """The file that a listed link leads to is as secret as the link."""
        self._places.add(str(path))


def learn_values(path: Path, secrets: Secrets) -> None:
    """So that a copy of the file, as in git's history, shows none of them."""
    try:
        with open(path, "rb", opener=real_opener) as file:
            text = decode(file.read(MAX_READ_BYTES) or b"")
    except OSError:
        return
    for name, *values in re.findall(SETTING, text):
        secrets.add_setting(name, "".join(values))
    if "PRIVATE KEY-----" in text:
        for line in re.findall(r"^[\w+/=]{40,}", text, re.M):
            secrets.add(line)


def _either(patterns: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)), re.I)  # macOS ignores letter case
