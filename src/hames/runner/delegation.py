"""The `delegate` tool. Whatever is wrong with a fan-out is refused before any child starts."""

import os
from collections import Counter
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from hames.agent.padding import padding_in
from hames.agent.prompt import prompt
from hames.core.errors import HamesError
from hames.core.events import ToolSpec
from hames.core.outcome import Outcome
from hames.core.text import clip, count, listed, one_line
from hames.runner import scopes
from hames.runner.children import Child, Children, seat_for
from hames.runner.supplies import Supplies
from hames.runner.wording import tally, verdict
from hames.runner.workshop import RunContext
from hames.tools.base import Arguments, Output, Tool, ToolError

MOST_TASKS = 20
MOST_WITHOUT_GAP_CHECK = 5
MOST_GAPS_SHOWN = 40
MAX_CHECK_CHARACTERS = 1500


class Task(Arguments, frozen=True):
    task: Annotated[str, Meta(pattern=r"\S")]
    scope: Annotated[list[str], Meta(min_length=1)]
    role: str | None = None
    guesses: str | None = None
    check: str | None = None


class DelegateArguments(Arguments, frozen=True):
    tasks: Annotated[list[Task], Meta(min_length=1, max_length=MOST_TASKS)]
    covers: list[str] | None = None


def delegate(arguments: DelegateArguments, context: RunContext) -> Output:
    children = [_child(task, number, context) for number, task in enumerate(arguments.tasks, 1)]
    if report := _gap_check(children, arguments.covers, context):
        return Output(report)
    writers = {number: child.scope for number, child in enumerate(children, 1) if not child.role.read_only}
    if shared := list(scopes.overlaps(writers)):
        raise ToolError(f"No child was started: writers can't share files, and {'; '.join(shared)}.")
    return run_children(children, context)


def run_children(children: list[Child], context: RunContext) -> Output:
    changes = context.changes
    assert changes
    writable = [path for child in children if not child.role.read_only for path in child.scope]
    if writable:
        changes.update("checkpoint")
    before = changes.tree
    endings = Children(context).run(children)
    states = Counter(outcome.state for outcome, _ in endings)
    parts = [f"{count(len(children), 'task')}: {tally(states)}."]
    narrow = replace(context, output_limit=context.output_limit // (len(children) + 1))
    for number, (child, (outcome, failing)) in enumerate(zip(children, endings, strict=True), 1):
        parts.append(f"[{number}] {child.role.name}: {_conclusion(outcome, failing, narrow)}")
    if writable:
        changes.update("checkpoint")
        changed = changes.snapshots.changed(before, changes.tree)
        if strays := [path for path in changed if not scopes.holds(writable, path)]:
            parts.append(f"Changed meanwhile, outside every child's scope: {listed(strays)}")
    return Output("\n\n".join(parts), failed=not states.keys() & {"success", "no-op"})


def with_template(task: str, role_reads: bool, scope: list[str], context: RunContext) -> str:
    project = context.shop.project
    shown = ", ".join(os.path.relpath(project.root / path, project.start) for path in scope)
    rule = "Look there, and change nothing." if role_reads else "Change nothing outside it."
    return prompt("child", task=task.strip(), scope=shown, rule=rule)


def _child(task: Task, number: int, context: RunContext) -> Child:
    shop, guesses, check = context.shop, (task.guesses or "").strip(), (task.check or "").strip()
    try:
        role = shop.supplies.role(task.role or "explore")
        if problem := padding_in(f"{task.task}\n{guesses}"):
            raise ToolError(f"{problem}.")
        if shop.read_only and not role.read_only:
            raise ToolError(f"this agent is read-only, so its children are too. The role '{role.name}' writes.")
        scope = [scopes.from_top(name, shop.project) for name in task.scope]
        seat = seat_for(role, context)
    except (HamesError, ToolError) as error:
        raise ToolError(f"No child was started. Task {number}: {error}") from None
    if check:
        context.vet_command(check)
    text = with_template(task.task, role.read_only, scope, context)
    if guesses:
        text += f"\n\n{prompt('child_guesses', guesses=guesses)}"
    return Child(task.task, text, role, seat, scope, check or None)


def _gap_check(children: list[Child], covers: list[str] | None, context: RunContext) -> str | None:
    """The report, unless these very scopes have had one."""
    key = sorted(child.scope for child in children)
    if len(children) <= MOST_WITHOUT_GAP_CHECK or key in context.tab.gap_checks:
        return None
    every = [path for child in children for path in child.scope]
    whole = [scopes.from_top(name, context.shop.project) for name in covers or ()] or [os.path.commonpath(every) or "."]
    context.tab.gap_checks.append(key)
    assert context.changes
    context.changes.update("checkpoint")
    gaps = scopes.uncovered(context.changes.snapshots.files(context.changes.tree), whole, every)
    more = f", and {len(gaps) - MOST_GAPS_SHOWN} more" if len(gaps) > MOST_GAPS_SHOWN else ""
    shared = "; ".join(scopes.overlaps({number: child.scope for number, child in enumerate(children, 1)}))
    return (
        f"Gap check for {len(children)} tasks. No child was started.\n"
        f"Overlapping: {one_line(shared, 3000) or 'nothing'}\n"
        f"Uncovered in {', '.join(whole)}: {', '.join(gaps[:MOST_GAPS_SHOWN]) or 'nothing'}{more}\n"
        "Mend the scopes, or send the same ones again to start."
    )


def _conclusion(outcome: Outcome, failing: str, context: RunContext) -> str:
    lines = [verdict(outcome)]
    if outcome.state not in ("success", "no-op"):
        lines.append(one_line(outcome.reason, 400))
    if outcome.changed:
        lines.append(f"Changed: {listed(outcome.changed)}")
    output = f"\nIts check printed:\n{clip(failing.strip(), MAX_CHECK_CHARACTERS)}" if failing.strip() else ""
    return "\n".join([*lines, context.fitted(outcome.answer + output)]).strip()


def make_tool(supplies: Supplies) -> Tool:
    text, texts = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
    properties = {"task": text, "scope": texts, "role": text, "guesses": text, "check": text}
    tasks = {"type": "array", "items": {"type": "object", "properties": properties, "required": ["task", "scope"]}}
    parameters = {"type": "object", "properties": {"tasks": tasks, "covers": texts}, "required": ["tasks"]}
    about = "Give tasks to subagents. They run in parallel, each in a fresh context, and return only a conclusion."
    usable = (role for role in supplies.roles.values() if not padding_in(role.instructions))
    roles = "\n".join(f"- {role.name}: {one_line(role.description, 160)}" for role in usable)
    guidance = prompt("delegate", roles=roles)
    return Tool(ToolSpec("delegate", about, parameters), DelegateArguments, delegate, guidance=guidance)
