import pytest

from tests.models.support import Talk


@pytest.fixture
def talk(server):
    """Makes conversations with the scripted server, which must refuse nothing."""
    talks = []

    def start(base_url=server.url, **seat):
        talks.append(Talk(base_url, **seat))
        return talks[-1]

    yield start
    for started in talks:
        started.client.close()
    assert server.refusals == []
