"""Connects to a granted host, through the user's own proxy if there is one."""

import base64
import http.client
import ipaddress
import socket
from urllib.parse import unquote, urlsplit

from hames.config.hosts import THIS_MACHINE
from hames.models.addresses import proxy_for


def connect(host: str, port: int, public_only: bool, seconds: float) -> socket.socket:
    """`public_only` is for a wildcard grant, which must not reach this machine or a cloud's metadata service."""
    name = f"[{host}]" if ":" in host else host
    proxy = None if host in THIS_MACHINE else proxy_for(f"{'http' if port == 80 else 'https'}://{name}:{port}")
    try:
        addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    except OSError:
        if not proxy:
            raise
        addresses = []  # only the proxy may know the name
    if public_only and any(map(_is_local, addresses)):
        raise OSError("it is a local address, which a wildcard does not grant")
    server = _tunnel(proxy, host, port, seconds) if proxy else _first_to_answer(addresses, port, seconds)
    server.settimeout(None)
    return server


def _is_local(text: str) -> bool:
    address = ipaddress.ip_address(text)
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_link_local or address.is_unspecified


def _first_to_answer(addresses: list[str], port: int, seconds: float) -> socket.socket:
    """By address, since a second look-up could give another one than was judged."""
    for address in addresses[:-1]:
        try:
            return socket.create_connection((address, port), seconds)
        except OSError:
            continue
    return socket.create_connection((addresses[-1], port), seconds)


def _tunnel(proxy: str, host: str, port: int, seconds: float) -> socket.socket:
    parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    login = base64.b64encode(unquote(parts.netloc.rpartition("@")[0]).encode()).decode()
    connection = http.client.HTTPConnection(parts.hostname or "", parts.port or 80, timeout=seconds)
    connection.set_tunnel(host, port, {"Proxy-Authorization": f"Basic {login}"} if login else None)
    try:
        connection.connect()
    except http.client.HTTPException as error:
        raise OSError(f"the proxy's answer was not HTTP: {error!r}") from None
    return connection.sock
