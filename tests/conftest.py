"""Every test gets a scratch home and a clean environment, so none can see a real key or a real session."""

import os
import sys
from pathlib import Path

import pytest

from tests.scripted import ScriptedServer
from tests.site import Site
from tests.support import Sandpit, need_sandbox

# Needed to reach the model hub from behind a company's certificates, and harmless otherwise.
KEPT_VARIABLES = ("CI", "TMPDIR", "PYTEST_", "SSL_CERT_", "HF_HUB_", "HF_ENDPOINT")


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for name in list(os.environ):
        if not name.startswith(KEPT_VARIABLES):
            monkeypatch.delenv(name)
    for name, value in {"HOME": home, "HAMES_HOME": home / "hames", "PATH": path, "LANG": "C.UTF-8"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("HAMES_DEBUG", "1")
    return home


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def pit(tmp_path, scratch_home, server):
    return Sandpit(tmp_path / "project", scratch_home / "hames", server)


@pytest.fixture(params=["chat", "responses", "messages"])
def wire(request):
    return request.param


@pytest.fixture
def bubblewrap():
    need_sandbox("bubblewrap")


@pytest.fixture(params=["bubblewrap", "landlock"])
def sandbox(request):
    need_sandbox(request.param)
    return request.param


@pytest.fixture
def outside(tmp_path):
    """A folder beside the project, with a private file in it."""
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/diary").write_text("private words\n")
    return tmp_path / "outside"


@pytest.fixture
def site():
    with Site() as started:
        yield started
