"""What every page shares: addresses, templates, and the way from a request to a function and back."""

import secrets
import sqlite3
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

import jinja2
from markupsafe import Markup
from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from hames.config.paths import state_folder
from hames.console import wording
from hames.console.projects import Projects
from hames.console.prose import prose
from hames.console.runs import Runs
from hames.console.undoing import marks_of
from hames.core.errors import HamesError, UsageError, system_error
from hames.core.outcome import Ending
from hames.core.text import clean, decode, printable
from hames.notebook.tasks.moves import Refused

MAX_FORM_BYTES = 4 * 2**20


class Asked(Struct, frozen=True):
    """A request's path parameters, with its query or its form."""

    values: Mapping[str, str]

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, "")

    def number(self, name: str, default: int = 0) -> int:
        if not (text := self[name].strip()):
            return default
        if not (text.isascii() and text.isdigit() and len(text) < 10):
            raise UsageError("bad_usage", f"'{name}' must be a whole number.")
        return int(text)


Page = Callable[["Site", Asked], Response]
Action = Callable[["Site", Asked], str | None]  # where to go next, if not to the same page
Routes = list[tuple[str, Page] | tuple[str, Action, str]]


class Site:
    def __init__(self, folder: Path, port: int) -> None:
        self.folder, self.state = folder, state_folder()
        self.hosts = [f"{name}:{port}" for name in ("127.0.0.1", "localhost")]
        self.token = secrets.token_urlsafe(24)
        self.projects, self.runs = Projects(folder, self.state), Runs()
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=_as_text,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.globals |= {"url": self.url, "undo_marks": partial(marks_of, self.state)}
        self._templates.filters |= wording.FILTERS

    def url(self, *parts: object, **query: object) -> str:
        path = "/".join(quote(clean(str(part)), safe="") for part in parts)
        given = urlencode({name: clean(str(value)) for name, value in query.items() if value not in (None, "")})
        return f"/{self.token}/{path}?{given}".removesuffix("?")

    def render(self, template: str, status: int = 200, /, **values: Any) -> Response:
        return HTMLResponse(self._templates.get_template(f"{template}.html").render(values), status)

    def route(self, path: str, function: Callable[["Site", Asked], Any], method: str = "GET") -> Route:
        async def answer(request: Request) -> Response:
            try:
                given = request.query_params if method == "GET" else await _form(request)
                result = await run_in_threadpool(function, self, Asked({**given, **request.path_params}))
            except (HamesError, Ending, OSError, sqlite3.Error) as error:
                return self._failure(error, method)
            return result if isinstance(result, Response) else JSONResponse({"next": result})

        return Route(path, answer, methods=[method])

    def not_found(self, request: Request, error: Exception) -> Response:
        return self.render("error", 404, message="There is no page at this address.")

    def close(self) -> None:
        self.runs.close()

    def _failure(self, error: Exception, method: str) -> Response:
        """A refused action is an answer, and its form shows it with what was typed still there."""
        error = system_error(error) if isinstance(error, OSError) else error
        code = error.code if isinstance(error, HamesError) else "system_error"
        if method != "GET":
            evidence = error.evidence if isinstance(error, Refused) else ()
            output = printable("\n\n".join("\n".join(one.output) for one in evidence))
            return JSONResponse({"error": {"code": code, "html": prose(str(error)), "output": output}})
        status = 404 if code.startswith("no_") else 400 if isinstance(error, UsageError) else 500
        return self.render("error", status, message=str(error))


async def _form(request: Request) -> dict[str, str]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_FORM_BYTES:
            raise UsageError("too_large", f"A form can hold {MAX_FORM_BYTES >> 20} MiB. Name a file for more.")
    return {name: text.replace("\r\n", "\n") for name, text in parse_qsl(decode(bytes(body)))}


def _as_text(value: object) -> object:
    """Escaping leaves the characters that reorder a line, which could disguise a command."""
    if isinstance(value, Markup) or not isinstance(value, str) or value.isprintable():
        return value
    return printable(value)
