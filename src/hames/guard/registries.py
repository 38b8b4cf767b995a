"""The `registries` preset. The hosts come from the user's own package clients, so mirrors are covered too."""

import os
import re
import subprocess
import sys
from pathlib import Path

from hames.core.programs import host_environment, host_program
from hames.core.text import decode

# pip has no command that prints its default index. Where it isn't installed, Python carries it as a wheel.
PIP_DEFAULTS = """
import glob, runpy, sys, sysconfig
for wheels in (sysconfig.get_path("stdlib") + "/ensurepip/_bundled", "/usr/share/python-wheels"):
    sys.path += glob.glob(wheels + "/pip-*.whl")
from pip._internal.models.index import PyPI
print("index-url", PyPI.simple_url, "https://" + PyPI.file_storage_domain)
sys.argv = ["pip", "config", "list"]
runpy.run_module("pip", run_name="__main__")
"""
CLIENTS = (("npm", "config", "get", "registry"), ("go", "env", "GOPROXY"), ("gem", "sources"))
VARIABLES = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX", "UV_INDEX_URL", "UV_DEFAULT_INDEX")
ADDRESS = re.compile(r"https?://(?:[^/\s@]*@)?([\w.-]+(?::\d+)?)")
CLIENT_SECONDS = 20


def registry_hosts(root: Path) -> list[str]:
    pip = _output([os.path.realpath(sys.executable), "-I", "-c", PIP_DEFAULTS], root)
    texts = [line for line in pip.splitlines() if "index-url" in line]
    texts += [_output([program, *rest], root) for name, *rest in CLIENTS if (program := host_program(name, root))]
    texts += [os.environ.get(name, "") for name in VARIABLES]
    cargo = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo") / "config.toml"
    if cargo.is_file():
        texts += re.findall(r"^\s*(?:registry|index)\s*=.*", decode(cargo.read_bytes()), re.M)
    return sorted({host.lower() for host in ADDRESS.findall(" ".join(texts))})


def _output(command: list[str], root: Path) -> str:
    """Not in the project, where a file that a command wrote could name any host."""
    try:
        done = subprocess.run(
            command, cwd="/", env=host_environment(root), input=b"", capture_output=True, timeout=CLIENT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return decode(done.stdout)
