"""Whether each seat and MCP server has its key. No key is shown, and none is sent anywhere."""

import re
from collections.abc import Iterator
from contextlib import suppress

from hames.config.schema import Config
from hames.config.seats import default_seat, resolve_seat
from hames.core.errors import HamesError
from hames.core.seat import Seat
from hames.core.secrets import TOKEN, Secrets
from hames.core.text import listed
from hames.extensions.mcp.remote import UnusableError
from hames.extensions.mcp.settings import Settings
from hames.models.local.server import GET_EXTRA, has_extra
from hames.upkeep.doctor.rules import is_retired, rules_of, uses_default_seat
from hames.upkeep.doctor.subject import Findings, Problem, Subject

LIKE_A_KEY = re.compile(r"(?=.*[a-z])(?=.*\d)\w{20,}")


def check(subject: Subject) -> Findings:
    by_variable: dict[str, list[str]] = {}
    for seat in _seats(subject):
        if seat.api_key_env:
            by_variable.setdefault(seat.api_key_env, []).append(seat.name)
        elif seat.provider == "local" and not has_extra():
            yield Problem(f"The seat '{seat.name}' runs the embedded model, which is not installed.", GET_EXTRA)
    for variable, names in by_variable.items():
        yield from _key_problems(subject.config, variable, names)
    yield from _server_problems(subject)
    yield f"Set: {listed(list(by_variable))}." if by_variable else "No seat needs one."


def _seats(subject: Subject) -> Iterator[Seat]:
    """One that is missing or badly written is another check's to report."""
    config = subject.config
    names = [*config.seats, *(rule.seat for rule in rules_of(subject.layers))]
    with suppress(HamesError):
        names += [role.seat for role in subject.supplies.roles.values() if role.seat and role.name not in config.roles]
    with suppress(HamesError):
        if uses_default_seat(config):
            names.append(default_seat(config)[0])
    for name in dict.fromkeys(name for name in names if not is_retired(name, config)):
        with suppress(HamesError):
            yield resolve_seat(config, name, needs_key=False)


def _key_problems(config: Config, variable: str, names: list[str]) -> Iterator[Problem]:
    try:
        resolve_seat(config, names[0])
    except HamesError as error:
        seats = f"{'seats' if len(names) > 1 else 'seat'} {listed(names)}"
        if error.code != "missing_key":
            yield Problem(error.message, f"export {variable}=... with the key alone, for the {seats}.")
        elif TOKEN.fullmatch(variable) or LIKE_A_KEY.fullmatch(variable):
            problem = f"api_key_env of the {seats} names no variable that is set, and looks like the key itself."
            yield Problem(problem, "Put the key in an environment variable, and give that variable's name.")
        else:
            yield Problem(f"{variable} is not set, for the {seats}.", f"export {variable}=...")


def _server_problems(subject: Subject) -> Iterator[Problem]:
    for name, server in subject.config.mcp.items():
        if not server.enabled:
            continue
        settings = Settings(name, server, subject.project.root, subject.state, {}, Secrets())
        needs = (settings.command, settings.variables) if server.command else (settings.url, settings.headers)
        try:
            for fill_in in (*needs, settings.client_secret):
                fill_in()
        except UnusableError as error:
            fix = f"Put that right, or disable the server in {subject.layers.sources['mcp', name][-1]}."
            yield Problem(str(settings.error(str(error))), fix)
