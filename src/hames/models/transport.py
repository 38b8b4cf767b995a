"""One streamed POST, with an idle timeout and the run's deadline."""

import contextlib
import socket
import ssl
import threading
from collections.abc import Iterator, Mapping
from http.client import HTTPException, HTTPResponse
from typing import NamedTuple
from urllib.parse import urlsplit

from hames.core.deadline import Deadline
from hames.core.text import decode
from hames.models.connections import Connections, broken
from hames.models.errors import ProviderError, http_error

READ_BYTES = 65536
DRAIN_SECONDS = 0.5
DRAIN_READS = 4
MAX_ERROR_BYTES = 64_000


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]  # by names in lower case
    chunks: Iterator[bytes]

    def error_body(self) -> bytes:
        body = b""
        while len(body) < MAX_ERROR_BYTES and (chunk := next(self.chunks, b"")):
            body += chunk
        return body


class Transport:
    def __init__(self, base_url: str, idle_timeout: float) -> None:
        self._base = urlsplit(base_url)
        self._idle_timeout = idle_timeout
        self._connections = Connections(base_url)

    @contextlib.contextmanager
    def post(self, path: str, headers: dict[str, str], body: bytes, deadline: Deadline) -> Iterator[Iterator[bytes]]:
        with self.open(path, headers, body, deadline) as answer:
            if answer.status == 200:
                yield answer.chunks
                return
            body = answer.error_body()
        raise http_error(answer.status, decode(body), answer.headers)

    @contextlib.contextmanager
    def open(self, path: str, headers: dict[str, str], body: bytes, deadline: Deadline) -> Iterator[Answer]:
        """Whatever its status."""
        target, headers = self._connections.addressed(self._target(path), headers)
        connection = self._connections.take(deadline)
        sock, can_be_kept = connection.sock, False
        try:
            with _cut_off_at(deadline, sock):
                with self._sorted_errors(deadline):
                    sock.settimeout(self._idle_timeout)
                    # A server that refuses a request may hang up before its end, and still say why.
                    with contextlib.suppress(ConnectionError, ssl.SSLEOFError):
                        connection.request("POST", target, body, headers)
                    response = connection.getresponse()
                with response:
                    named = {name.lower(): value for name, value in response.getheaders()}
                    yield Answer(response.status, named, self._chunks(response, deadline))
                    can_be_kept = _drain(response, sock)
        finally:
            if can_be_kept:
                self._connections.give_back(connection)
            else:
                connection.close()

    def close(self) -> None:
        self._connections.close()

    def _target(self, path: str) -> str:
        path, _, query = path.partition("?")
        query = "&".join(filter(None, [self._base.query, query]))
        return self._base.path.rstrip("/").removesuffix(path) + (f"{path}?{query}" if query else path)

    def _chunks(self, response: HTTPResponse, deadline: Deadline) -> Iterator[bytes]:
        if (packing := response.getheader("content-encoding", "identity")) != "identity":
            raise ProviderError("invalid", f"the answer is compressed with {packing}, which hames does not ask for")
        with self._sorted_errors(deadline):
            try:
                while chunk := response.read1(READ_BYTES):
                    yield chunk
                    deadline.enforce()
            except HTTPException:
                response.will_close = True  # what is left of it must not be taken for the next answer
                raise
            if response.length:
                raise HTTPException(f"{response.length:,} bytes of the answer did not come")
        deadline.enforce()

    @contextlib.contextmanager
    def _sorted_errors(self, deadline: Deadline) -> Iterator[None]:
        try:
            yield
        except (HTTPException, OSError) as error:
            deadline.enforce()
            if isinstance(error, TimeoutError):
                raise ProviderError("transient", f"the server sent nothing for {self._idle_timeout:g} s") from None
            raise broken(error) from None


@contextlib.contextmanager
def _cut_off_at(deadline: Deadline, sock: socket.socket) -> Iterator[None]:
    """The socket's timeout restarts with every byte, so it can't hold a deadline by itself."""

    def cut_off() -> None:
        with contextlib.suppress(OSError):  # the stream ended at the same moment
            socket.socket.shutdown(sock, socket.SHUT_RDWR)  # below TLS, which the waiting thread is using

    with contextlib.ExitStack() as stack:
        stack.enter_context(deadline.stop.calling(cut_off))
        if deadline.seconds is not None:
            timer = threading.Timer(deadline.cap(deadline.seconds), cut_off)
            timer.start()
            stack.callback(timer.cancel)
        yield


def _drain(response: HTTPResponse, sock: socket.socket) -> bool:
    """Reads past the last event, and tells whether the connection can be used again."""
    # llama.cpp offers keep-alive, and hangs up just after a stream.
    if response.will_close or response.getheader("server") == "llama.cpp":
        return False
    with contextlib.suppress(HTTPException, OSError):
        sock.settimeout(DRAIN_SECONDS)
        return any(not response.read1(READ_BYTES) for _ in range(DRAIN_READS))  # a server may never stop
    return False
