import contextlib
import functools

import pytest

from hames.bench.yard import open_yard
from tests.bench.lab import Lab
from tests.guests.conftest import install  # noqa: F401


@pytest.fixture
def lab(pit, bubblewrap):
    return Lab(pit)


@pytest.fixture(scope="module")
def shared_yard():
    """It opens on first use, when the environment is already clean."""
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda: stack.enter_context(open_yard(["python3"], remembers=True)))


@pytest.fixture
def yard(shared_yard, bubblewrap):
    return shared_yard()
