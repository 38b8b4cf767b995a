import os
import subprocess
import sys

import pytest

from tests.conftest import KEPT_VARIABLES
from tests.support import need, unavailable

OBTAIN = """
import sys
from hames import HamesError
from hames.models.local.server import model_file
try:
    model_file("smollm2-135m", print)
except HamesError as error:
    sys.exit(error.message)
"""


@pytest.fixture(scope="session")
def small_model(request, tmp_path_factory):
    """The XDG_CACHE_HOME in which hames has put smollm2-135m. It lasts between test runs."""
    need(module="xllamacpp")
    need(module="huggingface_hub")
    cache = request.config.cache.mkdir("embedded")
    kept = {k: v for k, v in os.environ.items() if k.startswith(KEPT_VARIABLES) or k.lower().endswith("_proxy")}
    environment = kept | {"HOME": str(tmp_path_factory.mktemp("home")), "XDG_CACHE_HOME": str(cache)}
    done = subprocess.run([sys.executable, "-c", OBTAIN], env=environment, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    if done.returncode:
        unavailable(done.stderr.splitlines()[-1])
    return cache
