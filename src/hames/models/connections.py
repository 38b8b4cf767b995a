"""Kept-alive connections to one server, direct or through the environment's proxy."""

import base64
import contextlib
import re
import select
import ssl
import threading
from functools import cached_property
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import SplitResult, quote, unquote, urlsplit

from hames.core.deadline import Deadline
from hames.core.errors import UsageError
from hames.models.addresses import is_loopback, proxy_for
from hames.models.errors import ProviderError

CONNECT_SECONDS = 10
PORTS = {"http": 80, "https": 443}
LEGAL_IN_A_TARGET = "%/?:@!$&'()*+,;="


class Connections:
    def __init__(self, base_url: str) -> None:
        self._server = urlsplit(base_url)
        self._is_secure = self._server.scheme == "https"
        self._proxy = _proxy_for(base_url)
        self._idle: list[HTTPConnection] = []

    def take(self, deadline: Deadline) -> HTTPConnection:
        with contextlib.suppress(IndexError):  # none is idle
            while _was_dropped(connection := self._idle.pop()):
                connection.close()
            return connection
        timeout = deadline.cap(CONNECT_SECONDS)
        try:
            # Only Ctrl-C can wake a look-up or a connect, and only the main thread gets that.
            if threading.current_thread() is threading.main_thread():
                return self._connect(timeout)
            return deadline.wait_for(lambda: self._connect(timeout), discard=HTTPConnection.close)
        except (OSError, HTTPException, ValueError) as error:
            deadline.enforce()
            raise self._explained(error) from None

    def give_back(self, connection: HTTPConnection) -> None:
        self._idle.append(connection)

    def addressed(self, target: str, headers: dict[str, str]) -> tuple[str, dict[str, str]]:
        """A proxy without a tunnel reads the request itself, and needs the whole address and its own password."""
        target = quote(target, safe=LEGAL_IN_A_TARGET)
        if self._proxy and not self._is_secure:
            return f"http://{self._server.netloc}{target}", headers | _login(self._proxy)
        return target, headers

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def _connect(self, timeout: float) -> HTTPConnection:
        first_hop = self._proxy or self._server
        host, port = first_hop.hostname or "", first_hop.port or PORTS[first_hop.scheme]
        connection: HTTPConnection
        if self._is_secure:
            connection = HTTPSConnection(host, port, timeout=timeout, context=self._tls)
            if self._proxy:
                headers = {"Host": self._server.netloc} | _login(self._proxy)
                connection.set_tunnel(self._server.netloc, headers=headers)
        else:
            connection = HTTPConnection(host, port, timeout=timeout)
        try:
            connection.connect()
        except BaseException:
            connection.close()
            raise
        return connection

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        context.set_alpn_protocols(["http/1.1"])
        return context

    def _explained(self, error: Exception) -> ProviderError:
        if isinstance(error, ssl.SSLCertVerificationError):
            problem = "its certificate is not trusted; see SSL_CERT_FILE"
        elif isinstance(error, ssl.SSLError) and re.search("WRONG_VERSION_NUMBER|record layer", str(error)):
            problem = "it does not speak TLS; try http://"
        elif isinstance(error, ssl.SSLError | ConnectionResetError):
            return broken(error, billed=False)
        else:
            problem = f"the proxy failed: {_cause(error)}" if self._proxy else _cause(error)
        return ProviderError("unreachable", problem, billed=False)


def broken(error: Exception, billed: bool = True) -> ProviderError:
    return ProviderError("transient", f"the connection broke: {_cause(error)}", billed=billed)


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def _was_dropped(connection: HTTPConnection) -> bool:
    """An idle connection has nothing to read but its end."""
    watch = select.poll()
    watch.register(connection.sock, select.POLLIN)
    return bool(watch.poll(0))


def _proxy_for(url: str) -> SplitResult | None:
    if is_loopback(url) or not (address := proxy_for(url)):
        return None
    with contextlib.suppress(ValueError):  # a port that is no number
        proxy = urlsplit(address if "://" in address else f"http://{address}")
        if proxy.scheme == "http" and proxy.hostname and proxy.port != 0:
            return proxy
    raise UsageError("bad_proxy", "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY must be an http:// address.")


def _login(proxy: SplitResult) -> dict[str, str]:
    if not (login := unquote(proxy.netloc.rpartition("@")[0])):
        return {}
    return {"Proxy-Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
