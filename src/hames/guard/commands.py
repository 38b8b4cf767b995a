"""One command, and what it runs in its turn: a wrapper's command, a shell's script, or find's -exec."""

import os
import re
from collections.abc import Iterator

from msgspec import Struct

UNKNOWN = "\0"  # stands for a part of a word that only running the line would tell
SHELLS = {"bash", "sh", "dash", "zsh", "ksh"}
# Programs that run another: the options that take a value, and how many words come before the command.
WRAPPERS = {
    "builtin": ("", 0),
    "command": ("", 0),
    "coproc": ("", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C --unset --chdir", 0),
    "exec": ("-a", 0),
    "flock": ("-w -E", 1),
    "ionice": ("-c -n", 0),
    "nice": ("-n", 0),
    "nohup": ("", 0),
    "setsid": ("", 0),
    "stdbuf": ("-i -o -e", 0),
    "sudo": ("-u -g -C -D -h -p", 0),
    "time": ("-f -o", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "watch": ("-n", 0),
    "xargs": ("-a -d -E -I -L -n -P -s", 0),
}


class Command(Struct, frozen=True):
    """A redirect into a file is the command `> FILE`."""

    words: list[str]
    folder: str  # from where the line starts, as far as `cd` can be followed
    only_wraps: bool = False

    @property
    def program(self) -> str:
        return os.path.basename(self.words[0])

    @property
    def text(self) -> str:
        return " ".join(self.words).replace(UNKNOWN, "…")


def unwrapped(words: list[str]) -> list[str]:
    """Empty, unless this is a wrapper that is given a command."""
    program, rest = os.path.basename(words[0]), words[1:]
    if program not in WRAPPERS:
        return []
    with_value, skipped = WRAPPERS[program]
    if program == "command" and rest[:1] in (["-v"], ["-V"]):
        return []
    while rest and (rest[0].startswith("-") or re.match(r"\w+=", rest[0])):
        if rest[0] in ("-S", "--split-string") and program == "env":
            return ["eval", *rest[1:]]
        rest = rest[2 if rest[0] in with_value.split() else 1 :]
    return ["eval", *rest] if program == "watch" and rest else rest[skipped:]


def script_of(program: str, arguments: list[str], stdin: str) -> str | None:
    """The shell text that this command runs, unless that is in a file."""
    if program == "eval":
        return " ".join(arguments)
    if program == "trap":
        return arguments[0] if arguments and not arguments[0].startswith("-") else None
    if program not in SHELLS or "--version" in arguments:
        return None
    values = {at + 1 for at, word in enumerate(arguments) if re.fullmatch(r"[-+][a-z]*o", word, re.I)}
    operands = [word for at, word in enumerate(arguments) if not word.startswith(("-", "+")) and at not in values]
    if any(re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", word) for word in arguments):
        return operands[0] if operands else UNKNOWN
    return None if operands and "-s" not in arguments else stdin


def run_by_find(words: list[str]) -> Iterator[list[str]]:
    for place, option in enumerate(words[:-1]):
        if option in ("-exec", "-execdir", "-ok", "-okdir"):
            inner = words[place + 1 :]
            end = next((at for at, word in enumerate(inner) if at and word in (";", "+")), len(inner))
            yield [word.replace("{}", UNKNOWN) for word in inner[:end]]
