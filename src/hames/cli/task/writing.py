"""Those commands of `hames task` that write an entry."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from hames.cli import completion
from hames.cli.errand import on_behalf
from hames.cli.output import json_option, print_json, warn, write_line
from hames.cli.run_flags import grant_options, sandbox_option, trust_option
from hames.cli.screen import Screen
from hames.cli.stdin import piped_input
from hames.cli.task.summary import summary
from hames.cli.wording import FAILURE_LINES
from hames.core.text import count
from hames.notebook.tasks.entry import Evidence
from hames.notebook.tasks.moves import Refused
from hames.notebook.tasks.task import Task
from hames.notebook.tasks.telling import WHOLE, as_json_object, quoted, told_in_full, verdict_of
from hames.runner.options import Options
from hames.runner.tasks.clerk import Clerk
from hames.runner.tasks.writing import draft

EXPECT_HELP = "The revision that you read. If the task has moved on, nothing is written."

agent_option = click.option("--agent", metavar="NAME", required=True, help="Who you are: claude, codex, human…")
expect_option = click.option("--expect", metavar="REVISION", type=click.IntRange(0), help=EXPECT_HELP)


def _or_piped(text: str) -> str:
    return piped_input() if text == "-" else text


@click.command()
@click.argument("title")
@click.option("--goal", type=_or_piped, metavar="TEXT", default="", help="What is wanted, and why. - reads stdin.")
@click.option("--check", "checks", metavar="CMD", multiple=True, help="Must pass for it to be done. Can be repeated.")
@click.option("--scope", metavar="GLOB", multiple=True, help="Runs may change only these files. Can be repeated.")
@json_option
def new(title: str, goal: str, checks: tuple[str, ...], scope: tuple[str, ...], as_json: bool) -> int:
    """Start a task.

    \b
      hames task new "Fix the login" --goal "It fails once the cookie expires." --check "pytest -q"
    """
    entry = draft(kind="task", agent="", title=title, text=goal, checks=checks, scope=scope)
    return _write(lambda clerk: clerk.start(entry), as_json, {})


@click.command()
@click.argument("id", shell_complete=completion.tasks)
@click.option("--expect", metavar="REVISION", type=click.IntRange(0), required=True, help=EXPECT_HELP)
@agent_option
@click.option(
    "--summary", "text", type=_or_piped, metavar="TEXT", required=True, help="What you did, and found. - reads stdin."
)
@click.option("--next", "step", metavar="TEXT", default="", help="What to do next.")
@click.option("--decision", "decisions", metavar="TEXT", multiple=True, help="A choice, and why. Can be repeated.")
@click.option("--blocker", "blockers", metavar="TEXT", multiple=True, help="What stops the work. Can be repeated.")
@click.option("--done", is_flag=True, help="Claim that it is done. hames runs the task's checks first.")
@click.option("--check", "checks", metavar="CMD", multiple=True, help="Replace the task's checks. For a person only.")
@trust_option
@grant_options
@sandbox_option
@json_option
def handoff(id: str, expect: int, step: str, as_json: bool, **flags: Any) -> int:
    """Record where you leave a task.

    \b
      hames task handoff k3m9 --expect 0 --agent claude --summary "Found the cause." --next "Mend the path."
      hames task handoff k3m9 --expect 1 --agent codex --summary "Mended the path." --done
    """
    fields = {name: flags.pop(name) for name in ("agent", "text", "decisions", "blockers", "done", "checks")}
    return _write(lambda clerk: clerk.add(id, draft(kind="handoff", next=step, **fields), expect), as_json, flags)


@click.command()
@click.argument("id", shell_complete=completion.tasks)
@agent_option
@expect_option
@trust_option
@grant_options
@sandbox_option
@json_option
def accept(id: str, agent: str, expect: int | None, as_json: bool, **flags: Any) -> int:
    """Accept another's claim. hames runs the task's checks again.

    \b
      hames task accept k3m9 --agent human
    """
    return _write(lambda clerk: clerk.add(id, draft(kind="accept", agent=agent), expect), as_json, flags)


@click.command()
@click.argument("id", shell_complete=completion.tasks)
@click.argument("more", metavar="", nargs=-1)
@agent_option
@click.option(
    "--finding", "findings", metavar="TEXT", multiple=True, required=True, help="What is wrong. Can be repeated."
)
@expect_option
@json_option
def reject(
    id: str, more: tuple[str, ...], agent: str, findings: tuple[str, ...], expect: int | None, as_json: bool
) -> int:
    """Reject a claim, or reopen an accepted task, with what is wrong.

    \b
      hames task reject k3m9 --agent human --finding "Logging out still fails."
    """
    entry = draft(kind="reject", agent=agent, findings=findings + more)
    return _write(lambda clerk: clerk.add(id, entry, expect), as_json, {})


def _write(act: Callable[[Clerk], Task], as_json: bool, flags: dict[str, Any]) -> int:
    if errand := on_behalf():
        flags = {"sandbox": errand.sandbox, "allow_hosts": errand.hosts, "allow_ports": errand.ports}
        flags |= {"allow_read": errand.read, "allow_write": errand.write}
    try:
        written = act(Clerk(Options(folder=Path(), **flags), errand, Screen(sys.stderr).show))
    except Refused as refusal:
        return _refuse(refusal, as_json)
    warn(written.warnings)
    if as_json:
        last = written.entries[-1]
        print_json(summary(written) | ({"overclaim": last.overclaim} if last.kind == "handoff" else {}))
    else:
        write_line(sys.stdout, f"Task {written.id} is {written.status}, at revision {written.revision}.")
    return 0


def _refuse(refusal: Refused, as_json: bool) -> int:
    if as_json:
        error = {"code": refusal.code, "message": refusal.message}
        print_json({"error": error, "missed": [*map(as_json_object, refusal.missed)], "evidence": refusal.evidence})
        return 1
    for text in (*told_in_full(refusal.missed, {}), *map(_end_of_check, refusal.evidence)):
        write_line(sys.stderr, f"{text.strip()}\n")
    write_line(sys.stderr, f"hames: {refusal.message}")
    return 1


def _end_of_check(evidence: Evidence) -> str:
    lines = "\n".join(evidence.output).rstrip().splitlines()
    left_out = len(lines) - FAILURE_LINES
    cut = [f"… {count(left_out, 'earlier line')}, which --json gives"] if left_out > 0 else []
    return "\n".join([verdict_of(evidence), *cut, quoted("\n".join(lines[-FAILURE_LINES:]), WHOLE)])
