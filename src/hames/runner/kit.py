"""What one agent is sent before any work, and which tools it may call. `hames prefix` itemises the same parts."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from importlib import import_module

from hames.agent.prompt import prompt
from hames.config.schema import LaneConfig
from hames.core.events import Prefix
from hames.core.role import Role
from hames.core.text import clean
from hames.extensions.instructions import Section
from hames.extensions.tool_names import mcp_prefix
from hames.runner.supplies import Supplies
from hames.tools.base import Context, Tool
from hames.tools.bash import BASH
from hames.tools.blocked import BLOCKED
from hames.tools.read import READ
from hames.tools.shelf import Shelf, Source
from hames.tools.toolbox import BUILT_IN
from hames.tools.write import WRITE

# On the shelf, unless a role names them: where each is defined, and what the prefix says of it.
EXTRAS = {
    "delegate": ("hames.runner.delegation", "subagents"),
    "fetch": ("hames.tools.fetch", "a URL"),
    "history": ("hames.tools.history", "this session's log"),
    "message": ("hames.tools.message", "to other sessions"),
    "remember": ("hames.runner.remember", "a standing rule, when the user states one"),
    "lane": ("hames.runner.lane_tool", ""),
}
NOT_FOR_CHILDREN = ("delegate", "message", "lane", "remember")
NOT_FOR_READERS = ("message", "lane", "remember")


class Kit:
    """`read_only` is the ceiling, whoever set it. Only a sandbox that `confines` can keep a shell from writing."""

    def __init__(
        self,
        supplies: Supplies,
        role: Role,
        *,
        read_only: bool,
        confines: bool,
        guided: bool,
        is_child: bool = False,
        lane: LaneConfig | None = None,
    ) -> None:
        self.role = role
        self.tools: list[Tool] = [READ, WRITE]
        self.shelf: Shelf | None = None
        self._supplies = supplies
        self._read_only = read_only
        self._guided = guided
        self._lane = lane or LaneConfig()
        self._sources: list[Source] = []
        if guided:
            return
        from_lane = [*self._lane.tools, *(f"{mcp_prefix(name)}*" for name in self._lane.servers)]
        self._patterns = [*(["*"] if role.tools is None else role.tools), *from_lane]
        usable = (tool for tool in BUILT_IN if tool is not BASH or confines or not read_only)
        self.tools = [tool for tool in usable if tool is BLOCKED or self._may_have(tool)]
        if self._wants("skill") and supplies.skills:
            self.tools.append(supplies.skills.tool)
        self._add_extras(is_child)
        self._add_plugins()
        self._add_servers()
        if self._sources:
            self.shelf = Shelf(self._sources)
            self.tools += self.shelf.pair

    def has(self, name: str) -> bool:
        return name in [*(tool.spec.name for tool in self.sent_tools), *(source.name for source in self._sources)]

    @property
    def sent_tools(self) -> list[Tool]:
        """In guided mode, it is the harness that calls them."""
        return [] if self._guided else self.tools

    def sections(self, instructions: list[Section], memory: str) -> Iterator[tuple[str, str, str]]:
        """The system text in order: each part's kind, name and text."""
        supplies, system = self._supplies, "guided_system" if self._guided else "system"
        yield "system", "system text", prompt(system, folder=supplies.project.start, system=os.uname().sysname)
        if self.role.instructions:
            yield "role", self.role.name, self.role.instructions
        for guidance, name in {tool.guidance: tool.spec.name for tool in self.sent_tools if tool.guidance}.items():
            yield "skills" if name == "skill" else "guidance", name, guidance
        for name, text in supplies.plugins.gather("hames_prompt", role=self.role.name):
            yield "plugin", name, str(text).strip()
        yield from (("instructions", section.name, section.headed) for section in instructions)
        if memory:
            yield "memory", "MEMORY.md", memory

    def prefix(self, instructions: list[Section], memory: str) -> Prefix:
        system = "\n\n".join(text for _, _, text in self.sections(instructions, memory))
        return Prefix(clean(system), [tool.spec for tool in self.sent_tools], self.role.name)

    def can_keep(self, prefix: Prefix) -> bool:
        """A new skill or server is not worth losing the cache for: the next session lists it."""
        stored, now = {tool.name for tool in prefix.tools}, {tool.spec.name for tool in self.sent_tools}
        return prefix.role == self.role.name and not (stored ^ now).difference(["skill"])

    def _wants(self, name: str) -> bool:
        matches = [one for one in self._patterns if _matches(name, one.removeprefix("!"))]
        return bool(matches) and not any(pattern.startswith("!") for pattern in matches)

    def _may_have(self, tool: Tool) -> bool:
        return self._wants(tool.spec.name) and not (self._read_only and tool.writes)

    def _add_extras(self, is_child: bool) -> None:
        lanes = self._supplies.config.lanes
        barred = [] if lanes else ["lane"]
        if is_child:
            barred += NOT_FOR_CHILDREN
        if self._read_only:
            barred += NOT_FOR_READERS
        for name, (module, about) in EXTRAS.items():
            if name in barred or not self._wants(name):
                continue
            if name in self._patterns:
                self.tools += self._extra(module, None)
            else:
                label = f"{name} ({about or ', '.join(lanes)})"
                self._sources.append(Source(name, label, name, partial(self._extra, module)))

    def _extra(self, name: str, context: Context | None) -> list[Tool]:
        module = import_module(name)
        return [module.TOOL if hasattr(module, "TOOL") else module.make_tool(self._supplies)]

    def _add_plugins(self) -> None:
        if not (plugins := self._supplies.plugin_tools):
            return
        lanes = self._supplies.config.lanes.values()
        reserved = [pattern for lane in lanes for pattern in lane.tools if pattern not in self._lane.tools]
        for tool in filter(self._may_have, plugins.tools):
            name = tool.spec.name
            if any(fnmatchcase(name, pattern) for pattern in reserved):
                continue
            if name in plugins.on_demand and name not in self._patterns:
                self._sources.append(Source(name, name, name, partial(_just, tool)))
            else:
                self.tools.append(tool)

    def _add_servers(self) -> None:
        config = self._supplies.config
        reserved = {name for lane in config.lanes.values() for name in lane.servers}.difference(self._lane.servers)
        for name, server in config.mcp.items():
            prefix = mcp_prefix(name)
            is_wanted = self._wants(f"{prefix}*") or any(pattern.startswith(prefix) for pattern in self._patterns)
            if server.enabled and is_wanted and name not in reserved:
                self._sources.append(Source(name, name, prefix, partial(self._remote, name), self._connect))

    def _remote(self, server: str, context: Context) -> list[Tool]:
        return list(filter(self._may_have, self._supplies.mcp().tools(server, context)))

    def _connect(self, servers: list[str], context: Context) -> None:
        self._supplies.mcp().servers.tools(servers, context.deadline)


def _matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern) or (pattern.startswith("mcp__") and name.startswith(f"{pattern}__"))


def _just(tool: Tool, context: Context) -> list[Tool]:
    return [tool]
