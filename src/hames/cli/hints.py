"""What to say of a command line that can't be parsed: what was probably meant, and how to type that."""

import re
import shlex

import click
from click.core import ParameterSource

from hames.core.errors import UsageError
from hames.core.text import one_line, suggestion

MEANT_BY_COMMAND = {
    "redo": "hames undo --redo",
    "continue": "hames --continue",
    "resume": "hames --resume SESSION",
    "version": "hames --version",
}
MEANT_BY_FLAG = {"--model": "--seat", "-m": "--seat", "--provider": "--seat", "--all": "--full"}
QUOTE_IT = ' A task goes after run, in quotes: hames run "TASK"'


def no_command(words: list[str], commands: list[str]) -> UsageError:
    name, *rest = words
    if name == "help":
        about = [word for word in rest[:1] if word in commands]
        hint = f" Use: {' '.join(['hames', *about, '--help'])}"
    elif name in MEANT_BY_COMMAND:
        hint = f" Use: {MEANT_BY_COMMAND[name]}"
    elif " " in name:
        hint = QUOTE_IT
    else:
        is_sentence = bool(rest) and not rest[0].startswith("-")
        hint = suggestion(name, commands) or (QUOTE_IT if is_sentence else " See hames --help.")
    return UsageError("bad_usage", f"There is no command '{one_line(name, 40)}'.{hint}")


def refuse_flags_before_command(words: list[str], commands: list[str]) -> None:
    """A line that starts with a flag is the chat's, which would take the command for a message."""
    from hames.cli.chat import chat

    with_values = {flag for one in _options(chat) if not one.is_flag for flag in one.opts}
    for place, word in enumerate(words):
        if word == "--" or not words[0].startswith("-"):
            return
        if word in commands and words[place - 1] not in with_values:
            line = one_line(shlex.join(["hames", *words[place:], *words[:place]]), 200)
            raise UsageError("bad_usage", f"Flags go after the command: {line}")


def explained(error: click.UsageError, top: click.Command, words: list[str]) -> str:
    command = error.ctx.command_path if error.ctx else _command_path(top, words)
    if isinstance(error, click.NoSuchOption) and error.ctx:
        flag = error.option_name
        problem = f"There is no flag '{one_line(flag, 40)}'.{_flag_hint(flag, error.ctx.command)}"
        is_stray = not re.fullmatch(r"--[\w-]+", flag) and flag not in MEANT_BY_FLAG
    elif len(missing := _missing(error)) > 1:
        problem, is_stray = f"Missing {', '.join(missing[:-1])} and {missing[-1]}.", False
    else:
        problem = " ".join(error.format_message().split())
        problem = re.sub(r"is not a valid integer( range)?", "is not a whole number", problem)
        problem = re.sub(r"is not a valid float( range)?", "is not a number", problem)
        problem += "" if problem.endswith((".", "?")) else "."
        is_stray = "extra argument" in problem
    hint = " A task or a check of several words goes in quotes." if is_stray and command == "hames run" else ""
    return f"{problem}{hint} See {command} --help."


def _command_path(command: click.Command, words: list[str]) -> str:
    """Click doesn't say whose flag lacks its value."""
    path = ["hames"]
    for word in words:
        if not isinstance(command, click.Group) or not (inner := command.get_command(click.Context(command), word)):
            break
        command = inner
        path.append(word)
    return " ".join(path)


def _missing(error: click.UsageError) -> list[str]:
    """Click stops at the first, but by then it has taken every flag that was given."""
    if not isinstance(error, click.MissingParameter) or not (context := error.ctx) or not error.param:
        return []
    flags = [
        f"{one.opts[0]} {one.make_metavar(context)}"
        for one in _options(context.command)
        if one.required and context.get_parameter_source(one.name or "") != ParameterSource.COMMANDLINE
    ]
    return flags if isinstance(error.param, click.Option) else [error.param.human_readable_name, *flags]


def _flag_hint(flag: str, command: click.Command) -> str:
    from hames.ledger.query import LABELS

    flags, name = [flag for one in _options(command) for flag in one.opts], flag.lstrip("-")
    if " " in flag:
        return " Text that starts with a dash goes last, after --."
    if "--where" in flags and name in LABELS:
        return f" Use --where {name}={name.upper()}."
    if MEANT_BY_FLAG.get(flag) in flags:
        return f" Use {MEANT_BY_FLAG[flag]}."
    if not flag.startswith("--"):  # of -xyz, click names only -x
        return ""
    return suggestion(name, [one.removeprefix("--") for one in flags if one.startswith("--")]).replace("'", "'--", 1)


def _options(command: click.Command) -> list[click.Option]:
    return [one for one in command.params if isinstance(one, click.Option)]
