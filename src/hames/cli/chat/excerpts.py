"""The few lines that are shown of a tool's result."""

from typing import Any

from hames.cli.chat import paint
from hames.core.events import ToolResult
from hames.core.outcome import Outcome
from hames.core.text import count, one_line
from hames.runner.wording import verdict

RESULT_LINES = 4
CHILD_LINES = 3


def of_result(tool: str, result: ToolResult) -> list[str]:
    lines = _filled(result.text)
    if result.failed and len(lines) == 1:
        return paint.prose(f"  {one_line(lines[0], 400)}", fg="yellow")
    if not result.failed and tool == "read" and not result.image:
        lines = [count(len(result.text.splitlines()), "line")]
    if len(lines) > RESULT_LINES + 1:
        lines = [lines[0], f"… {count(len(lines) - RESULT_LINES, 'more line')}", *lines[1 - RESULT_LINES :]]
    style: dict[str, Any] = {"fg": "yellow"} if result.failed else {"dim": True}
    return [paint.cut(f"  {line}", **style) for line in lines]


def of_children(outcomes: dict[str, Outcome], result: ToolResult) -> list[str]:
    """By label, which ends in the child's number."""
    shown = [paint.cut(f"  {result.text.splitlines()[0]}")] if len(outcomes) > 1 else []  # the tally
    for label in sorted(outcomes, key=lambda label: label.rpartition(" ")[2].zfill(3)):
        outcome = outcomes[label]
        lines = _filled(outcome.answer) or [outcome.reason]
        if len(lines) > CHILD_LINES + 1:
            lines[CHILD_LINES:] = [f"… {count(len(lines) - CHILD_LINES, 'more line')}; see /output"]
        shown.append(paint.cut(f"  [{label}] {verdict(outcome)}", fg="yellow" if outcome.exit_code else None))
        shown += [paint.cut(f"    {line}", dim=True) for line in lines]
    if (ending := result.text.rpartition("\n\n")[2]).startswith("Changed meanwhile"):
        shown += paint.prose(f"  {ending}", fg="yellow")
    return shown


def _filled(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]
