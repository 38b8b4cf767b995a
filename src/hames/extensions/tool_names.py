"""Claude Code's names for tools and their arguments, which users' hooks and roles are written for."""

import re

THEIRS_BY_OURS = {
    "bash": ["Bash"],
    "read": ["Read", "LS", "NotebookRead"],
    "edit": ["Edit", "MultiEdit", "NotebookEdit"],
    "write": ["Write"],
    "fetch": ["WebFetch"],
    "skill": ["Skill"],
    "delegate": ["Agent", "Task"],
}
OURS_BY_THEIRS = {theirs: ours for ours, names in THEIRS_BY_OURS.items() for theirs in names}
THEIR_ARGUMENTS = {
    "read": {"path": "file_path"},
    "edit": {"path": "file_path", "old": "old_string", "new": "new_string"},
    "write": {"path": "file_path"},
    "bash": {"background": "run_in_background"},
}


def mcp_prefix(server: str) -> str:
    return f"mcp__{plain_name(server)}__"


def plain_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)
