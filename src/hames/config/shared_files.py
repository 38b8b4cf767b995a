"""The JSON files that hames shares with other agents, read as config: hooks, and MCP servers."""

import re
from pathlib import Path
from typing import Any

import msgspec

from hames.config.load import Document, bad_config, checked, flatten
from hames.config.schema import HOOK_EVENTS, Hook, HookGroup, McpServer

RULED_TOOLS = ("Bash", "Read", "Edit", "Write", "WebFetch")
# Such a rule is meant to save tokens. As a secret, the path would be hidden from the build too.
NEEDED_BY_TOOLS = r"\b(node_modules|venv|vendor|build|dist|target|git|lock|next|cache)\b"
OTHERS = (".claude", ".codex")
OAUTH_KEYS = {"clientId": "client_id", "callbackPort": "callback_port", "scopes": "scopes"}
TRANSPORTS = {"streamable-http": "http", "streamableHttp": "http"}


class Shared(msgspec.Struct, frozen=True):
    document: Document  # what it would run
    restrictions: Document
    left_out: list[str]  # what hames can't follow of either

    @property
    def loses_something(self) -> bool:
        """A file whose hooks are all for another agent is not worth a remark."""
        return any(self.document or text.startswith(("deny ", "ask ")) for text in self.left_out)

    @property
    def taken(self) -> str:
        """Trust is for what hames takes from the file, since other agents keep rewriting the rest."""
        lines = []
        for key, value in flatten(self.document):
            for one in value if isinstance(value, list) else [value]:
                lines.append(f"{'.'.join(key)}: {msgspec.json.encode(one).decode()}\n")
        return "".join(lines)


def parse_shared(text: str, path: Path) -> Shared:
    try:
        found = msgspec.json.decode(text) if text.strip() else {}
    except (msgspec.DecodeError, RecursionError) as error:
        raise bad_config(
            path, f"not valid JSON: {_located(str(error), text)}. JSON has no comments or trailing commas."
        ) from None
    key, left_out = "mcpServers" if path.name.endswith("mcp.json") else "hooks", list[str]()
    if not isinstance(found, dict) or (found and key not in found and not path.name.startswith("settings")):
        raise bad_config(path, f'expected an object with the key "{key}".')
    try:
        if key == "hooks":
            document = {
                "hooks": _hooks(found.get(key) or {}, left_out, is_ours=path.resolve().parent.name not in OTHERS)
            }
        else:
            document = {"mcp": {name: _server(server) for name, server in found.get(key, {}).items()}}
    except (AttributeError, TypeError, KeyError):
        raise bad_config(path, f'"{key}" is not shaped as the docs show it.') from None
    restrictions = checked(_restrictions(found.get("permissions"), left_out), path)
    return Shared(checked({key: value for key, value in document.items() if value}, path), restrictions, left_out)


def _restrictions(permissions: object, left_out: list[str]) -> Document:
    """Claude Code's deny and ask rules. Its allow rules are not needed, since the sandbox asks for little."""
    rules: dict[str, list[str]] = {"deny": [], "ask": [], "secrets": []}
    for kind in ("deny", "ask"):
        listed = permissions.get(kind) if isinstance(permissions, dict) else None
        for rule in map(str, listed if isinstance(listed, list) else ()):
            tool, _, inside = rule.strip().removesuffix(")").partition("(")
            if tool == "Bash" and (command := inside.removesuffix(":*").strip()).strip("*"):
                rules[kind].append(command)
            elif not inside and (tool.startswith("mcp__") or tool == "WebFetch"):
                rules[kind].append("fetch" if tool == "WebFetch" else tool)
            elif (tool, kind) == ("Read", "deny") and inside.strip("./* ") and not re.search(NEEDED_BY_TOOLS, inside):
                rules["secrets"].append(inside[1:] if inside.startswith("//") else re.sub("^/", "./", inside))
            elif tool in RULED_TOOLS:
                left_out.append(f"{kind} {rule}")
    return {"sandbox": {"secrets": rules.pop("secrets")}, "permissions": rules}


def _located(problem: str, text: str) -> str:
    def line(found: re.Match[str]) -> str:
        return f"line {len(text.encode()[: int(found[1]) + 1].splitlines())}"

    return re.sub(r"byte (\d+)", line, problem.removeprefix("JSON is malformed: "))


def _hooks(events: Document, left_out: list[str], is_ours: bool) -> Document:
    """In a file of our own, what we don't know is a slip, and is kept so that it is refused."""
    if is_ours:
        return events
    kept: Document = {}
    for event, groups in events.items():
        for group in groups:
            usable = [hook for hook in group["hooks"] if event in HOOK_EVENTS and hook.get("type") in (None, "command")]
            left_out += [f"a {event} hook of type {hook.get('type')}" for hook in group["hooks"] if hook not in usable]
            if usable:
                hooks = [_known(hook, Hook.__struct_fields__) for hook in usable]
                kept.setdefault(event, []).append(_known(group, HookGroup.__struct_fields__) | {"hooks": hooks})
    return kept


def _server(server: Document) -> Document:
    kept = _known(server, McpServer.__struct_fields__)
    kept.pop("timeout", None)  # milliseconds to some agents, and seconds to others
    if "type" in kept:
        kept["type"] = TRANSPORTS.get(kept["type"], kept["type"])
    if "oauth" in kept:
        kept["oauth"] = {OAUTH_KEYS[key]: value for key, value in kept["oauth"].items() if key in OAUTH_KEYS}
    return kept | ({"enabled": False} if server.get("disabled") else {})


def _known(table: dict[str, Any], keys: tuple[str, ...]) -> Document:
    return {key: value for key, value in table.items() if key in keys and value is not None}
