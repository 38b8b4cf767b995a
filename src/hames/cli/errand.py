"""Both ends of a notebook command that leaves a sandbox: sending it, and being started for it."""

import os
import sys
import time
from functools import cache
from pathlib import Path

import msgspec

from hames.cli.output import write
from hames.core.errand import BELL, MAILBOX, ON_BEHALF, Asking, Errand, Telling
from hames.core.errors import HamesError
from hames.core.text import clean, decode

POLL_SECONDS = 0.02
MAX_PIPED_BYTES = 2**18  # far more than an entry takes


@cache
def on_behalf() -> Errand | None:
    """The variable is taken away, since the checks that this command runs are no errand."""
    if not (text := os.environ.pop(ON_BEHALF, "")):
        return None
    errand = msgspec.json.decode(text, type=Errand)
    os.chdir(errand.folder)
    return errand


def ask_parent(arguments: list[str]) -> int | None:
    """Its exit code, or None if it is to be done here."""
    mailbox = Path(os.environ.get(MAILBOX, ""))
    if on_behalf() or not mailbox.is_absolute() or not _ring(mailbox):
        return None
    piped = decode(sys.stdin.buffer.read(MAX_PIPED_BYTES)) if _reads_stdin(arguments) else ""
    draft = mailbox / os.urandom(8).hex()
    draft.write_bytes(msgspec.json.encode(Asking([*map(clean, arguments)], clean(os.getcwd()), piped)))
    draft.rename(draft.with_suffix(".asked"))
    while not (told := draft.with_suffix(".told")).exists():
        if not _ring(mailbox):
            raise HamesError(
                "interrupted",
                "The run ended before the parent hames had answered. Check what was written before you try again.",
            )
        time.sleep(POLL_SECONDS)
    telling = msgspec.json.decode(told.read_bytes(), type=Telling)
    told.unlink()
    if telling.exit_code is None and piped:
        raise HamesError("refused_in_run", "Piped text can't go to another project's notebook. Give it as an argument.")
    if telling.refusal:
        raise HamesError("refused_in_run", telling.refusal)
    write(sys.stderr, telling.stderr)
    write(sys.stdout, telling.stdout)
    return telling.exit_code


def _reads_stdin(arguments: list[str]) -> bool:
    return not sys.stdin.isatty() and any(word == "-" or word.endswith("=-") for word in arguments)


def _ring(mailbox: Path) -> bool:
    """Whether the parent is listening."""
    try:
        with open(os.open(mailbox / BELL, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0) as bell:
            bell.write(b".")
    except OSError:
        return False
    return True
