"""Patterns over the project's paths, in gitignore's syntax."""

import os
import re
from collections.abc import Iterable, Sequence

from hames.core.errors import UsageError
from hames.core.project import Project

FILES = "{files}"


def matching(patterns: Sequence[str], paths: Iterable[str]) -> list[str]:
    if not patterns:
        return []
    from pathspec import GitIgnoreSpec

    try:
        return list(GitIgnoreSpec.from_lines(patterns).match_files(paths))
    except (ValueError, re.error) as error:
        raise UsageError("bad_glob", f"{error}. A pattern looks like src/** or *.py.") from None


def from_top(pattern: str, project: Project) -> str:
    """A pattern as typed in the starting folder. One like *.py reaches any depth; a plain name means that one path."""
    if pattern.startswith("!"):
        return "!" + from_top(pattern[1:], project)
    if "/" not in pattern and re.search(r"[*?]", pattern):
        pattern = f"**/{pattern}"
    path = os.path.relpath(project.start / os.path.expanduser(pattern), project.root)
    if path.partition("/")[0] == "..":
        raise UsageError(
            "bad_usage",
            f"--scope '{pattern}' is outside the project. Leave it out: scope is only for the project's files.",
        )
    if path == ".":
        return "**"
    exists = os.path.lexists(project.root / path)  # such as app/[id]/page.tsx, which is no character class
    return "/" + (re.sub(r"([\[\]*?\\])", r"\\\1", path) if exists else path)


def missing_starts(scope: Iterable[str], project: Project) -> list[str]:
    """The plain folders and files with which patterns begin, where there are none."""
    starts = (re.match(r"(/[^/*?\[\\]+(?=/|$))+", pattern) for pattern in scope)
    return [found[0][1:] for found in starts if found and not os.path.lexists(project.root / found[0][1:])]


def as_typed(scope: Iterable[str]) -> list[str]:
    """Without the slash that anchors a pattern, which reads as an absolute path."""
    return [re.sub(r"^(!?)/", r"\1", pattern) for pattern in scope]


def changed_under(folder: str, patterns: Sequence[str], changed: Iterable[str]) -> list[str]:
    """The changed paths that match, with both patterns and result taken from `folder`."""
    names = (os.path.relpath(path, folder) for path in changed)
    return matching(patterns or ["*"], [name for name in names if not name.startswith("../")])


def with_files(command: str, names: Iterable[str]) -> str:
    """Fills in {files}, so that no name can pass for an option or for shell syntax."""
    import shlex

    return command.replace(FILES, shlex.join(f"./{name}" if name.startswith("-") else name for name in names))
