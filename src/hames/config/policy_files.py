"""The files that steer an agent. The sandbox seals them, and the trust baseline watches them."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from hames.config.schema import Config
from hames.core.project import Project
from hames.core.walk import walk

PROJECT_CONFIG = ".hames/config.toml"
INSTRUCTION_FILES = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md")
CLAUDE_FILE, CLAUDE_LOCAL_FILE, CLAUDE_RULES = ".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/rules"
USER_SHARED_FILES = ("hooks.json", "mcp.json")  # beside the user's config.toml
SHARED_FILES = (
    ".mcp.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".hames/hooks.json",
)
SKILL_FOLDERS = (".claude/skills", ".agents/skills")  # in each of these, the later one wins
COMMAND_FOLDERS = (".claude/commands", ".agents/commands")
ROLE_FOLDERS = (".claude/agents", ".agents/roles")
# These are only text for a model, so a person can be asked to let one be changed.
TEXT_NAMES = (
    *INSTRUCTION_FILES,
    CLAUDE_FILE,
    CLAUDE_LOCAL_FILE,
    CLAUDE_RULES,
    *SKILL_FOLDERS,
    *COMMAND_FOLDERS,
    *ROLE_FOLDERS,
)
POLICY_NAMES = (*TEXT_NAMES, ".hames", ".claude/hooks", *SHARED_FILES[:-1])
LAUNCHER = r"\w+=.*|-.*|run|exec|env|timeout|\d+|source|\.|uvx?|npx|bunx?|poetry|pipx|tsx|ts-node|deno|java"
INTERPRETER = r"(.*/)?(python[\d.]*|node|(ba|z|da)?sh|ruby|perl|php)"
_LAST_PARTS = {os.path.basename(name) for name in POLICY_NAMES}


def policy_paths(project: Project, added: Sequence[str]) -> list[Path]:
    """The files and folders that a run from here relies on, and those that the user added."""
    paths = [folder / name for folder in project.folders for name in POLICY_NAMES]
    for pattern in map(os.path.expanduser, added):
        found = glob.glob(pattern, root_dir=project.root, recursive=True, include_hidden=True)
        paths += [Path(os.path.normpath(project.root / name)) for name in found]
    return [path for path in paths if os.path.lexists(path)]


def scripts_run_outside(config: Config, root: Path) -> list[Path]:
    """The project's files that hooks and MCP servers name. A changed one would run unconfined."""
    commands = [*(hook.command for hook in config.every_hook), *(server.line for server in config.mcp.values())]
    return [path for command in commands for path in scripts_of(command, root)]


def scripts_of(command: str, root: Path) -> list[Path]:
    parts = (re.findall(r"""[^\s"'<>\0]+""", part) for part in re.split(r"[;|&(){}\n]", from_the_top(command)))
    paths = (Path(os.path.normpath(root / program)) for words in parts if (program := _program(words)))
    return [path for path in paths if path.is_relative_to(root) and os.path.isfile(path)]


def from_the_top(command: str) -> str:
    return re.sub(r"""\$\{?(CLAUDE|HAMES)_PROJECT_DIR(:-[^}]*)?\}?["']?""", ".", command)


def _program(words: list[str]) -> str | None:
    """What a command runs, as opposed to the files that it works on."""
    for word in words:
        if word == "-m":
            return None
        if not re.fullmatch(f"{LAUNCHER}|{INTERPRETER}|if|then|else|do|!", word):
            return word
    return None


def is_policy_entry(entry: os.DirEntry[str]) -> bool:
    return entry.name in _LAST_PARTS and entry.path.endswith(tuple(f"/{name}" for name in POLICY_NAMES))


def files_in(paths: Sequence[Path], root: Path) -> Iterator[Path]:
    """With those of a linked folder among them, such as one skill's, unless they are listed where they really are."""
    files = list(_files_in(paths, root))
    links = (path for path in files if path.is_symlink() and path.is_dir())
    yield from files
    yield from _files_in((link for link in links if not any(map(link.resolve().is_relative_to, paths))), root)


def _files_in(paths: Iterable[Path], root: Path) -> Iterator[Path]:
    for path in paths:
        if path.is_symlink() or not path.is_dir():
            yield path
        if path.is_dir() and (not path.is_symlink() or path.resolve().is_relative_to(root)):
            yield from (Path(entry) for entry in walk(path) if not entry.is_dir(follow_symlinks=False))
