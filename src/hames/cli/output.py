import errno
import os
import sys
from collections.abc import Iterable
from typing import Any, TextIO

import click
import msgspec

from hames.core.text import one_line, printable

DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
LONGEST_WARNING = 2000

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
lost_output: list[OSError] = []  # reported once the command is over


def replace_closed_streams() -> None:
    """Otherwise the next files that we open, such as the log, would take their numbers."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 - open until we exit


def write(stream: TextIO, text: str) -> bool:
    """A reader that has gone away, as after `| head`, must not end the run. False is the one sign of it."""
    try:
        stream.buffer.write(text.encode(stream.encoding, "replace"))
        stream.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if stream is sys.stdout and error.errno not in (errno.EPIPE, errno.EIO):
            lost_output.append(error)
        return False
    return True


def print_json(value: object) -> bool:
    """ASCII only, so that no terminal or locale can misread it."""
    import json

    return write(sys.stdout, json.dumps(msgspec.to_builtins(value)) + "\n")


def print_result(value: object, line: str, as_json: bool) -> None:
    """For a result that a person gets in one line."""
    if as_json:
        print_json(value)
    else:
        write_line(sys.stdout, line)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        write_line(sys.stderr, one_line(warning, LONGEST_WARNING), fg="yellow")


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def styled(stream: TextIO, text: str, **style: Any) -> str:
    coloured = style and is_terminal(stream) and not os.environ.get("NO_COLOR")
    return click.style(printable(text), **style) if coloured else printable(text)


def write_line(stream: TextIO, text: str = "", **style: Any) -> None:
    write(stream, styled(stream, text, **style) + "\n")


def write_diff(stream: TextIO, patch: str) -> None:
    for line in patch.removesuffix("\n").split("\n") if patch else ():
        header = line.startswith(("diff --git ", "index ", "--- ", "+++ "))
        colour = None if header else DIFF_COLOURS.get(line[:1])
        write_line(stream, line.removesuffix("\r"), fg=colour, bold=header or None)
