"""`!command`: the user's own, in their own shell and outside the sandbox."""

import codecs
import contextlib
import os
import select
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from hames.cli.chat import paint
from hames.cli.chat.view import View
from hames.core.deadline import Stop
from hames.core.text import clip, count, without_escapes

SHOWN_LINES = 5000
KEPT_CHARACTERS = 100_000
POLL_SECONDS = 0.05
GRACE_SECONDS = 1


def run_command(command: str, folder: Path, view: View, stop: Stop) -> tuple[int, str]:
    """Its exit code and its output."""
    process = subprocess.Popen(
        [os.environ.get("SHELL") or "/bin/sh", "-c", command.replace("\0", "")],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # so that it can't take the terminal, and a stop reaches its children
    )
    head = tail = unfinished = ""
    seen = 0
    with process:
        for text in _output(process, stop):
            room = KEPT_CHARACTERS - len(head)
            head, tail = head + text[:room], (tail + text[room:])[-KEPT_CHARACTERS:]
            *lines, unfinished = (unfinished + text).split("\n")
            unfinished = clip(unfinished, KEPT_CHARACTERS).replace("\n", " ")
            for line in lines[: max(0, SHOWN_LINES - seen)]:
                view.add(paint.plain(_last_drawn(line)))
            seen += len(lines)
            view.doing("running your command", _last_drawn(unfinished))
        if stop.requested.is_set():
            _end(process)
    if seen > SHOWN_LINES:
        view.say(f"… {count(seen - SHOWN_LINES, 'more line')}", dim=True)
    elif unfinished:
        view.add(paint.plain(_last_drawn(unfinished)))
    code = process.returncode
    return code if code >= 0 else 128 - code, without_escapes(head + tail)


def _output(process: subprocess.Popen[bytes], stop: Stop) -> Iterator[str]:
    """Until the shell exits: a job that it left in the background may keep the pipe open."""
    assert process.stdout
    decoder, pipes = codecs.getincrementaldecoder("utf-8")("replace"), [process.stdout]
    while not stop.requested.is_set():
        has_exited = process.poll() is not None
        if select.select(pipes, [], [], 0 if has_exited else POLL_SECONDS)[0]:
            data = os.read(process.stdout.fileno(), 2**20)
            pipes = pipes if data else []
            yield decoder.decode(data, final=not data)
        if has_exited:
            return


def _end(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGINT)
        patience = time.monotonic() + GRACE_SECONDS
        while process.poll() is None and time.monotonic() < patience:
            time.sleep(POLL_SECONDS)
        os.killpg(process.pid, signal.SIGKILL)


def _last_drawn(line: str) -> str:
    """A progress bar draws over itself."""
    return line.rstrip("\r").rpartition("\r")[2]
