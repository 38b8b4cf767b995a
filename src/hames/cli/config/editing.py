"""The subcommands of `hames config` that change the user's file."""

import sys
from pathlib import Path

import click

from hames.cli.config.showing import shown
from hames.cli.flags import dry_run_option
from hames.cli.output import json_option, print_json, print_result, warn, write_line
from hames.config import changes
from hames.config.profiles import list_profiles
from hames.config.starter import write_starter
from hames.core.errors import UsageError
from hames.core.project import Project
from hames.core.text import listed, one_line


@click.command()
@dry_run_option
@json_option
def starter(dry_run: bool, as_json: bool) -> int:
    """Add four seats, their routing and a profile, from the provider keys that are set.

    The seats are workhorse, careful (the default), judgment and overflow. Whatever you have already stays.

    \b
      hames config starter --dry-run
      hames config starter
    """
    result = write_starter(dry_run)
    if as_json:
        print_json(result)
        return 0
    verb = "Would add" if dry_run else "Added"
    write_line(sys.stdout, f"{verb} to {result.file}:" if result.added else f"Nothing to add to {result.file}.")
    for key, value in result.added.items():
        if isinstance(value, dict):
            sizes = f"context {value['context']:,}, output {value['max_output']:,}"
            value = f"{value['model']}, effort {value['effort']}, {sizes}"
        write_line(sys.stdout, f"  {key:16}  {value}")
    if result.kept:
        write_line(sys.stdout, f"Kept as you have them: {listed(result.kept)}")
    for line in result.notes:
        write_line(sys.stdout, line)
    return 0


@click.command()
@click.argument("profile", required=False)
@json_option
def use(profile: str | None, as_json: bool) -> int:
    """Switch to a profile, or list them. Tuned values stay.

    \b
      hames config use
      hames config use thrifty
    """
    if profile is not None:
        change = changes.use_profile(profile, Project.around(Path()))
        return _report(change, f"The profile is {change.value or 'none'}.", as_json)
    profiles = list_profiles()
    if as_json:
        print_json({"profiles": profiles})
        return 0
    width = max(len(one.name) for one in profiles)
    for one in profiles:
        line = f"{'*' if one.active else ' '} {one.name:{width}}  {one_line(one.description, 200)}"
        write_line(sys.stdout, line.rstrip(), bold=one.active or None)
    return 0


@click.command("set")
@click.argument("words", nargs=-1, metavar="KEY VALUE")
@json_option
def set_(words: tuple[str, ...], as_json: bool) -> int:
    """Set a key in your config.toml. Its comments stay.

    \b
      hames config set budget.day_usd 5
      hames config set seats.careful.context 256k
      hames config set checks '["pytest -q", "ruff check"]'
    """
    _require(words, 2, 2, "set KEY VALUE")
    change = changes.set_value(words[0], words[1], Project.around(Path()))
    return _report(change, _in_force(change), as_json)


@click.command()
@click.argument("words", nargs=-1, metavar="KEY")
@json_option
def unset(words: tuple[str, ...], as_json: bool) -> int:
    """Remove a key or a table from your config.toml.

    \b
      hames config unset budget.day_usd
    """
    _require(words, 1, 1, "unset KEY")
    change = changes.unset(words[0], Project.around(Path()))
    done = f"Removed {change.key}." if change.changed else f"Your file doesn't set {change.key}."
    return _report(change, done if change.value is None else f"{done} In force: {shown(change.value)}", as_json)


@click.command()
@click.argument("words", nargs=-1, metavar="KEY [VALUE]")
@json_option
def pin(words: tuple[str, ...], as_json: bool) -> int:
    """Keep the tuner off a key or a table. With no value, the one in force now is held.

    \b
      hames config pin seats.careful.effort high
      hames config pin seats.judgment
    """
    _require(words, 1, 2, "pin KEY [VALUE]")
    change = changes.pin(words[0], words[1] if words[1:] else None, Project.around(Path()))
    return _report(change, _in_force(change), as_json)


@click.command()
@click.argument("words", nargs=-1, metavar="KEY")
@json_option
def unpin(words: tuple[str, ...], as_json: bool) -> int:
    """Let the tuner change a key again. Its value stays.

    \b
      hames config unpin seats.careful.effort
    """
    _require(words, 1, 1, "unpin KEY")
    change = changes.unpin(words[0], Project.around(Path()))
    done = f"Unpinned {change.key}." if change.changed else f"Your file has no pin on {change.key}."
    still = " A pin on its table, or in another layer, still holds it. See: hames config show"
    return _report(change, done + still if change.pinned else done, as_json)


def _require(words: tuple[str, ...], least: int, most: int, form: str) -> None:
    """click's own error would repeat the stray word, which may be a secret."""
    if not least <= len(words) <= most or "=" in words[0] or words[1:] == ("=",):
        hint = ", with no = between them. A value of several words goes in quotes" if most > 1 else ""
        raise UsageError("bad_usage", f"Write it as: hames config {form}{hint}.")


def _in_force(change: changes.Change) -> str:
    return f"{change.key} = {shown(change.value)}{' (pinned)' if change.pinned else ''}"


def _report(change: changes.Change, line: str, as_json: bool) -> int:
    print_result(change, line, as_json)
    warn(change.warnings)
    return 0
