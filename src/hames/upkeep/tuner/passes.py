"""One pass of the tuner, or one revert. Only this writes the tuner's file."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime

from msgspec import Struct, field
from msgspec.structs import replace

from hames.config.editing import config_lock
from hames.config.paths import state_folder, tuned_file
from hames.config.tuned import is_pinned, plain_key
from hames.core.errors import HamesError, UsageError
from hames.core.files import private_folder, write_atomically
from hames.core.text import one_line
from hames.upkeep.tuner.audit import Audit, Entry, Key, split_key
from hames.upkeep.tuner.deciding import Finding, decide, postponed
from hames.upkeep.tuner.figures import Figures, read_figures
from hames.upkeep.tuner.settings import HEADING, Settings
from hames.upkeep.tuner.standing import Regression, entries_in_force, falls, reading_ledger, stored_entries

Clock = Callable[[], datetime]


class Report(Struct, frozen=True, kw_only=True):
    change: Entry | None
    unchanged: list[Finding] = field(default_factory=list)
    regressions: list[Regression] = field(default_factory=list)


class Edit(Struct, frozen=True):
    entry: Entry
    text: str  # of the tuner's file


def _now() -> datetime:
    return datetime.now(UTC)


def tune(dry_run: bool = False, clock: Clock = _now) -> Report:
    with _opened(dry_run) as (settings, audit):
        now = clock()  # only now, or a pass that waited for the lock would live in the past
        with reading_ledger(state_folder()) as ledger:
            figures = read_figures(ledger, settings.config, audit.entries, now)
            regressions = falls(ledger, settings, audit.entries)
        findings = decide(settings.config, figures, audit.entries, now)
        if edit := _dropping_a_pinned_key(settings, now):
            findings = [one if one.new is None else postponed(one) for one in findings]
        elif chosen := next((one for one in findings if one.new is not None), None):
            edit = _tuning(settings, chosen, figures, now)
        change = _carry_out(edit, settings, audit, dry_run) if edit else None
    unchanged = [one for one in findings if one.new is None]
    return Report(change=change, unchanged=unchanged, regressions=regressions)


def revert(name: str | None = None, dry_run: bool = False, clock: Clock = _now) -> Report:
    """Takes one step back: the latest change in force, or the latest to the key of that `name`."""
    with _opened(dry_run) as (settings, audit):
        key = _key_to_revert(settings, audit.entries, name)
        logged = [entry for entry in stored_entries(settings, audit.entries) if split_key(entry.key) == key]
        text = settings.text_with(key, logged[-1].was_tuned if logged else None)
        which = f"the change of {logged[-1].time:%Y-%m-%d %H:%M} UTC" if logged else "a change that the log lacks"
        old, new, reason = settings.stored[key], Settings(text).value(key), f"you took back {which}"
        entry = Entry(time=clock(), action="revert", key=".".join(key), old=old, new=new, reason=reason)
        return Report(change=_carry_out(Edit(entry, text), settings, audit, dry_run))


@contextlib.contextmanager
def _opened(dry_run: bool) -> Iterator[tuple[Settings, Audit]]:
    with config_lock(dry_run):
        try:
            settings = Settings()
        except UsageError as error:
            raise UsageError(
                error.code, f"Nothing was changed, since the config that holds your pins can't be read. {error}"
            ) from None
        yield settings, Audit(state_folder())


def _tuning(settings: Settings, finding: Finding, figures: Figures, now: datetime) -> Edit:
    key = split_key(finding.key)
    of_seat = figures.seats[key[1]] if key[0] == "seats" else ""
    entry = Entry(
        time=now,
        action="tune",
        key=finding.key,
        old=finding.value,
        new=finding.new,
        reason=finding.reason,
        model=None if isinstance(of_seat, str) else of_seat.seat.model,
        was_tuned=settings.own(key).get(key[2]),
    )
    return Edit(entry, settings.text_with(key, finding.new, afresh=True))


def _dropping_a_pinned_key(settings: Settings, now: datetime) -> Edit | None:
    """It has had no effect since the pin was written."""
    if not (key := next((key for key in settings.stored if is_pinned(key, settings.config.pins)), None)):
        return None
    old, new = settings.stored[key], settings.value(key)
    entry = Entry(time=now, action="drop", key=".".join(key), old=old, new=new, reason="you have pinned it")
    return Edit(entry, settings.text_with(key, None))


def _key_to_revert(settings: Settings, audit: Sequence[Entry], name: str | None) -> Key:
    if name is None:
        logged = [split_key(entry.key) for entry in entries_in_force(settings, audit)]
        keys = logged[-1:] or [key for key in settings.stored if key in settings.layers.tuned]
    else:
        keys = [key for key in settings.stored if ".".join(key) == name]
        keys = keys or [key for key in settings.stored if plain_key(".".join(key)) == plain_key(name)]
    if len(keys) == 1:
        return keys[0]
    problem = (
        f"The tuner holds no change to '{one_line(name, 80)}'." if name is not None else "No logged change is in force."
    )
    choices = f" Name one of: {', '.join(map('.'.join, settings.stored))}" if settings.stored else ""
    raise HamesError("nothing_to_revert", problem + choices)


def _carry_out(edit: Edit, settings: Settings, audit: Audit, dry_run: bool) -> Entry:
    """The log comes before the file. A kill between them costs that setting a day, and breaks no bound."""
    entry = edit.entry
    _require_only_that_change(settings, Settings(edit.text), entry)
    if dry_run:
        return entry
    stamp = f"{entry.time.astimezone(UTC):%Y%m%dT%H%M%SZ}"
    backup = private_folder(audit.path.parent / "backups") / f"tuned-{stamp}-{len(audit.entries) + 1}.toml"
    write_atomically(backup, (settings.text or HEADING).encode(), mode=0o600)
    entry = replace(entry, backup=backup.name)
    audit.append(entry)
    write_atomically(tuned_file(), edit.text.encode(), mode=0o600)
    return entry


def _require_only_that_change(before: Settings, after: Settings, entry: Entry) -> None:
    key = split_key(entry.key)
    tuned = [one for one in (*before.stored, *after.stored) if one != key]
    if after.value(key) != entry.new or any(before.value(one) != after.value(one) for one in tuned):
        problem = f"the new {tuned_file().name} would not have changed {entry.key} alone"
        raise HamesError("internal", f"Nothing was changed, since {problem}. Report this.")
