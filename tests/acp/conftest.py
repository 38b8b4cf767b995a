from contextlib import ExitStack, closing

import pytest

from tests.acp.editor import Editor


@pytest.fixture
def launch(pit, tmp_path):
    """Starts `hames acp` with these flags, outside the project, as an editor may."""
    with ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(closing(Editor(pit, tmp_path, flags, **options)))
    assert pit.server.refusals == []
