"""The commands as a person meets them: their help, and the flags that they share."""

import re
import shlex
from collections import defaultdict

import click
import pytest

from hames.cli.main import hames

DESCRIBED_ALIKE = ["--all", "--csv", "--dry-run", "--full", "--json", "--port", "--sandbox", "--since"]
DESCRIBED_ALIKE += ["--trust-project", "--tz", "--yes"]
DESCRIBED_BY_FORM = {
    "--limit": r"Stop at this many [\w ]+\.",
    "--max-usd": r"Stop before [\w ]+ could cost more than this\.",
    "--seat": r"A seat from your config, a provider, or provider/model\..*",
}
TWO_MEANINGS = ("--until",)  # a date for cost, and a stage for bench run
WITHOUT_REPORT = ("hames chat", "hames acp", "hames completion")


def walk(command, path):
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from walk(command.get_command(context, name), f"{path} {name}")


COMMANDS = dict(walk(hames, "hames"))


def options(command):
    return [one for one in command.params if isinstance(one, click.Option)]


def examples(command):
    blocks = [block for block in command.help.split("\n\n") if block.lstrip(" ").startswith("\b")]
    return [line.strip() for block in blocks for line in block.splitlines() if re.match(r" +hames ", line)]


def parse(example):
    """Runs nothing. Returns the path of the command that the example calls."""
    words = shlex.split(re.split(r" (?:\||>>?) ", example)[0], comments=True)[1:]
    path = "hames"
    if words[0].startswith("-") or " " in words[0]:
        words.insert(0, "chat")
    while words and f"{path} {words[0]}" in COMMANDS:
        path += f" {words.pop(0)}"
    command = COMMANDS[path]
    assert not (isinstance(command, click.Group) and words and not words[0].startswith("-")), example
    command.make_context(path, words, **hames.context_settings)  # click keeps the help flags that it first sees
    return path


@pytest.mark.parametrize("path", COMMANDS)
def test_help_has_an_example_that_parses_and_describes_every_option(path):
    command = COMMANDS[path]

    called = [parse(example) for example in examples(command)]

    assert any(f"{one} ".startswith(f"{path} ") for one in called)
    assert [one.opts for one in options(command) if not re.match(r"[^\[]", one.help or "")] == []


@pytest.mark.parametrize("path", [path for path, command in COMMANDS.items() if isinstance(command, click.Group)])
def test_no_summary_is_cut_off_on_a_narrow_terminal(path):
    context = click.Context(COMMANDS[path], terminal_width=60, **hames.context_settings)
    summaries = context.get_help().partition("\nCommands:\n")[2]
    assert summaries.endswith(".")
    assert "..." not in summaries


def test_every_command_that_reports_takes_json():
    ends = {path: command for path, command in COMMANDS.items() if not isinstance(command, click.Group)}
    without = {path for path, command in ends.items() if not any("--json" in one.opts for one in options(command))}
    assert without <= set(WITHOUT_REPORT)


def test_a_flag_is_the_same_in_every_command():
    uses = defaultdict(list)
    for command in COMMANDS.values():
        for option in options(command):
            uses[option.opts[0]].append(option)

    forms = {flag: {(one.is_flag, one.metavar, one.type.name.split()[0]) for one in uses[flag]} for flag in uses}
    assert {flag: found for flag, found in forms.items() if len(found) > 1 and flag not in TWO_MEANINGS} == {}
    assert [flag for flag in DESCRIBED_ALIKE if len({one.help for one in uses[flag]}) != 1] == []
    for flag, form in DESCRIBED_BY_FORM.items():
        assert [one.help for one in uses[flag] if not re.fullmatch(form, one.help)] == []
