"""What is on stdin: a person, piped text or nothing."""

import os
import select
import stat
import sys

from hames.cli.output import is_terminal, write
from hames.core.errors import UsageError
from hames.core.text import decode
from hames.runner.options import MAX_TASK_CHARACTERS

PATIENCE_SECONDS = 2


def has_person() -> bool:
    """A job in the background would be stopped as soon as it read."""
    try:
        return sys.stderr.isatty() and os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:
        return False


def is_piped() -> bool:
    return not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)  # a terminal, or /dev/null


def piped_input() -> str:
    if not is_piped():
        return ""
    if not select.select([sys.stdin], [], [], PATIENCE_SECONDS)[0]:
        write(sys.stderr, "Waiting for piped input to end. If there is none, run with </dev/null.\n")
    # Four bytes can make one character, so this is just enough to see that the input is too long.
    text = decode(sys.stdin.buffer.read(4 * MAX_TASK_CHARACTERS + 4)).removeprefix("\ufeff")
    if "\0" in text:
        fix = "Pipe in UTF-8 text, or save it as a file and name that."
        raise UsageError("bad_usage", f"The piped input holds a NUL byte, so it is not text. {fix}")
    if not text.strip() and is_terminal(sys.stderr):  # scripts often leave an empty pipe on stdin
        write(sys.stderr, "The piped input was empty.\n")
    return text
