"""The sandbox's only ways out: a proxy for granted hosts, and a relay for each granted local port."""

import contextlib
import re
import socket
import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from hames.config.hosts import REGISTRIES, THIS_MACHINE, covers, host_pattern

MAX_HEAD_BYTES = 65_536
MAX_CONNECTIONS = 256
MAX_REFUSALS = 20
CONNECT_SECONDS = 30
REQUEST = (
    rb"(?P<method>[A-Z]+) (?P<scheme>http://)?(?P<host>[\w.-]{1,253}|\[[0-9a-fA-F:.]+\])(:(?P<port>\d{1,5}))?"
    rb"(?P<path>[/?]\S*)? (?P<version>HTTP/1\.[01])\r\n"
)
HOP_HEADER = rb"(?im)^(proxy-[\w-]+|connection|host):.*\n"


class Network:
    def __init__(self, root: Path) -> None:
        self.hosts: set[str] = set()
        self.ports: set[int] = set()
        self._root = root
        self._refused: list[tuple[str, int]] = []
        self._listeners: list[socket.socket] = []
        self._slots = threading.Semaphore(MAX_CONNECTIONS)

    def take_refused(self) -> dict[str, str | int]:
        """The hosts that were refused since the last call, each with the host or local port that would open it."""
        refused, self._refused = self._refused, []
        return {host_pattern(host, port): self._grant_for(host, port) for host, port in refused}

    def permits(self, host: str, port: int) -> bool:
        return bool(self._patterns_for(host, port)) or (REGISTRIES in self.hosts and self._is_registry(host, port))

    def connect(self, host: str, port: int) -> socket.socket:
        from hames.guard.upstream import connect

        patterns = self._patterns_for(host, port)
        by_wildcard = bool(patterns) and all(pattern.startswith("*") for pattern in patterns)
        return connect(host, port, public_only=by_wildcard, seconds=CONNECT_SECONDS)

    def serve_proxy(self, listener: socket.socket) -> None:
        self._serve(listener, self._proxy)

    def serve_port(self, listener: socket.socket, port: int) -> None:
        self.relay(listener, lambda: socket.create_connection(("localhost", port)))

    def relay(self, listener: socket.socket, connect: Callable[[], socket.socket]) -> None:
        self._serve(listener, lambda client: _relay(client, connect()))

    def close(self) -> None:
        while self._listeners:
            with contextlib.suppress(OSError), self._listeners.pop() as listener:
                listener.shutdown(socket.SHUT_RDWR)

    @cached_property
    def _registries(self) -> list[str]:
        from hames.guard.registries import registry_hosts

        return registry_hosts(self._root)

    def _patterns_for(self, host: str, port: int) -> list[str]:
        if host in THIS_MACHINE and port in self.ports:
            return [host]
        return [pattern for pattern in tuple(self.hosts) if pattern != REGISTRIES and covers(pattern, host, port)]

    def _grant_for(self, host: str, port: int) -> str | int:
        if self._is_registry(host, port):
            return REGISTRIES
        return port if host in THIS_MACHINE else host_pattern(host, port)

    def _is_registry(self, host: str, port: int) -> bool:
        return any(covers(pattern, host, port) for pattern in self._registries)

    def _serve(self, listener: socket.socket, handle: Callable[[socket.socket], None]) -> None:
        def attend(client: socket.socket) -> None:
            with contextlib.suppress(OSError, ValueError), client:
                handle(client)
            self._slots.release()

        def accept() -> None:
            with contextlib.suppress(OSError):  # closed
                while self._slots.acquire():
                    threading.Thread(target=attend, args=[listener.accept()[0]], daemon=True).start()
            self._slots.release()

        self._listeners.append(listener)
        threading.Thread(target=accept, daemon=True).start()

    def _proxy(self, client: socket.socket) -> None:
        head, body = _read_head(client)
        request = re.match(REQUEST, head)
        if not request or (request["method"] == b"CONNECT") == bool(request["scheme"]):
            return _answer(client, "400 Bad Request", "This proxy takes CONNECT and http:// requests.")
        host, port = request["host"].decode().lower().strip("[]").rstrip("."), int(request["port"] or 80)
        if not self.permits(host, port):
            if (host, port) not in self._refused and len(self._refused) < MAX_REFUSALS:
                self._refused.append((host, port))
            return _answer(client, "403 Refused by the hames sandbox", f"{host} has not been granted.")
        try:
            server = self.connect(host, port)
        except OSError as error:
            return _answer(client, "502 Bad Gateway", f"Can't reach {host}: {error}")
        if request["scheme"]:
            line = b" ".join([request["method"], request["path"] or b"/", request["version"]])
            name = request["host"] + (b":" + request["port"] if request["port"] else b"")
            headers = re.sub(HOP_HEADER, b"", head[request.end() :])
            body = b"%s\r\nHost: %s\r\nConnection: close\r\n%s%s" % (line, name, headers, body)
        else:
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        server.sendall(body)
        return _relay(client, server)


def _read_head(client: socket.socket) -> tuple[bytes, bytes]:
    data = b""
    while b"\r\n\r\n" not in data and len(data) < MAX_HEAD_BYTES and (more := client.recv(8192)):
        data += more
    head, end, rest = data.partition(b"\r\n\r\n")
    return head + end if end else b"", rest


def _answer(client: socket.socket, status: str, text: str) -> None:
    body = f"{text}\n".encode()
    client.sendall(f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body)


def _relay(client: socket.socket, server: socket.socket) -> None:
    with server:
        for end in (client, server):  # a streamed reply comes in small pieces, and none should wait for the next
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sending = threading.Thread(target=_pump, args=[client, server], daemon=True)
        sending.start()
        _pump(server, client)
        sending.join()


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(2**16):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
