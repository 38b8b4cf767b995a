"""Puts a yes-or-no question to the person at the terminal."""

import os
import select
import sys
import termios

from hames.cli.output import write
from hames.core.text import decode, printable

PATIENCE_SECONDS = 300  # someone who has walked away must not hold up the run for good


def has_person() -> bool:
    """A job in the background would be stopped as soon as it read."""
    try:
        return sys.stderr.isatty() and os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:
        return False


def confirm(question: str, detail: str = "") -> bool:
    first = printable(" ".join(question.splitlines()))
    context = "".join(f"  | {line}\n" for line in printable(detail).splitlines())
    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # keys pressed earlier are no answer
    write(sys.stderr, f"{context}{first}? [y/N] ")
    is_there = select.select([sys.stdin], [], [], PATIENCE_SECONDS)[0]
    answer = decode(os.read(sys.stdin.fileno(), 1024)) if is_there else ""
    if not answer.endswith("\n"):
        write(sys.stderr, "no answer\n")
    return answer.strip().lower() in ("y", "yes")
