"""The gateway's HTTP side: loopback only, and nothing without the token."""

import contextlib
import hmac
import secrets
import socket
import socketserver
import threading
from collections.abc import Iterator, Mapping
from http.server import BaseHTTPRequestHandler
from typing import Any

from hames.core.errors import cannot_listen
from hames.guests.gateway.relay import Relay
from hames.guests.gateway.replies import error_body, model_list
from hames.models.client import WIRES

MAX_REQUEST_BYTES = 64 * 2**20
DRAIN_BYTES = 2**16
MAX_TRAILERS = 100
IDLE_SECONDS = 600


class TooLargeError(Exception):
    pass


class Gateway(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    request_queue_size = 256

    def __init__(self, relay: Relay, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), Handler)
        except OSError as error:
            raise cannot_listen("port_busy", port, error) from None
        self.relay = relay
        self.token = f"hames-{secrets.token_hex(20)}"
        self.port = int(self.server_address[1])
        self.origin = f"http://127.0.0.1:{self.port}"
        self._is_open = True

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        """By its end, every request has its row settled."""
        accepting = threading.Thread(target=self._accept, daemon=True)
        accepting.start()
        try:
            yield
        finally:
            self._is_open = False
            socket.create_connection(("127.0.0.1", self.port)).close()  # wakes it at once, where shutdown() polls
            accepting.join()
            self.server_close()
            self.relay.close()

    def _accept(self) -> None:
        while self._is_open:
            self.handle_request()


class Handler(BaseHTTPRequestHandler):
    """It is the relay's `Guest` too."""

    server: Gateway
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = IDLE_SECONDS
    wire: str | None = None  # whose shape an error takes

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # a guest may leave at any point
            super().handle()

    def do_POST(self) -> None:
        path, mark, query = self.path.partition("?")
        asked = next((name for name, wire in WIRES.items() if path.rstrip("/").endswith(wire.PATH)), None)
        self.wire = asked or ("messages" if "anthropic-version" in self.headers else None)
        if not self._has_token():
            return self._turn_away(401, "This gateway's token is missing or wrong.", "invalid_api_key")
        if self.command == "GET" and path.rstrip("/").endswith("/models"):
            return self.answer(200, {}, model_list(self.server.relay.seat))
        if self.command != "POST" or not asked:
            paths = ", ".join(f"/v1{wire.PATH}" for wire in WIRES.values())
            return self._turn_away(404, f"This gateway passes only {paths}.", "not_found")
        if self.headers.get("content-encoding", "identity") != "identity":
            return self._turn_away(415, "This gateway takes no compressed request.", "compressed")
        try:
            body = self._body()
        except TooLargeError:
            return self._turn_away(413, f"A request can hold {MAX_REQUEST_BYTES >> 20} MiB at most.", "too_large")
        except ValueError:
            return self._turn_away(400, "A request must state its true size, whole or in chunks.", "bad_request")
        headers = {name.lower(): value for name, value in self.headers.items() if self.server.token not in value}
        return self.server.relay.pass_on(self, asked, mark + query, headers, body)

    do_GET = do_HEAD = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_POST  # noqa: N815

    def has_left(self) -> bool:
        self.connection.settimeout(0)
        try:
            return not self.connection.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        finally:
            self.connection.settimeout(IDLE_SECONDS)

    def refuse(self, status: int, message: str, code: str) -> None:
        retry = {"x-should-retry": str(status >= 500).lower()}
        self.answer(status, retry, error_body(self.wire, status, message, code))

    def answer(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        head = self._head(status, {"content-type": "application/json", **headers, "content-length": str(len(body))})
        self.wfile.write(head if self.command == "HEAD" else head + body)

    def begin_stream(self, headers: Mapping[str, str]) -> None:
        self.wfile.write(self._head(200, {**headers, "transfer-encoding": "chunked"}))

    def stream(self, chunk: bytes) -> None:
        """An empty chunk ends it."""
        self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))

    def hang_up(self) -> None:
        self.close_connection = True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _turn_away(self, status: int, message: str, code: str) -> None:
        """Its body was not read, so the connection is of no more use."""
        self.close_connection = True
        self.answer(status, {"connection": "close"}, error_body(self.wire, status, message, code))
        self.connection.shutdown(socket.SHUT_WR)
        self.connection.settimeout(1)
        for _ in range(2 * MAX_REQUEST_BYTES // DRAIN_BYTES):  # closing on unread bytes would take the answer back
            if not self.rfile.read(DRAIN_BYTES):
                break

    def _has_token(self) -> bool:
        offered = (self.headers.get(name, "").rpartition(" ")[2] for name in ("authorization", "x-api-key", "api-key"))
        return any(hmac.compare_digest(one.encode(), self.server.token.encode()) for one in offered)

    def _body(self) -> bytes:
        if "chunked" not in self.headers.get("transfer-encoding", "").lower():
            return self._take(int(self.headers.get("content-length", "")), MAX_REQUEST_BYTES)
        body = bytearray()
        while size := int(self.rfile.readline(100).split(b";")[0], 16):
            body += self._take(size, MAX_REQUEST_BYTES - len(body))
            if self.rfile.readline(2).strip():
                raise ValueError("a chunk is longer than it says")
        for _ in range(MAX_TRAILERS):
            if not self.rfile.readline(DRAIN_BYTES).strip():
                return bytes(body)
        raise ValueError("the trailers don't end")

    def _take(self, size: int, room: int) -> bytes:
        if size > room:
            raise TooLargeError
        if size < 0 or len(data := self.rfile.read(size)) < size:
            raise ValueError(size)
        return data

    def _head(self, status: int, headers: Mapping[str, str]) -> bytes:
        lines = [f"HTTP/1.1 {status} {self.responses.get(status, ('Error',))[0]}"]
        return "\r\n".join([*lines, *(f"{name}: {value}" for name, value in headers.items()), "", ""]).encode("latin-1")
