"""The list of checks, and running them so that none can hide another."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from hames.config.schema import Config
from hames.config.seats import key_variables
from hames.core.errors import HamesError, system_error
from hames.core.outcome import Ending
from hames.core.secrets import Secrets
from hames.core.text import clean, one_line
from hames.guard.environment import without_secrets
from hames.upkeep.doctor import (
    canary,
    config,
    extensions,
    guests,
    guidance,
    keys,
    ledger,
    ports,
    rules,
    sandbox,
    schedules,
    skill_links,
)
from hames.upkeep.doctor.subject import Findings, NotRunError, Problem, Subject

MAX_CHARACTERS = 2000

Check = Callable[[Subject], Findings]
CHECKS: list[tuple[str, Check]] = [
    ("config", config.check),  # first, since it reads the config for the others
    ("profiles", config.check_profiles),
    ("rules", rules.check),
    ("keys", keys.check),
    ("ports", ports.check),
    ("skill_links", skill_links.check),
    ("guidance", guidance.check),
    ("extensions", extensions.check),
    ("sandbox", sandbox.check),
    ("canary", canary.check),
    ("ledger", ledger.check),
    ("guests", guests.check),
    ("schedules", schedules.check),
]


class Result(Struct, frozen=True):
    name: str
    status: Literal["passed", "failed", "not_run"]
    detail: str
    problems: list[Problem]


def examine(folder: Path) -> Iterator[Result]:
    with ExitStack() as stack:
        subject = Subject(folder, stack)
        for name, check in CHECKS:
            yield result_of(name, check, subject)


def result_of(name: str, check: Check, subject: Subject) -> Result:
    found: list[Problem | str] = []
    why_not = ""
    try:
        for one in check(subject):  # one at a time, to keep what it found before an error
            found.append(one)
    except NotRunError as error:
        why_not = str(error)
    except (Exception, SystemExit) as error:
        found.append(_as_problem(error))
    secrets = _secrets(subject)

    def shown(text: str) -> str:
        return one_line(clean(secrets.redact(text)), MAX_CHARACTERS)

    if problems := [Problem(shown(one.text), shown(one.fix)) for one in found if isinstance(one, Problem)]:
        return Result(name, "failed", "", list(dict.fromkeys(problems)))
    return Result(name, "not_run" if why_not else "passed", shown(why_not or " ".join(map(str, found))), [])


def _as_problem(error: BaseException) -> Problem:
    if isinstance(error, HamesError | Ending):
        return Problem(str(error), "Put that right, and run hames doctor again for the rest of this check.")
    if isinstance(error, OSError):
        return Problem(system_error(error).message, "Check that it exists, and that you may use it.")
    return Problem(f"The check broke: {error!r}.", "That is a fault in hames. Report it, with this line.")


def _secrets(subject: Subject) -> Secrets:
    """A plugin's error or a guest's output may quote one."""
    secrets, variables = Secrets(), key_variables(Config())
    with suppress(NotRunError):
        variables = key_variables(subject.config)
    without_secrets(variables, (), secrets)
    return secrets
