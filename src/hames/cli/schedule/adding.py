"""`hames schedule add` and `hames schedule upkeep`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from hames.cli.flags import tz_option
from hames.cli.output import json_option, print_json, warn, write_line
from hames.cli.run import run
from hames.cli.schedule.jobs import now
from hames.cli.schedule.view import scheduler_line, show_job
from hames.cli.stdin import piped_input
from hames.config.paths import state_folder
from hames.core.errors import UsageError
from hames.core.project import Project, is_repository
from hames.core.text import clean, one_line, suggestion
from hames.runner.options import Options, validate
from hames.upkeep.schedules import editing
from hames.upkeep.schedules.environment import for_job, worth_keeping
from hames.upkeep.schedules.job import COMMAND_BY_STEP, DEFAULT_SECONDS, BriefWork, Job, Step, UpkeepWork, job_name
from hames.upkeep.schedules.overview import job_status
from hames.upkeep.schedules.schedulers.entry import Entry
from hames.upkeep.schedules.store import Store
from hames.upkeep.schedules.timetable import Timetable
from hames.workspace.location import find_project

# A job starts a new session each time, and trust for one occasion is no trust for every night.
NOT_FOR_JOBS = ("continue_last", "resume", "trust_project", "max_seconds", "as_json")
RUN_OPTIONS = [one for one in run.params if isinstance(one, click.Option) and one.name not in NOT_FOR_JOBS]
STANDARD_STEPS: list[Step] = ["cost", "tune"]
PROJECT_STEPS = ("memory-lint", "undo-prune")


@click.command()
@click.argument("name")
@click.argument("task", default="")
@click.option(
    "--cron", metavar="WHEN", required=True, help='Five fields, as in "30 2 * * mon-fri", or @daily and such.'
)
@tz_option
@click.option(
    "--upkeep", "steps", metavar="STEPS", multiple=True, help=f"Not a task, but: {', '.join(COMMAND_BY_STEP)}."
)
@click.option("--replace", "may_replace", is_flag=True, help="Replace the job of this name, if there is one.")
@click.option(
    "--max-seconds", metavar="N", type=float, default=DEFAULT_SECONDS, show_default=True, help="Limit a firing's time."
)
@json_option
def add(
    name: str,
    task: str,
    cron: str,
    tz: str,
    steps: tuple[str, ...],
    may_replace: bool,
    max_seconds: float,
    as_json: bool,
    **flags: Any,
) -> int:
    """Schedule a brief in this project, with the options of `hames run`, or some upkeep.

    A brief needs a budget: --max-usd, or budget.run_usd. Piped input joins the task.

    \b
      hames schedule add nightly "fix the failing tests" --cron "30 2 * * *" --check "pytest -q" --max-usd 0.50
      hames schedule add tidy --cron @weekly --upkeep doctor,memory-lint
    """
    name, added, kept, folder = job_name(name), now(), worth_keeping(), Path.cwd()
    timetable, variables = Timetable.parse(cron, tz, added), for_job(kept)
    work: BriefWork | UpkeepWork
    if steps:
        if task or flags["max_usd"] is not None or any(_as_typed(flags)):
            raise UsageError("bad_usage", "--upkeep takes no task, and of the options of a run only --max-seconds.")
        validate(Options(folder=folder, max_seconds=max_seconds))
        work, warnings = UpkeepWork(_steps(steps, folder)), []
    else:
        from hames.upkeep.schedules.vetting import vet

        task = clean("\n\n".join(part for part in (task, piped_input()) if part.strip()))
        if not task and flags["task_id"] is None:
            raise UsageError("bad_usage", "A job needs something to do. Give a task after its name, or --upkeep.")
        vetted = vet(Options(task=task, folder=folder, max_seconds=max_seconds, **flags), variables)
        typed = [*_as_typed(flags | {"seat": flags["seat"] or vetted.seat_to_name})]
        work, warnings = BriefWork(task, typed, vetted.max_usd), vetted.warnings
    job = Job(
        name=name,
        timetable=timetable,
        folder=_storable(str(folder)),
        work=work,
        max_seconds=max_seconds,
        environment=kept,
        added=added,
    )
    return _keep(job, may_replace, warnings, as_json)


add.params[-1:-1] = RUN_OPTIONS  # before --json, which comes last in every command


@click.command()
@tz_option
@json_option
def upkeep(tz: str, as_json: bool) -> int:
    """Set up the standard upkeep: import, refresh the cost report and tune, every fifteen minutes.

    It is the job named upkeep, and setting it up again is harmless.

    \b
      hames schedule upkeep
    """
    store, added, kept = Store(state_folder()), now(), worth_keeping()
    for_job(kept)  # which refuses a bad env file
    job = Job(
        name="upkeep",
        timetable=Timetable.parse("*/15 * * * *", tz, added),
        folder=_storable(str(store.folder)),  # so that no project's config counts
        work=UpkeepWork(STANDARD_STEPS),
        max_seconds=DEFAULT_SECONDS,
        environment=kept,
        added=added,
    )
    if job.name in store.names() and job_status(store, job.name, added).summary not in (None, job.summary):
        raise UsageError("job_exists", "Another job has the name upkeep. First: hames schedule remove upkeep")
    return _keep(job, True, [], as_json)


def _keep(job: Job, may_replace: bool, warnings: list[str], as_json: bool) -> int:
    store = Store(state_folder())
    Entry(store).require_plain_path()
    was_in = job_status(store, job.name, job.added).folder
    scheduler = editing.add(store, job, may_replace)
    if was_in and was_in != job.folder:
        warnings.append(f"The job has moved: it ran in {was_in}, and will now run in {job.folder}.")
    status, root = job_status(store, job.name, job.added), Project.around(Path(job.folder)).root
    if is_repository(root) and Path(sys.prefix).resolve().is_relative_to(root):
        problem = "This hames is installed in the project, where a run could change what the scheduler starts."
        warnings.append(f"{problem} Install it elsewhere, and then: hames schedule install")
    warnings += filter(None, [scheduler.caveat, scheduler.problem])
    if as_json:
        print_json({"job": status, "scheduler": scheduler, "warnings": warnings})
        return 0
    show_job(status)
    if isinstance(job.work, UpkeepWork) and "cost" in job.work.steps:
        write_line(sys.stdout, f"  the cost report will be {store.cost_report}")
    write_line(sys.stdout, f"{scheduler_line(scheduler)} To try the job now: hames schedule run {job.name}")
    warn(warnings)
    return 0


def _as_typed(flags: dict[str, Any]) -> Iterator[str]:
    """Flags are stored, and not fields, since flags are what hames promises to keep."""
    for option in RUN_OPTIONS:
        value = flags[option.name or ""]
        if option.is_flag:
            if value:
                yield option.opts[0]
        elif option.name != "max_usd" and value is not None:
            yield from (_storable(f"{option.opts[0]}={one}") for one in (value if option.multiple else [value]))


def _steps(typed: tuple[str, ...], folder: Path) -> list[Step]:
    known = {str(step): step for step in COMMAND_BY_STEP}
    names = ["-".join(part.lower().split()) for part in ",".join(typed).split(",") if part.strip()] or [""]
    for name in names:
        if name not in known:
            problem = f"--upkeep takes {', '.join(known)}, but not '{one_line(name, 40)}'."
            raise UsageError("bad_usage", problem + suggestion(name[:40], list(known)))
    if any(name in PROJECT_STEPS for name in names):
        find_project(folder, state_folder())
    return [known[name] for name in dict.fromkeys(names)]


def _storable(text: str) -> str:
    if clean(text) != text:
        raise UsageError(
            "bad_usage", f"'{one_line(clean(text), 200)}' is not UTF-8, so a job can't hold it. Rename or retype it."
        )
    return text
