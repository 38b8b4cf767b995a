import contextlib
from pathlib import Path

import msgspec
from msgspec import Struct
from starlette.responses import Response

from hames.bench.location import default_folder
from hames.bench.records import Study
from hames.bench.store import STUDY, Store
from hames.console.files import read_file, untrusted
from hames.console.site import Asked, Routes, Site
from hames.core.errors import HamesError, UsageError


class Advice(Struct):
    advice: str
    why: str


class Reported(Struct):
    """The part of a report that the list shows. All of it would need the bench's extra."""

    sessions: int
    recommendation: Advice


def listing(site: Site, asked: Asked) -> Response:
    return site.render("studies", rows=[(folder.name, *_read(folder)) for folder in _folders()])


def page(site: Site, asked: Asked) -> Response:
    if not (folder := next((one for one in _folders() if one.name == asked["study"]), None)):
        raise UsageError("no_results", "There is no such study.")
    return untrusted("report.html", read_file(folder.resolve() / "report.html"))


def _folders() -> list[Path]:
    return [path.parent for path in sorted(default_folder("").glob(f"*/{STUDY}"))]


def _read(folder: Path) -> tuple[Study | str, Reported | None]:
    try:
        study = Store(folder).study()
    except HamesError as error:
        return error.message, None
    with contextlib.suppress(OSError, msgspec.DecodeError):
        return study, msgspec.json.decode((folder / "report.json").read_bytes(), type=Reported)
    return study, None


ROUTES: Routes = [("/bench", listing), ("/bench/{study}", page)]
