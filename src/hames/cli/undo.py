import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import click

from hames.cli import completion
from hames.cli.flags import dry_run_option
from hames.cli.output import json_option, print_json, print_result, write_diff, write_line
from hames.cli.wording import Line
from hames.config.paths import state_folder
from hames.core.errors import HamesError, UsageError
from hames.core.text import clean, count, one_line
from hames.runner.policy import Policy
from hames.workspace import prune
from hames.workspace.history import History
from hames.workspace.location import find_project
from hames.workspace.snapshots import Snapshots
from hames.workspace.undo import Reversal, reverse

MAX_LINES = 40
PAST_TENSE = {"undo": "Undid", "redo": "Redid"}


@click.command()
@click.argument("session", default="", shell_complete=completion.sessions)
@click.option("--list", "listing", is_flag=True, help="List the runs that can be undone.")
@dry_run_option
@click.option("--redo", is_flag=True, help="Take back the last undo.")
@click.option("--force", is_flag=True, help="Undo even files that were edited after the run.")
@click.option("--prune", "pruning", is_flag=True, help="Drop old snapshots now.")
@json_option
def undo(session: str, listing: bool, dry_run: bool, redo: bool, force: bool, pruning: bool, as_json: bool) -> int:
    """Restore what a session's last run changed.

    With no SESSION, it is the last run that changed this project. Repeat it to go back run by run.

    \b
      hames undo --dry-run
      hames undo
      hames undo --redo
    """
    if listing + pruning + (dry_run or redo or force) > 1 or (redo and force):
        raise UsageError("bad_usage", "--list and --prune stand alone, and --force is not for --redo.")
    if pruning and session:
        raise UsageError("bad_usage", "--prune covers the whole project. Leave out the session.")
    state = state_folder()
    project = find_project(Path(), state)
    history, snapshots = History(project, state), Snapshots(project, state)
    if session and not history.entries(session.strip().lower()):
        _require_session(state, session)
    if listing:
        return _list(history, snapshots, session, as_json)
    if pruning:
        size = prune.prune(history, snapshots, Policy(project, state).layers.config.undo)
        if size is None:
            raise HamesError("project_busy", "A run is using this project's snapshots. Try again when it has ended.")
        runs = len(history.entries())
        summary = f"The snapshots take {size / 2**20:.1f} MiB, for {count(runs, 'run')}."
        print_result({"bytes": size, "runs": runs}, summary, as_json)
        return 0
    reversal, patch = reverse(history, snapshots, session, redo, force, dry_run)
    _report(reversal, "redo" if redo else "undo", patch, as_json)
    return 0


def _require_session(state: Path, session: str) -> None:
    from hames.sessions.catalogue import find_anywhere

    try:
        find_anywhere(state, session, with_children=True)
    except UsageError as error:
        if error.code == "no_session":
            problem = f"There is no session '{one_line(session, 40)}'."
            raise UsageError("no_session", f"{problem} See: hames undo --list") from None


def _report(reversal: Reversal, action: str, patch: str | None, as_json: bool) -> None:
    plan, entry = reversal.plan, reversal.entry
    if as_json:
        left = {clean(path): clean(why) for path, why in plan.left.items()}
        conflicts = [clean(path) for path in plan.conflicts]
        heading = {"action": action, "applied": patch is None, "session": entry.session, "task": entry.task}
        print_json(heading | {"paths": _steps(reversal), "left": left, "conflicts": conflicts, "diff": patch})
        return
    write_diff(sys.stdout, patch or "")
    for text, style in path_lines(reversal, "; --json lists them all"):
        write_line(sys.stdout, text, **style)
    done = PAST_TENSE[action] if patch is None else f"Would {action}"
    write_line(sys.stdout, f"{done} {extent(reversal)}, session {entry.session}.", bold=True)


def extent(reversal: Reversal) -> str:
    return f'"{one_line(reversal.entry.task, 60)}": {count(len(reversal.plan.steps), "path")}'


def path_lines(reversal: Reversal, if_cut: str = "") -> Iterator[Line]:
    plan = reversal.plan
    by_colour = {
        None: [f"{verb:8} {path}" for path, verb in _steps(reversal).items()],
        "yellow": [f"{'left':8} {path}, which {why}" for path, why in plan.left.items()],
        "red": [f"{'conflict':8} {path} was changed afterwards" for path in plan.conflicts],
    }
    for colour, lines in by_colour.items():
        for line in lines[:MAX_LINES]:
            yield line.replace("\n", " "), {"fg": colour} if colour else {}
        if len(lines) > MAX_LINES:
            yield f"… and {len(lines) - MAX_LINES:,} more{if_cut}", {}
    if reversal.follows_a_kill:
        yield "The session's run before this one was killed. What it changed takes another undo.", {"fg": "yellow"}
    elif reversal.follows_unfinished_work:
        yield "This run took up an earlier one. What that changed takes another undo.", {"fg": "yellow"}


def _steps(reversal: Reversal) -> dict[str, str]:
    plan = reversal.plan
    return {clean(f"{path}/" if plan.is_folder(path) else path): plan.action(path) for path in plan.steps}


def _list(history: History, snapshots: Snapshots, session: str, as_json: bool) -> int:
    runs = []
    for entry in reversed(history.entries(session.strip().lower())):
        after = entry.after.tree if entry.after else None
        known = after and snapshots.has(after) and snapshots.has(entry.before.tree)
        changed = [clean(path) for path in snapshots.changed(entry.before.tree, after)] if after and known else None
        status = "applied" if after else "unfinished"
        if entry.undone:
            status = "undone"
        time = datetime.fromtimestamp(entry.time, UTC).replace(microsecond=0)
        runs.append({"session": entry.session, "time": time, "status": status, "task": entry.task, "changed": changed})
        if not as_json:
            files = "" if changed is None else count(len(changed), "file")
            line = f"{entry.session}  {time.astimezone():%Y-%m-%d %H:%M}  {status:10} {files:>9}"
            write_line(sys.stdout, f"{line}  {one_line(entry.task, 60)}")
    if as_json:
        print_json({"runs": runs})
    elif not runs:
        write_line(sys.stdout, "There is no run to undo.")
    return 0
