"""How a granted host is written: example.com, *.example.com, example.com:8443 or *."""

import re

REGISTRIES = "registries"
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
WEB_PORTS = (80, 443)
_HOST = r"(?ia)(?P<name>\*|(\*\.)?[\w-]+(\.[\w-]+)*\.?|\[[0-9a-f:.]+\])(:(?P<port>\d{1,5}))?"


def host_problem(pattern: str) -> str | None:
    found = re.fullmatch(_HOST, pattern)
    if not found or pattern.lower() == "registry" or not 0 < int(found["port"] or 1) < 65536:
        return f"'{pattern}' is not a host. Write example.com, *.example.com, example.com:8443 or {REGISTRIES}."
    if found["name"].lower().strip("[]") in THIS_MACHINE:
        return f"'{pattern}' is this machine. Grant its port instead, with --allow-port or sandbox.ports."
    return None


def covers(pattern: str, host: str, port: int) -> bool:
    found = re.fullmatch(_HOST, pattern.lower())
    if not found or port not in ([int(found["port"])] if found["port"] else WEB_PORTS):
        return False
    name = found["name"].strip("[]").rstrip(".")
    return host.endswith(name[1:]) if name.startswith("*") else host == name


def host_pattern(host: str, port: int) -> str:
    name = f"[{host}]" if ":" in host else host
    return name if port in WEB_PORTS else f"{name}:{port}"
