"""Prompt texts."""

from pathlib import Path

from hames.core.brief import Brief
from hames.core.events import CheckFinished
from hames.core.globs import as_typed
from hames.core.text import clean


def prompt(name: str, /, **values: object) -> str:
    template = (Path(__file__).parent / "prompts" / f"{name}.txt").read_text(encoding="utf-8")
    return clean(template.strip().format(**values))


def describe_failure(check: CheckFinished, output: str) -> str:
    code = check.result.exit_code
    ending = f"did not finish in {check.seconds:.0f} s" if code is None else f"fails (exit {code})"
    return f"`{check.result.command}` {ending}:\n```\n{output.strip()}\n```"


def terms(brief: Brief) -> str:
    """What the harness adds to a task."""
    goals = ", ".join(f"`{check.command}`" for check in brief.checks if check.goal)
    parts = [prompt("checks", commands=goals)] if goals else []
    if brief.scope:
        parts.append(prompt("scope", patterns=", ".join(as_typed(brief.scope))))
    if brief.read_only:
        parts.append(prompt("read_only"))
    return "\n\n".join(parts)
