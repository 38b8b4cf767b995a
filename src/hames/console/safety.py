"""Who may ask, and what a browser may do with the answer."""

import hmac

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-store",
}
READS = ("GET", "HEAD")


class Guarded:
    """The token is in every path. A cookie would also go to any other server on this machine, such as a run's."""

    def __init__(self, app: ASGIApp, hosts: list[str], token: str) -> None:
        self._app, self._hosts, self._token = app, hosts, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope)
        await (PlainTextResponse(refusal, 403) if refusal else self._app)(scope, receive, with_headers)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        if (host := headers.get("host")) not in self._hosts:
            return f"The console answers only at {self._hosts[0]}.\n"
        if not hmac.compare_digest(scope["raw_path"][1:].partition(b"/")[0], self._token):
            return "Open the whole address that `hames console` printed. It is new each time.\n"
        # A sandboxed preview asks for its own styles from no origin.
        if headers.get("origin") not in [f"http://{host}", *((None, "null") if scope["method"] in READS else ())]:
            return "That request did not come from a page of the console.\n"
        return None
