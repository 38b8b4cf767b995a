"""From options to an outcome. Every front end comes through `perform`."""

import contextlib
import os
import shutil
from pathlib import Path

from hames.config import paths
from hames.config.load import load_config
from hames.config.schema import Config
from hames.config.seats import default_seat, key_variables, resolve_seat
from hames.core.errors import HamesError, UsageError
from hames.core.events import Listener, Notice, RunStarted
from hames.core.outcome import Outcome
from hames.core.project import Project
from hames.core.seat import Seat
from hames.core.text import clean
from hames.ledger.meter import require_price
from hames.ledger.store import Ledger
from hames.models.client import Client
from hames.runner.options import Options, make_brief, validate
from hames.runner.run import Run, Workshop
from hames.sessions.session import Session, find_log, latest_log
from hames.workspace.shell import Shell
from hames.workspace.snapshots import Snapshots


def perform(options: Options, show: Listener) -> Outcome:
    """Whatever can be refused is refused before a new session exists or anything is spent."""
    try:
        with contextlib.ExitStack() as stack:
            return _prepare(options, show, stack).complete()
    except OSError as error:
        place = f" {error.filename}" if error.filename else ""
        raise HamesError("system_error", f"Can't use{place}: {error.strerror or error}.") from error


def _prepare(options: Options, show: Listener, stack: contextlib.ExitStack) -> Run:
    validate(options)
    config, state, project = load_config(paths.config_file()), paths.state_folder(), _project(options.folder)

    if state == project.root:
        raise UsageError("bad_config", "HAMES_HOME is the project's own folder. Point it at a folder of its own.")

    session = None
    if options.resuming:
        log = latest_log(state, project) if options.resume is None else find_log(state, project, options.resume)
        session = stack.enter_context(contextlib.closing(Session.resume(log, show)))
    earlier = session.last_run if session else None
    finished = bool(session and session.last_outcome and session.last_outcome.exit_code == 0)
    has_task = bool(options.task.strip())
    if not has_task and not earlier:
        raise UsageError("bad_usage", "That session has no task to go on with. Give one.")
    brief = make_brief(options, config, project, earlier.brief if earlier and not (finished and has_task) else None)

    seat = _seat(config, options.seat or (earlier.seat if earlier else None), show)
    if brief.limits.has_budget:
        require_price(seat, state)
    ledger = stack.enter_context(contextlib.closing(Ledger(state)))
    snapshots = Snapshots(project, state)
    if seat.provider == "local":
        from hames.models.local.server import embedded

        seat = stack.enter_context(embedded(seat, lambda text: show(Notice(text))))
    client = stack.enter_context(contextlib.closing(Client(seat)))

    session = session or stack.enter_context(contextlib.closing(Session.create(state, project, show)))
    shell = stack.enter_context(contextlib.closing(Shell(session.outputs, key_variables(config))))
    workshop = Workshop(project, state, config, session, shell, snapshots, ledger)
    # A kill or a damaged log can leave a task that the model has never seen.
    must_tell = has_task or not session.conversation.mentions(brief.task)
    # Taking up a run with nothing new to say is the same run, so a restart doesn't refill its budget.
    run_id = earlier.id if earlier and not finished and not has_task else os.urandom(6).hex()
    started = RunStarted(run_id, brief, seat.name, seat.model, continues=bool(earlier) and not finished)
    return Run(workshop, started, client, has_task=must_tell)


def _project(folder: Path) -> Project:
    if not shutil.which("git"):
        raise UsageError("git_missing", "hames snapshots the project with git, which is not on PATH. Install git.")
    try:
        project = Project.around(folder)
    except FileNotFoundError:
        raise UsageError("not_a_project", "The current folder has been deleted. Change to one that exists.") from None
    if Path.home().resolve().is_relative_to(project.root):
        fix = "Run it inside a project's folder." if project.root == project.start else "Run `git init` here first."
        raise UsageError("not_a_project", f"The project would be all of {project.root}, too much to snapshot. {fix}")
    return project


def _seat(config: Config, named: str | None, show: Listener) -> Seat:
    name, why = (named, None) if named else default_seat(config)
    seat = resolve_seat(config, clean(name))
    if why:
        model = f"the embedded model {seat.model}" if seat.provider == "local" else f"seat '{name}' ({seat.model})"
        show(Notice(f"Using {model}: {why}."))
    return seat
