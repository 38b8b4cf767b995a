"""A notebook command that is typed in a sandbox, and that the parent hames carries out.

It travels as a file, and a pipe wakes the parent. That gets out of a guest's own sandbox too, where a socket doesn't.
"""

from msgspec import Struct

MAILBOX = "HAMES_PARENT"  # in the sandbox: the folder that the parent watches
ON_BEHALF = "HAMES_ERRAND"  # outside it: an `Errand`, as JSON
BELL = "bell"
COMMANDS = ("task", "memory")


class Asking(Struct, frozen=True):
    arguments: list[str]
    folder: str
    stdin: str = ""


class Telling(Struct, frozen=True):
    exit_code: int | None  # None: it is about another project, so the asker does it alone
    stdout: str = ""
    stderr: str = ""
    refusal: str = ""


class Errand(Struct, frozen=True):
    """Whom the command is run for, and the run's sandbox, which its checks get too."""

    folder: str
    agent: str
    session: str
    run: str
    trusted_checks: list[str]
    sandbox: str
    hosts: list[str]
    ports: list[int]
    read: list[str]
    write: list[str]
