from contextlib import ExitStack

import pytest

from tests.console.browsing import Visit, chromium, console
from tests.guests.conftest import install as install_guest  # noqa: F401
from tests.plugins.conftest import install, register  # noqa: F401
from tests.support import need


@pytest.fixture(scope="module")
def browser():
    need(program="chromium")
    with chromium() as started:
        yield started


@pytest.fixture
def open_console(pit, browser):
    """However a test ends, no page may have logged an error or asked another host for anything."""
    visits = []
    with ExitStack() as stack:

        def open_console(**options):
            visits.append(visit := Visit(browser, stack.enter_context(console(pit)), **options))
            stack.callback(visit.context.close)
            return visit

        yield open_console
    assert [trouble for visit in visits for trouble in visit.troubles] == []
