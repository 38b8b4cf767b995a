"""Whether every rule names a seat that exists, is not retired and can do what is asked of it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from msgspec import Struct

from hames.config.layers import Layers
from hames.config.load import read_config
from hames.config.paths import config_file, tuned_file
from hames.config.profiles import BUILT_IN
from hames.config.schema import Config, RoleConfig, SeatConfig
from hames.config.seats import default_seat, resolve_seat, seats_named, working_seat
from hames.config.tuned import parse_tuned
from hames.core.errors import HamesError
from hames.core.role import AGENT, IMPLEMENT, Role
from hames.core.seat import Seat
from hames.core.text import count, suggestion
from hames.ledger.prices import rates_for
from hames.runner.judging.seats import classifier_of, judging_seat
from hames.upkeep.doctor.config import profiles_in_use
from hames.upkeep.doctor.subject import Findings, Problem, Subject

ANOTHER = "Name another seat there"


class Rule(Struct, frozen=True):
    where: str
    seat: str
    fix: str = ANOTHER
    needs_table: bool = False  # otherwise a provider, or provider/model, will do
    use: Literal["work", "judge"] | None = "work"


def check(subject: Subject) -> Findings:
    config, seen = subject.config, set[Rule]()
    for layers in _under_each_profile(subject):
        for rule in rules_of(layers):
            seen.add(rule)
            yield from problems_of(rule, layers.config)
    if uses_default_seat(config) and not config.seat:
        try:
            name, why = default_seat(config)
            fix = f'Put seat = "NAME" first in {config_file()}'
            yield from problems_of(Rule(f"The default, since {why},", name, fix), config)
        except HamesError:
            yield Problem("There are several seats, and no default.", f'Put seat = "NAME" first in {config_file()}.')
    for rule in (*_pins(subject.layers), *_tuned_values(), *_roles(subject)):
        seen.add(rule)
        yield from problems_of(rule, config)
    roles = subject.supplies.roles
    for name in (name for name in config.roles if name not in roles):
        paths = [files[-1] for key, files in subject.layers.sources.items() if key[:2] == ("roles", name)]
        table = f"[roles.{name}]" + (f" in {paths[-1]}" if paths else "")
        fix = "Correct the name, or move the table to the config of the project that has this role."
        yield Problem(f"{table} is for a role that doesn't exist.{suggestion(name, list(roles))}", fix)
    for name, lane in config.lanes.items():
        if (role := (lane.role or name).strip().lower()) not in roles:
            problem = f"The lane '{name}' wants the role '{role}', which doesn't exist.{suggestion(role, list(roles))}"
            yield Problem(problem, f"Write .agents/roles/{role}.md, or set another role under [lanes.{name}].")
    yield f"No missing or retired seat in {count(len(seen), 'rule')}." if seen else "No rule names a seat."


def problems_of(rule: Rule, config: Config) -> Iterator[Problem]:
    named = f"{rule.where} names the seat '{rule.seat}'"
    if is_retired(rule.seat, config):
        yield Problem(f"{named}, which is retired.", f"{rule.fix}, or take the seat out of doctor.retired_seats.")
    elif rule.use == "judge":
        try:
            if (seat := judging_seat(config, rule.seat, needs_key=False)).wire == "classifier":
                classifier_of(seat)
            yield from _unpriced(seat, config, works=False)
        except HamesError as error:
            yield Problem(f"{named}, which can't judge. {error}", f"{rule.fix}, or put that right.")
    elif rule.seat not in config.seats and (rule.needs_table or not _resolves(rule.seat, config)):
        hint = suggestion(rule.seat, [name for name in config.seats if not is_retired(name, config)])
        yield Problem(f"{named}, which doesn't exist.{hint}", f"{rule.fix}, or define [seats.{rule.seat}].")
    elif rule.use == "work" and _resolves(rule.seat, config):  # one that is badly written is the config check's
        try:
            yield from _unpriced(working_seat(config, rule.seat, needs_key=False), config, works=True)
        except HamesError:
            yield Problem(f"{named}, which only judges and writes no text.", f"{rule.fix}. This one suits judge.seat.")


def _unpriced(seat: Seat, config: Config, works: bool) -> Iterator[Problem]:
    budget = config.budget
    keys = ("day_usd", "month_usd", "run_usd", "task_usd") if works else ("day_usd", "month_usd")
    if limits := [key for key in keys if getattr(budget, key) is not None]:
        with TemporaryDirectory() as cache:  # since looking a price up keeps the answer on disk
            is_priced = bool(rates_for(seat, Path(cache)).periods)
        if not is_priced:
            problem = f"The seat '{seat.name}' has no known price, so budget.{limits[0]} can't be held on it."
            yield Problem(problem, "Give it price = { input = …, output = … }, in dollars per million tokens.")


def is_retired(name: str, config: Config) -> bool:
    return name.strip().lower() in (retired.strip().lower() for retired in config.doctor.retired_seats)


def uses_default_seat(config: Config) -> bool:
    own = config.roles.get(IMPLEMENT, RoleConfig())
    return not own.seat and (own.agent or config.agent or AGENT).strip().lower() == AGENT


def rules_of(layers: Layers) -> Iterator[Rule]:
    """Those that send work to a seat."""
    copy = f"Copy that file to {config_file().with_name('profiles')} and name another seat there"
    for key, name in seats_named(layers.config):
        path = layers.sources[key][-1]
        fix = copy if path.parent == BUILT_IN else ANOTHER
        yield Rule(f"'{'.'.join(key)}' in {path}", name, fix, use="judge" if key[0] == "judge" else "work")


def _under_each_profile(subject: Subject) -> Iterator[Layers]:
    yield subject.layers
    for name in profiles_in_use(subject.layers):
        with suppress(HamesError):  # the check of profiles reports it
            yield Layers(subject.project, subject.policy.baseline.is_trusted, profile=name)


def _resolves(name: str, config: Config) -> bool:
    try:
        resolve_seat(config, name, needs_key=False)
    except HamesError:
        return False
    return True


def _pins(layers: Layers) -> Iterator[Rule]:
    for pin in layers.config.pins:
        table, *parts = pin.split(".")
        if table == "seats" and parts:  # a seat's name may hold dots
            name = ".".join([parts[0], *takewhile(lambda part: part not in SeatConfig.__struct_fields__, parts[1:])])
            files = " or ".join(map(str, layers.sources["pins",]))
            yield Rule(f"The pin '{pin}'", name, f"Take it out of 'pins' in {files}", needs_table=True, use=None)


def _tuned_values() -> Iterator[Rule]:
    for name in parse_tuned(read_config(tuned_file()), tuned_file()).seats:
        yield Rule("A tuned value", name, f"Delete [seats.{name}] from {tuned_file()}", needs_table=True, use=None)


def _roles(subject: Subject) -> Iterator[Rule]:
    library = subject.supplies.library
    for page in library.roles.values():
        model = page.fields.get("model", "")  # which may be Claude Code's name for one of its own
        if seat := page.fields.get("seat") or (model if is_retired(model, subject.config) else None):
            yield Rule(f"The role file {library.spell(page.path)}", seat, needs_table=True)
    for plugin, role in subject.layers.plugins.each("hames_roles", Role):
        is_overridden = role.name in library.roles or subject.config.roles.get(role.name, RoleConfig()).seat
        if role.seat and not is_overridden:
            fix = f"Set another seat under [roles.{role.name}] in {config_file()}"
            yield Rule(f"The role '{role.name}' of the plugin '{plugin}'", role.seat, fix)
