"""Listens on loopback until it is told to stop."""

import contextlib
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from hames.console.pages import actions, lanes, overview, sessions, spend, studies, tasks, workbench
from hames.console.safety import Guarded
from hames.console.site import Site
from hames.core.errors import cannot_listen

PAGES = (overview, spend, sessions, workbench, lanes, tasks, studies, actions)
SECONDS_TO_FINISH = 3


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise cannot_listen("port_in_use", port, error) from None
    # asyncio sets this only on sockets that it made. Without it, a body waits 40 ms for its headers' acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(folder: Path, port: int, announce: Callable[[str], None]) -> None:
    with listen(port) as listener, contextlib.closing(site := Site(folder, listener.getsockname()[1])):
        routes = [site.route(*route) for page in PAGES for route in page.ROUTES]
        static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
        app = Starlette(
            routes=[Mount(f"/{site.token}", routes=[*routes, static])], exception_handlers={404: site.not_found}
        )
        settings = uvicorn.Config(
            Guarded(app, site.hosts, site.token),
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=SECONDS_TO_FINISH,
        )
        announce(f"http://{site.hosts[0]}{site.url()}")
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(settings).run([listener])
