"""Prompt texts, and the project's own instructions."""

from collections.abc import Callable, Iterator
from pathlib import Path

from hames.config.policy_files import INSTRUCTION_FILES
from hames.core.events import CheckFinished
from hames.core.project import Project
from hames.core.text import clean

MAX_INSTRUCTION_CHARACTERS = 32_000


def prompt(name: str, /, **values: object) -> str:
    template = (Path(__file__).parent / "prompts" / f"{name}.txt").read_text(encoding="utf-8")
    return clean(template.strip().format(**values))


def describe_failure(check: CheckFinished, output: str) -> str:
    code = check.result.exit_code
    ending = f"did not finish in {check.seconds:.0f} s" if code is None else f"fails (exit {code})"
    return f"`{check.result.command}` {ending}:\n```\n{output.strip()}\n```"


def instructions(
    project: Project, user_folder: Path, limit: int, notice: Callable[[str], None], may_read: Callable[[Path], bool]
) -> str:
    """One file per folder, the most specific last. If they don't fit, the least specific is cut first."""
    sections: list[str] = []
    for path in reversed(list(_instruction_files(project, user_folder))):
        name = path.relative_to(project.root) if path.is_relative_to(project.root) else path
        if path.parent != user_folder and not may_read(path):
            notice(f"{name} was not loaded: it links to a secret, or out of the project. See --allow-read.")
            continue
        if not limit:
            notice(f"{name} was not loaded: the other instructions left no room. Shorten them.")
            continue
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                text = file.read(limit + 1)
        except OSError as error:
            notice(f"{name} was not loaded: {error.strerror}.")
            continue
        if "\0" in text:
            notice(f"{name} was not loaded: it is not UTF-8 text. Save it as UTF-8.")
            continue
        if len(text) > limit:
            notice(f"Only the first {limit:,} characters of {name} were loaded. Shorten it.")
        if text := text[:limit].strip():
            sections.insert(0, f"\n\n# Instructions from {name}\n\n{text}")
            limit -= len(text)
    return clean("".join(sections))


def _instruction_files(project: Project, user_folder: Path) -> Iterator[Path]:
    for folder in dict.fromkeys([user_folder, *project.folders]):
        candidates = (folder / name for name in INSTRUCTION_FILES)
        if path := next((path for path in candidates if path.is_file() and path.stat().st_size), None):
            yield path
