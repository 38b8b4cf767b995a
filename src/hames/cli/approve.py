"""Puts a yes-or-no question to the person at the terminal."""

import os
import select
import sys
import termios
import time

from hames.cli.output import write
from hames.core.asking import Answer, Question
from hames.core.text import decode, printable
from hames.sessions import answers

PATIENCE_SECONDS = 300  # someone who has walked away must not hold up the run for good


def confirm(text: str) -> bool:
    return ask(Question(text)).granted


def ask(question: Question) -> Answer:
    first = printable(" ".join(question.text.splitlines()))
    context = "".join(f"  | {line}\n" for line in printable(question.detail).splitlines())
    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # keys pressed earlier are no answer
    write(sys.stderr, f"{context}{first}? [y/N] ")
    typed, patience = "", time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < patience:
        if select.select([sys.stdin], [], [], answers.POLL_SECONDS)[0]:
            typed = decode(os.read(sys.stdin.fileno(), 1024))
            break
        if elsewhere := answers.take(question):
            write(sys.stderr, f"{'yes' if elsewhere.granted else 'no'}, from the console\n")
            return elsewhere
    if not typed.endswith("\n"):
        write(sys.stderr, "no answer\n")
    return Answer(typed.strip().lower() in ("y", "yes"))
