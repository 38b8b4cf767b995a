"""The block in AGENTS.md, and the line that brings it to Claude Code."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from markdown_it import MarkdownIt

from hames.config.policy_files import CLAUDE_FILE
from hames.notebook.memory.markdown import BOM
from hames.notebook.setup import marks
from hames.notebook.setup.marks import MARKDOWN, Part
from hames.notebook.setup.plan import Plan, wording

AGENTS = "AGENTS.md"
CLAUDE_FILES = ("CLAUDE.md", CLAUDE_FILE)
SIGNATURE = MARKDOWN.format("hames init")
CODEX_BYTES = 32_768  # what it reads of a project's instructions, by default


def add_instructions(plan: Plan) -> None:
    with plan.attempt(AGENTS):
        own_text = _add_block(plan)
        present = [name for name in CLAUDE_FILES if os.path.lexists(plan.root / name)]
        if not any(_reaches_block(plan, name) for name in present):
            name = (present or CLAUDE_FILES)[0]
            with plan.attempt(name):
                _add_import(plan, name, own_text)


def remove_instructions(plan: Plan) -> None:
    with plan.attempt(AGENTS):
        text = plan.read(AGENTS) or ""
        if part := marks.find_marked(text, MARKDOWN, AGENTS):
            if part.is_edited:
                plan.warnings.append(f"The block in {AGENTS} has been edited, so it stays, and so does its import.")
                return
            plan.put(plan.real(AGENTS), text, marks.without(text, part))
    for name in CLAUDE_FILES:
        with plan.attempt(name):
            if not _is_agents_file(plan, plan.root / name):
                text = plan.read(name) or ""
                if line := next(marks.lines_like(rf"@[./]*{re.escape(AGENTS)} {SIGNATURE}", text), None):
                    plan.put(plan.real(name), text, marks.without(text, Part(*line.span())))


def _add_block(plan: Plan) -> str:
    """Gives what the file held before."""
    text, body = plan.read(AGENTS), wording("block.md")
    block = marks.marked(body, MARKDOWN)
    if not text or not (part := marks.find_marked(text, MARKDOWN, AGENTS)):
        after = _where_it_counts(text, block, lambda whole: marks.find_marked(whole, MARKDOWN, AGENTS))
    elif part.is_edited:
        after = text
        plan.warnings.append(f"The block in {AGENTS} has been edited, so it stays as it is.")
    elif marks.fingerprint(part.body) == marks.fingerprint(body):
        after = text
    else:
        after = marks.replaced(text, part, block)
    plan.put(plan.real(AGENTS), text, after)
    part = marks.find_marked(after, MARKDOWN, AGENTS)
    if part and len(after[: part.end].encode("utf-8", "replace")) > CODEX_BYTES:
        plan.warnings.append(f"Codex reads only the first 32 KiB of {AGENTS}. Move the block up, with its two marks.")
    return text or ""


def _add_import(plan: Plan, name: str, agents_text: str) -> None:
    text, path = plan.read(name), plan.real(name)
    line = f"@{os.path.relpath(plan.root / AGENTS, path.parent)} {SIGNATURE}"
    plan.put(path, text, _where_it_counts(text, line, lambda whole: _imports_agents(plan, whole, path.parent)))
    if text and text.split() and text.split() == agents_text.split():
        plan.warnings.append(
            f"{name} is a copy of {AGENTS}, so with the import it is read twice. Keep only the import."
        )


def _where_it_counts(text: str | None, part: str, counts: Callable[[str], object]) -> str:
    """Last, unless the file ends inside a code fence or a comment that was never closed."""
    last = marks.added(text, part)
    return last if counts(last) else marks.added(text, part, first=True)


def _reaches_block(plan: Plan, name: str) -> bool:
    path = Path(os.path.realpath(plan.root / name))
    return _is_agents_file(plan, path) or _imports_agents(plan, plan.peek(name), path.parent)


def _imports_agents(plan: Plan, text: str, folder: Path) -> bool:
    """As Claude Code reads it: a word of prose, not of code or a comment."""
    tokens = MarkdownIt().parse(text.removeprefix(BOM)) if "@" in text else []
    prose = (child.content for token in tokens for child in token.children or () if child.type == "text")
    names = {name for run in prose for name in re.findall(r"(?<!\S)@([^\s#]+)", run)}
    return any(_is_agents_file(plan, folder / name) for name in names)


def _is_agents_file(plan: Plan, path: Path) -> bool:
    return os.path.realpath(path) == os.path.realpath(plan.root / AGENTS)
