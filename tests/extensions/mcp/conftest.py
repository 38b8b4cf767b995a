import msgspec
import pytest

from hames.config.schema import McpServer
from hames.core.deadline import Deadline
from hames.core.secrets import Secrets
from hames.extensions.mcp.servers import RemoteTool, Servers
from hames.guard.environment import without_secrets


class Connected:
    """Servers, with short ways to use the first of them."""

    def __init__(self, tables, folder, state):
        self.secrets, self.first = Secrets(), next(iter(tables))
        configs = msgspec.convert(tables, dict[str, McpServer])
        self.servers = Servers(configs, folder, state, without_secrets((), (), self.secrets), self.secrets)

    def tools(self):
        tools, errors = self.servers.tools([self.first], Deadline(60))
        assert errors == []
        return {tool.name: tool for tool in tools}

    def error(self):
        tools, [error] = self.servers.tools([self.first], Deadline(60))
        assert tools == []
        assert "\n" not in error.message
        return error

    def call(self, tool, deadline=None, /, **arguments):
        return self.servers.call(
            RemoteTool(self.first, tool, "", {}, False, False), arguments, deadline or Deadline(60)
        )


@pytest.fixture
def connect(tmp_path, scratch_home):
    opened = []

    def connect(**tables):
        opened.append(Connected(tables, tmp_path, scratch_home / "hames"))
        return opened[-1]

    yield connect
    for one in opened:
        one.servers.close()
