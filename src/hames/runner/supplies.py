"""What a session can draw on besides the five tools. Each part is loaded when it is first wanted."""

import threading
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from hames.agent.compaction import Window
from hames.agent.padding import padding_in
from hames.config.schema import Config, RoleConfig
from hames.core.errors import UsageError
from hames.core.project import Project
from hames.core.role import IMPLEMENT, Role
from hames.core.seat import Seat
from hames.core.secrets import Secrets
from hames.core.text import one_line, suggestion
from hames.extensions.library import Library
from hames.guard.environment import for_servers
from hames.ledger.prices import context_of
from hames.runner.policy import Policy

if TYPE_CHECKING:
    from hames.extensions.mcp_tools import McpTools, Use
    from hames.extensions.plugin_tools import PluginTools
    from hames.extensions.skills import Skills
    from hames.runner.lanes import Lanes

OUR_TOOLS = "read edit write bash blocked skill find_tool use_tool delegate fetch history message lane remember"


class Supplies:
    def __init__(self, config: Config, policy: Policy, project: Project, state: Path, secrets: Secrets) -> None:
        self.config = config
        self.plugins = plugins = policy.layers.plugins
        self.script_objection = partial(policy.script_objection, project.root)
        self.project = project
        self.library = Library(project, config.sandbox.secrets)
        self.told: set[str] = set()  # what every role and child would otherwise report again
        self.plugin_tools: PluginTools | None = None
        self._origin = policy.project
        self._state = state
        self._secrets = secrets
        self._windows: dict[str, Window] = {}
        self._mcp: McpTools | None = None
        self._lock = threading.Lock()
        self._stack = ExitStack()
        if plugins.names:
            from hames.extensions import plugin_tools

            self.plugin_tools = plugin_tools.PluginTools(plugins, project, set(OUR_TOOLS.split()))
            self._stack.callback(self.plugin_tools.close)

    @property
    def tool_names(self) -> list[str]:
        """All but those of MCP servers, which are known only once they run."""
        added = self.plugin_tools.tools if self.plugin_tools else []
        return [*OUR_TOOLS.split(), *(tool.spec.name for tool in added)]

    @cached_property
    def skills(self) -> "Skills | None":
        if not self.library.skills:
            return None
        from hames.extensions.skills import Skills

        skills = Skills(self.library.skills)
        return skills if skills.pages else None

    @cached_property
    def roles(self) -> dict[str, Role]:
        from hames.extensions.roles import all_roles

        return all_roles(self.library, [role for _, role in self.plugins.each("hames_roles", Role)], self.config.seats)

    @cached_property
    def lanes(self) -> "Lanes":
        from hames.runner.lanes import Lanes

        return Lanes(self.config, self.project, self._state, self._origin)

    def mcp(self) -> "McpTools":
        from hames.extensions.mcp.servers import Servers
        from hames.extensions.mcp_tools import McpTools

        with self._lock:
            if not self._mcp:
                root, secrets = self.project.root, self._secrets
                environment = for_servers(self.config, root, secrets)
                servers = Servers(self.config.mcp, root, self._state, environment, secrets, self.script_objection)
                self._stack.callback(servers.close)
                self._mcp = McpTools(servers, self.config.mcp)
            return self._mcp

    def take_server_uses(self) -> dict[str, "Use"]:
        return self._mcp.take_uses() if self._mcp else {}

    def role(self, name: str, may_compare: bool = False) -> Role:
        if (name := name.strip().lower()) == IMPLEMENT:
            return Role(name=IMPLEMENT)
        if name not in self.roles:
            hint = " ".join([suggestion(name, list(self.roles)), *self.library.skipped])
            raise UsageError("unknown_role", f"There is no role '{one_line(name, 60)}'.{hint}")
        if problem := padding_in(self.roles[name].instructions, may_compare):
            page = self.library.roles.get(name)
            where = f" ({self.library.spell(page.path)})" if page else ""
            raise UsageError("padded_role", f"The role '{name}'{where} is refused: {problem}.")
        return self.roles[name]

    def seat_of(self, role: Role) -> str | None:
        return self.config.roles.get(role.name, RoleConfig()).seat or role.seat

    def window(self, seat: Seat) -> Window:
        return self._windows.setdefault(seat.name, Window(seat, lambda: context_of(seat, self._state)))

    def close(self) -> None:
        self._stack.close()
