from contextlib import closing

import pytest

from hames.config.schema import Config, PermissionsConfig, SandboxConfig
from hames.core.deadline import Deadline
from hames.core.events import ToolCall
from hames.core.project import Project
from hames.core.secrets import Secrets
from hames.guard.rules import Rules
from hames.sessions.session import Session
from hames.tools.base import Context
from hames.tools.toolbox import BUILT_IN, Toolbox
from hames.workspace.approvals import Approvals
from hames.workspace.gate import Gate
from hames.workspace.grants import Grants
from hames.workspace.sandbox import Sandbox
from hames.workspace.shell import Shell


@pytest.fixture
def backend():
    return "auto"


@pytest.fixture
def shell(tmp_path, tmp_path_factory, backend):
    state, config = tmp_path_factory.mktemp("state"), Config(sandbox=SandboxConfig(backend))
    with (
        closing(Sandbox(Project(tmp_path, tmp_path), state, config, False, Secrets())) as sandbox,
        closing(Shell(sandbox, state / "outputs", print)) as opened,
    ):
        yield opened


@pytest.fixture
def use(tmp_path, shell, tmp_path_factory):
    """Calls a tool in tmp_path, with 3,000 characters of room for its output."""
    grants = Grants(shell.sandbox, Approvals(None, print), print)
    gate = Gate(shell, Rules(PermissionsConfig(), ()), grants, (), None)
    with closing(Session(tmp_path_factory.mktemp("logs") / "log.jsonl", lambda event: None)) as session:
        toolbox = Toolbox(BUILT_IN, Context(tmp_path, session, shell, gate, Deadline(), 3000, False))
        yield lambda name, /, **arguments: toolbox.run(ToolCall("id", name, arguments))
