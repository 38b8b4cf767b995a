"""What a caller asked for, and the brief that follows from it."""

import math
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from hames.config.schema import Config
from hames.core.brief import Brief, Check, Limits
from hames.core.errors import UsageError
from hames.core.project import Project
from hames.core.text import clean

DEFAULT_MAX_TURNS = 200
MAX_TASK_CHARACTERS = 1_000_000
MAX_SECONDS = 30 * 86400


class Options(Struct, frozen=True, kw_only=True):
    task: str
    folder: Path
    checks: Sequence[str] = ()
    no_check: bool = False
    require_verified: bool = False
    seat: str | None = None
    continue_last: bool = False
    resume: str | None = None
    max_turns: int | None = None
    max_usd: float | None = None
    max_seconds: float | None = None

    @property
    def resuming(self) -> bool:
        return self.continue_last or self.resume is not None


def validate(options: Options) -> None:
    try:
        msgspec.convert(msgspec.structs.asdict(options), Options)  # Python callers can pass anything
    except msgspec.ValidationError as error:
        raise UsageError("bad_usage", f"A bad argument: {str(error).replace('$.', '')}.") from None
    if problem := _problem(options):
        raise UsageError("bad_usage", problem)


def _problem(options: Options) -> str | None:
    if not options.task.strip() and not options.resuming:
        return 'The task is empty. Say what to do: hames run "fix the failing test" --check "pytest -q"'
    if len(options.task) > MAX_TASK_CHARACTERS:
        return f"The task is over {MAX_TASK_CHARACTERS:,} characters. Put the text in a file, and name it in the task."
    if options.continue_last and options.resume is not None:
        return "Give --continue or --resume, not both."
    if options.no_check and options.checks:
        return "Give --check or --no-check, not both."
    if not all(command.strip() for command in options.checks):
        return '--check is empty, so it could never fail. Give a command: --check "pytest -q"'
    if options.max_turns is not None and options.max_turns < 1:
        return "--max-turns must be at least 1."
    if options.max_usd is not None and not 0 <= options.max_usd < math.inf:
        return "--max-usd must be a number of dollars, 0 or more."
    if options.max_seconds is not None and not 0 < options.max_seconds <= MAX_SECONDS:
        return f"--max-seconds must be above 0, and at most {MAX_SECONDS}."
    if not options.folder.is_dir():
        return f"{options.folder} is not a folder."
    return None


def make_brief(options: Options, config: Config, project: Project, inherited: Brief | None) -> Brief:
    """A resumed run keeps the goal that it inherits. Limits are always this run's own."""
    if options.checks or options.no_check:
        folder = clean(str(project.start.relative_to(project.root)))
        checks = [Check(clean(command), folder, goal=True) for command in options.checks]
    elif inherited and (inherited.no_check or any(check.goal for check in inherited.checks)):
        checks = inherited.checks
    else:
        checks = [Check(command, ".", goal=False) for command in config.checks]
    budget = config.budget
    run_usd = budget.run_usd if options.max_usd is None else options.max_usd
    return Brief(
        clean(options.task).strip() or (inherited.task if inherited else ""),
        checks,
        Limits(options.max_turns or DEFAULT_MAX_TURNS, run_usd, options.max_seconds, budget.day_usd, budget.month_usd),
        options.require_verified or bool(inherited and inherited.require_verified and not options.no_check),
        no_check=not checks and (options.no_check or bool(inherited and inherited.no_check)),
    )
