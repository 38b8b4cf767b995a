import contextlib
from pathlib import Path

import msgspec
from msgspec import Struct
from starlette.responses import Response

from hames.bench.location import default_folder, study_names
from hames.bench.records import Study
from hames.bench.report import FIGURES, PAGE
from hames.bench.store import Store
from hames.console.files import read_file, untrusted
from hames.console.site import Asked, Routes, Site
from hames.core.errors import HamesError, UsageError


class Advice(Struct):
    advice: str
    why: str


class Reported(Struct):
    """The part of a report that the list shows."""

    sessions: int
    recommendation: Advice


def listing(site: Site, asked: Asked) -> Response:
    return site.render("studies", rows=[(name, *_read(default_folder(name))) for name in study_names()])


def page(site: Site, asked: Asked) -> Response:
    if asked["study"] not in study_names():
        raise UsageError("no_results", "There is no such study.")
    return untrusted(PAGE, read_file(default_folder(asked["study"]).resolve() / PAGE))


def _read(folder: Path) -> tuple[Study | str, Reported | None]:
    try:
        study = Store(folder).study()
    except HamesError as error:
        return error.message, None
    with contextlib.suppress(OSError, msgspec.DecodeError):
        return study, msgspec.json.decode((folder / FIGURES).read_bytes(), type=Reported)
    return study, None


ROUTES: Routes = [("/bench", listing), ("/bench/{study}", page)]
