"""Files that a model may have written. Each gets an origin of its own, in which no script runs."""

from pathlib import Path, PurePosixPath
from typing import Literal

from msgspec import Struct
from starlette.responses import Response

from hames.config.schema import Config
from hames.core.errors import UsageError
from hames.core.files import real_opener
from hames.core.secrets import Secrets
from hames.core.text import decode
from hames.guard.boundary import Boundary
from hames.guard.secret_files import SecretFiles

MAX_BYTES = 100 * 2**20
IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp", ".svg": "svg+xml"}
PAGES = (".html", ".htm")
POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline' {near}; img-src data: {near}; font-src data:; "
POLICY += "form-action 'none'; base-uri 'none'; frame-ancestors 'self'"


class Shown(Struct, frozen=True):
    name: str
    url: str
    text: str | None = None  # to be shown in place

    @property
    def kind(self) -> Literal["image", "page", "text"]:
        return kind_of(self.name)


def kind_of(name: str) -> Literal["image", "page", "text"]:
    suffix = PurePosixPath(name).suffix.lower()
    return "image" if suffix in IMAGES else "page" if suffix in PAGES else "text"


def untrusted(name: str, data: bytes, near: str = "") -> Response:
    """`near` is the address of a folder, from which a page may take its styles and images."""
    suffix, headers = PurePosixPath(name).suffix.lower(), {"content-security-policy": POLICY.format(near=near)}
    if suffix in IMAGES:
        return Response(data, media_type=f"image/{IMAGES[suffix]}", headers=headers)
    if b"\0" in data:
        return Response(data, media_type="application/octet-stream", headers=headers)
    text = "html" if suffix in PAGES else "css" if suffix == ".css" else "plain"
    return Response(data, media_type=f"text/{text}", headers=headers)


def read_file(path: Path) -> bytes:
    """Through no link."""
    try:
        with open(path, "rb", opener=real_opener) as file:
            data = file.read(MAX_BYTES + 1) or b""
    except (OSError, ValueError):
        raise UsageError("no_file", f"{path.name} is no longer there, or is not a plain file.") from None
    if len(data) > MAX_BYTES:
        raise UsageError("too_large", f"{path.name} is over the {MAX_BYTES >> 20} MiB that the console shows.")
    return data


class ProjectFiles:
    """What a run could read inside the project, and nothing outside it."""

    def __init__(self, root: Path, config: Config) -> None:
        self._root = root
        self._boundary = Boundary(root, SecretFiles(root, config.sandbox.secrets), Secrets(), read_only=True)
        self._boundary.add([root], "read")

    def path(self, name: str) -> Path:
        path = (self._root / name.replace("\0", "")).resolve()
        if denial := self._boundary.denial(path, write=False):
            raise UsageError("no_file", f"{name} {denial.reason}.")
        return path

    def read(self, name: str) -> bytes:
        return read_file(self.path(name))

    def text(self, name: str) -> str:
        return decode(self.read(name))
