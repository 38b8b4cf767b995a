import pytest

from tests.bench.lab import Lab
from tests.guests.conftest import install  # noqa: F401


@pytest.fixture
def lab(pit, bubblewrap):
    return Lab(pit)
