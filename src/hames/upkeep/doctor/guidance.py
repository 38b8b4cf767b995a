"""Builds each role's prefix, to see that it has the tools that it names, with their guidance, and hears of no other."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from hames.config.policy_files import ROLE_FOLDERS
from hames.config.schema import LaneConfig
from hames.core.errors import HamesError
from hames.core.text import count, suggestion
from hames.extensions.tool_names import THEIRS_BY_OURS, mcp_prefix
from hames.runner.kit import Kit
from hames.runner.supplies import OUR_TOOLS, Supplies
from hames.tools.base import Tool
from hames.upkeep.doctor.subject import Findings, Problem, Subject

CLAUDE_ROLES = ROLE_FOLDERS[0]
MCP = "mcp__"
ABOUT_OTHERS = ("delegate", "skill")  # their guidance quotes the descriptions of other roles, and of skills


def check(subject: Subject) -> Findings:
    supplies = subject.supplies
    lanes = {name: ((lane.role or name).strip().lower(), lane) for name, lane in supplies.lanes.configs.items()}
    in_lanes = {role for role, _ in lanes.values()}
    # A role that lists tools and works a lane may count on that lane's.
    alone = (name for name, role in supplies.roles.items() if name not in in_lanes or role.tools is None)
    posts: list[tuple[str, str | None]] = [(name, None) for name in alone]
    posts += [(role, name) for name, (role, _) in lanes.items() if role in supplies.roles]
    for skipped in supplies.library.skipped[:]:
        if any(f"{folder}/" in skipped for folder in ROLE_FOLDERS):
            yield Problem(skipped, "Correct that file, or remove it.")
    for name, lane_name in posts:
        try:
            role = supplies.role(name, may_compare=name in in_lanes)
        except HamesError as error:
            yield Problem(error.message, "Reword the role's instructions.")
            continue
        lane = lanes[lane_name][1] if lane_name else LaneConfig()
        kit = Kit(supplies, role, read_only=role.read_only, confines=True, guided=False, lane=lane)
        yield from _not_given(kit, supplies, lane_name, lane)
        yield from _not_described(kit, supplies)
        yield from _told_of_but_lacking(kit, supplies)
    yield f"Built the prefixes of {count(len(supplies.roles), 'role')}."


def _not_given(kit: Kit, supplies: Supplies, lane_name: str | None, lane: LaneConfig) -> Iterator[Problem]:
    role, page = kit.role, supplies.library.roles.get(kit.role.name)
    wanted = [name for name in role.tools or () if not name.startswith("!") and f"!{name}" not in (role.tools or ())]
    if page and f"/{CLAUDE_ROLES}/" in str(page.path):  # Claude Code has tools and servers of its own
        wanted = [name for name in wanted if _matching(name, supplies) or not re.match(f"[A-Z]|{MCP}", name)]
    owners = dict.fromkeys(wanted, (f"The role '{role.name}'", _origin(kit, supplies)))
    from_lane = [*lane.tools, *(f"{mcp_prefix(server)}*" for server in lane.servers)]
    owners |= dict.fromkeys(from_lane, (f"The lane '{lane_name}'", f"[lanes.{lane_name}]"))
    for name, (who, where) in owners.items():
        if not (matching := _matching(name, supplies)):
            kind, hint = ("MCP server", "") if name.startswith(MCP) else ("tool", suggestion(name, _known(supplies)))
            yield Problem(f"{who} lists '{name}', and there is no such {kind}.{hint}", f"Correct it in {where}.")
        elif not any(map(kit.has, matching)) and name != "skill":  # which comes with the first skill
            causes = "It is read-only, or the tool is another lane's, or its server is disabled"
            yield Problem(
                f"{who} lists '{name}', and doesn't get it.", f"{causes}. Change that, or drop it from {where}."
            )


def _not_described(kit: Kit, supplies: Supplies) -> Iterator[Problem]:
    system = kit.prefix([], "").system
    for tool in kit.sent_tools:
        if tool.guidance not in system:
            problem = f"The role '{kit.role.name}' has the tool '{tool.spec.name}' without its guidance."
            yield Problem(problem, "That is a fault in hames, or in the tool's plugin. Report it, with this line.")
    for tool in (*kit.sent_tools, *_plugins_tools(supplies)):
        if kit.has(tool.spec.name) and not tool.spec.description.strip():
            yield Problem(f"The tool '{tool.spec.name}' has no description.", "Give it one in its plugin.")


def _told_of_but_lacking(kit: Kit, supplies: Supplies) -> Iterator[Problem]:
    """AGENTS.md and memory are left out, since they speak to every role and every agent."""
    origins = {
        "role": _origin(kit, supplies),
        "plugin": "the prompt of the plugin '{}'",
        "guidance": "the guidance of '{}'",
    }
    texts = [
        (origins.get(kind, "the system text").replace("{}", name), text)
        for kind, name, text in kit.sections([], "")
        if kind == "role" or name not in ABOUT_OTHERS
    ]
    for tool in _plugins_tools(supplies):
        if kit.has(tool.spec.name):
            texts.append((f"the guidance of '{tool.spec.name}'", tool.guidance))
            texts.append((f"the description of '{tool.spec.name}'", tool.spec.description))
    lacking = {name: _mention_of(name) for name in _known(supplies) if not kit.has(name)}
    for server in (server for server in supplies.config.mcp if not kit.has(server)):
        lacking[mcp_prefix(server).removesuffix("__")] = re.escape(mcp_prefix(server))
    for where, text in texts:
        for name in (name for name, mention in lacking.items() if re.search(mention, text)):
            problem = f"The role '{kit.role.name}' lacks the tool '{name}', and is told of it in {where}."
            yield Problem(problem, "Give the role that tool, or take the mention out.")


def _mention_of(name: str) -> str:
    """A name that is an ordinary word counts only where it is plainly meant as a tool."""
    if not name.isalpha():
        return rf"(?<![\w-]){re.escape(name)}(?![\w-])"
    word = f"(?:{'|'.join([name, *THEIRS_BY_OURS.get(name, ())])})"
    return rf"(?:`{word}`|\b(?i:the|your)\s+{word})\s+tool\b|\b(?i:use|call|using|calling)\s+`{word}`"


def _known(supplies: Supplies) -> list[str]:
    return [*OUR_TOOLS.split(), *(tool.spec.name for tool in _plugins_tools(supplies))]


def _plugins_tools(supplies: Supplies) -> Sequence[Tool]:
    return supplies.plugin_tools.tools if supplies.plugin_tools else ()


def _matching(pattern: str, supplies: Supplies) -> list[str]:
    """The tools and servers that an entry of a tool list stands for. No server is started to ask for its tools."""
    prefixes = {server: mcp_prefix(server) for server in supplies.config.mcp}
    servers = [
        one for one, prefix in prefixes.items() if f"{pattern}__".startswith(prefix) or fnmatchcase(prefix, pattern)
    ]
    return [*(name for name in _known(supplies) if fnmatchcase(name, pattern)), *servers]


def _origin(kit: Kit, supplies: Supplies) -> str:
    page = supplies.library.roles.get(kit.role.name)
    return supplies.library.spell(page.path) if page else "the role's definition"
