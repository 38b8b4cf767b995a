"""Files from the Hugging Face hub. Its client discards a partial file when it is interrupted, so we keep our own."""

import contextlib
import hashlib
import logging
import re
from collections.abc import Iterator
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import constants
from huggingface_hub.errors import HfHubHTTPError
from msgspec import Struct
from tqdm import tqdm

from hames.core.errors import HamesError
from hames.core.text import one_line

IDLE_SECONDS = 120
TRIES_WITHOUT_PROGRESS = 3
QUIET_BELOW_BYTES = 20_000_000

logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
# Left on, the client fetches a list of coding agents and tells the hub which one it finds itself under.
constants.HF_HUB_DISABLE_TELEMETRY = True


class HubFile(Struct, frozen=True):
    repository: str
    name: str
    revision: str
    size: int
    etag: str  # the SHA-256 of a large file


def look_up(repository: str, name: str) -> HubFile | None:
    """None when the hub answers but won't serve this file."""
    with _hub_errors(f"{repository}/{name}"):
        try:
            found = hub.get_hf_file_metadata(hub.hf_hub_url(repository, name), timeout=30)
        except HfHubHTTPError as error:
            if error.response.status_code in (401, 403, 404):
                return None
            raise
        if not found.size:
            raise ValueError("it gave no size")
    return HubFile(repository, name, found.commit_hash or "main", found.size, re.sub(r"\W", "", found.etag or ""))


def file_names(repository: str) -> list[str]:
    with _hub_errors(repository):
        return hub.HfApi().list_repo_files(repository)


def bytes_missing(file: HubFile, target: Path) -> int:
    if target.exists():
        return 0
    partial = _partial(file, target)
    return file.size - (partial.stat().st_size if partial.exists() else 0)


def download(file: HubFile, target: Path) -> None:
    if target.exists():
        return
    partial = _partial(file, target)
    for stale in set(target.parent.glob(f"{target.name}.*.partial")) - {partial}:  # of a file since replaced
        stale.unlink()
    partial.touch()
    _fetch_with_retries(file, partial)
    if not _is_intact(file, partial):
        partial.unlink()
        raise HamesError("download_failed", f"{file.name} arrived damaged and was discarded. Run the command again.")
    partial.replace(target)


def _partial(file: HubFile, target: Path) -> Path:
    return target.with_name(f"{target.name}.{file.etag[:12]}.partial")


def _fetch_with_retries(file: HubFile, partial: Path) -> None:
    fruitless, furthest = 0, partial.stat().st_size
    while partial.stat().st_size < file.size:
        try:
            with _hub_errors(file.name):
                _fetch_rest(file, partial)
        except HamesError:
            have = partial.stat().st_size
            fruitless = 0 if have > furthest else fruitless + 1
            furthest = max(furthest, have)
            if fruitless == TRIES_WITHOUT_PROGRESS:
                raise


def _is_intact(file: HubFile, partial: Path) -> bool:
    if partial.stat().st_size != file.size:
        return False
    with partial.open("rb") as stored:
        return len(file.etag) != 64 or hashlib.file_digest(stored, "sha256").hexdigest() == file.etag


def _fetch_rest(file: HubFile, partial: Path) -> None:
    have = partial.stat().st_size
    url = hub.hf_hub_url(file.repository, file.name, revision=file.revision)
    headers = hub.utils.build_hf_headers() | {"Accept-Encoding": "identity"}  # type: ignore[attr-defined]
    if have:
        headers["Range"] = f"bytes={have}-"
    with hub.get_session().stream("GET", url, headers=headers, timeout=IDLE_SECONDS, follow_redirects=True) as response:
        response.raise_for_status()
        start = have if response.status_code == 206 else 0
        quiet = file.size < QUIET_BELOW_BYTES
        progress = tqdm(
            desc=file.name, total=file.size, initial=start, unit="B", unit_scale=True, mininterval=2, disable=quiet
        )
        with progress, partial.open("ab" if start else "wb") as stored:
            for chunk in response.iter_bytes():
                progress.update(stored.write(chunk))
    if partial.stat().st_size < file.size:
        raise ConnectionError("the connection closed early")


@contextlib.contextmanager
def _hub_errors(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub client's errors share no base class
        cause = one_line(str(error), 160).rstrip(".") or type(error).__name__
        message = f"Can't get {what} from {constants.ENDPOINT}: {cause}. Run the command again to resume."
        raise HamesError("download_failed", message) from None
