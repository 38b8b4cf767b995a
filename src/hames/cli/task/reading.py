"""Those commands of `hames task` that only read."""

import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

import click
from msgspec.structs import asdict

from hames.cli import completion
from hames.cli.errand import on_behalf
from hames.cli.flags import all_option
from hames.cli.output import json_option, print_json, warn, write_line
from hames.cli.task.summary import summary
from hames.config.paths import state_folder
from hames.core.errors import UsageError
from hames.core.project import Project
from hames.core.text import count, folded, one_line
from hames.notebook.tasks.entry import Status
from hames.notebook.tasks.store import Notebook
from hames.notebook.tasks.task import Task

MOST_MATCHES_SHOWN = 3


@click.command()
@click.argument("id", shell_complete=completion.tasks)
@click.option(
    "--max-tokens",
    metavar="N",
    type=click.IntRange(300),
    default=2000,
    show_default=True,
    help="Fit the briefing into this.",
)
@json_option
def show(id: str, max_tokens: int, as_json: bool) -> int:
    """Print the briefing for whoever takes a task over.

    \b
      hames task show k3m9
    """
    from hames.notebook.tasks.briefing import Briefing
    from hames.notebook.tasks.code import Code
    from hames.notebook.tasks.sessions import bind_session, sessions_around
    from hames.notebook.tasks.trust import TrustedChecks
    from hames.workspace.location import find_project

    state = state_folder()
    project = find_project(Path(), state)
    found = Notebook(project).task(id)
    briefing = Briefing(found, Code(project, state), bool(TrustedChecks(state, project).lacking([found])))
    text = briefing.text(max_tokens, _how_to_go_on(found))
    for session in [errand.session] if (errand := on_behalf()) else sessions_around().values():
        bind_session(state, session, found.id, wrote=False)
    if as_json:
        standing: dict[str, object] = {"stale": briefing.is_stale, "changed": briefing.movement.paths}
        standing |= {"needs_person": bool(found.doubt)}
        standing |= {"overclaim": found.handoffs[-1].overclaim if found.handoffs else None}
        print_json(summary(found) | standing | {"briefing": text, "warnings": found.warnings})
    else:
        write_line(sys.stdout, text)
    return 0


@click.command("list")
@click.option(
    "--status",
    "statuses",
    multiple=True,
    type=click.Choice(get_args(Status), case_sensitive=False),
    help="Only the tasks with this status. Can be repeated.",
)
@json_option
def list_tasks(statuses: tuple[str, ...], as_json: bool) -> int:
    """List this project's tasks: the open ones first, and the latest first.

    \b
      hames task list
      hames task list --status claimed --status blocked
    """
    tasks = _notebook().tasks()
    rows = [row for row, _ in _in_order(tasks) if not statuses or row["status"] in statuses]
    if as_json:
        print_json({"tasks": rows, "warnings": _warnings(tasks)})
        return 0
    none = "No task has that status." if tasks else "There is no task here. Start one with: hames task new TITLE"
    write_line(sys.stdout, "\n".join(map(_line, rows)) or none)
    warn(_warnings(tasks))
    return 0


@click.command()
@click.argument("id", shell_complete=completion.tasks)
@json_option
def log(id: str, as_json: bool) -> int:
    """Print every entry of a task in full, the oldest first.

    \b
      hames task log k3m9
    """
    from hames.notebook.tasks.telling import as_json_object, told_in_full

    found = _notebook().task(id)
    if as_json:
        whole = {"entries": [*map(as_json_object, found.entries)], "notes": found.notes, "warnings": found.warnings}
        print_json(summary(found) | whole)
        return 0
    write_line(sys.stdout, _line(summary(found)), bold=True)
    for text in told_in_full(found.entries, found.notes):
        write_line(sys.stdout, f"\n{text}")
    warn(found.warnings)
    return 0


@click.command()
@click.argument("words", nargs=-1, required=True)
@json_option
def search(words: tuple[str, ...], as_json: bool) -> int:
    """Find the tasks that have all these words, anywhere in their history.

    \b
      hames task search login cookie
    """
    from hames.notebook.tasks.search import lines_with

    if not (wanted := folded(" ".join(words)).split()):
        raise UsageError("bad_usage", "Give a word to look for: hames task search WORDS")
    tasks = _notebook().tasks()
    found = [(row, matches) for row, one in _in_order(tasks) if (matches := lines_with(one, wanted))]
    if as_json:
        print_json({"tasks": [row | {"matches": matches} for row, matches in found], "warnings": _warnings(tasks)})
        return 0
    for row, matches in found:
        write_line(sys.stdout, "\n    ".join([_line(row), *matches[:MOST_MATCHES_SHOWN]]))
    write_line(sys.stdout, f"{count(len(found), 'task')} of {len(tasks):,}.", dim=True)
    warn(_warnings(tasks))
    return 0


@click.command()
@all_option
@json_option
def stats(everywhere: bool, as_json: bool) -> int:
    """Count handoffs, switches between agents and rejections, by week and agent.

    --all knows the projects in which you have written to a task.

    \b
      hames task stats
      hames task stats --all
    """
    from hames.cli.tables import write_table
    from hames.notebook.tasks.stats import Counts, by_week_and_agent, known_projects

    projects = list(dict.fromkeys([_notebook().project.root, *(known_projects(state_folder()) if everywhere else ())]))
    tasks = [one for root in projects for one in Notebook(Project(root, root)).tasks()]
    rows = [
        {"week": str(week), "agent": agent} | asdict(row) for (week, agent), row in by_week_and_agent(tasks).items()
    ]
    total = {name: sum(int(row[name]) for row in rows) for name in Counts.__struct_fields__}
    statuses = Counter({one.id: one.status for one in sorted(tasks, key=lambda one: one.revision)}.values())
    if as_json:
        print_json({"rows": rows, "total": total, "tasks": statuses, "warnings": _warnings(tasks)})
        return 0
    table = [["week", "agent", *total], *(row.values() for row in rows), ["total", "", *total.values()]]
    write_table([[*map(str, row)] for row in table], 2, has_total=True)
    write_line(
        sys.stdout, ", ".join([count(statuses.total(), "task"), *(f"{n} {name}" for name, n in statuses.items())])
    )
    warn(_warnings(tasks))
    return 0


def _notebook() -> Notebook:
    return Notebook(Project.around(Path()))


def _in_order(tasks: list[Task]) -> list[tuple[dict[str, object], Task]]:
    rows = [(summary(one), one) for one in tasks]
    return sorted(rows, key=lambda row: (row[0]["status"] == "accepted", -row[1].updated, row[1].id))


def _line(row: dict[str, object]) -> str:
    agent, title = one_line(str(row["agent"] or ""), 10), one_line(str(row["title"]), 100)
    flag = "(diverged) " if row["diverged"] else ""
    return f"{one_line(str(row['id']), 40)}  {row['status']:8}  r{row['revision']:<3} {agent:10} {flag}{title}"


def _how_to_go_on(found: Task) -> str:
    if found.status == "claimed" and len(found.heads) == 1:
        return (
            f"Another agent or a person judges it: hames task accept {found.id} --agent NAME, or reject with --finding"
        )
    if found.status == "accepted" and len(found.heads) <= 1:
        return ""
    return f"To hand off: hames task handoff {found.id} --expect {found.revision} --agent NAME --summary TEXT"


def _warnings(tasks: Iterable[Task]) -> list[str]:
    return [warning for one in tasks for warning in one.warnings]
