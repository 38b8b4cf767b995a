from contextlib import closing

import pytest

from hames.core.brief import Deadline
from hames.core.events import ToolCall
from hames.tools.base import Context
from hames.tools.toolbox import BUILT_IN, Toolbox
from hames.workspace.shell import Shell


@pytest.fixture
def shell(tmp_path_factory):
    with closing(Shell(tmp_path_factory.mktemp("outputs"), [])) as opened:
        yield opened


@pytest.fixture
def use(tmp_path, shell):
    """Calls a tool in tmp_path, with 3,000 characters of room for its output."""
    context = Context(tmp_path, shell, Deadline(), lambda event: None, 3000, images=False, wrote=lambda path: None)
    toolbox = Toolbox(BUILT_IN, context)
    return lambda name, /, **arguments: toolbox.run(ToolCall("id", name, arguments))
