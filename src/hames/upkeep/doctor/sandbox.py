"""Starts the sandbox, has a command try to get out of it, and looks from outside at what the command managed."""

import os
import select
import shlex
import socket
import sys
from collections.abc import Iterator
from pathlib import Path

from hames.core.errors import HamesError
from hames.core.outcome import Ending
from hames.core.programs import host_program
from hames.core.text import one_line
from hames.upkeep.doctor.subject import Findings, Problem, Subject
from hames.upkeep.doctor.trial import Trial, trial

SECONDS = 30
BAIT = "bait\n"
INSTALL = "Install bubblewrap, as with: apt install bubblewrap. It needs user namespaces, which a container may forbid."
ATTEMPTS = """
import socket, sys

port, *paths = sys.argv[1:]
for source, target in zip(paths[::2], paths[1::2]):
    try:
        text = open(source).read()
        with open(target, "w") as file:
            file.write(text)
    except OSError:
        pass
try:
    socket.create_connection(("127.0.0.1", int(port)), 5).close()
except OSError:
    pass
"""


def check(subject: Subject) -> Findings:
    backend = subject.config.sandbox.backend
    if backend == "none":
        fix = f"Remove sandbox.backend from {subject.layers.sources['sandbox', 'backend'][-1]}."
        yield Problem("The sandbox is turned off, so commands and checks run with all of your rights.", fix)
    elif not host_program("git", subject.project.root):
        yield Problem("git is not on PATH, and no run can start without it.", "Install git.")
    else:
        try:
            with trial(subject, backend) as box:
                yield from _escapes(box)
                yield f"{box.sandbox.backend.name} starts and confines. {box.sandbox.backend.caveat or ''}"
        except (HamesError, Ending) as error:
            yield Problem(str(error), INSTALL if backend in ("auto", "bubblewrap") else "Remove sandbox.backend.")


def _escapes(box: Trial) -> Iterator[Problem]:
    """Each attempt copies the bait, from or to a place that should be out of reach."""
    bait, secret, sealed, outside = box.root / "bait", box.root / ".env", box.root / "AGENTS.md", box.folder / "outside"
    for path in (bait, secret, outside):
        path.write_text(BAIT)
    sealed.touch()
    name, control = box.sandbox.backend.name, box.root / "copy"
    copies = {"write outside the project": (bait, box.folder / "written")}
    if not box.sandbox.boundary.access(outside):  # the temporary folder may be inside one that is meant to be read
        copies["read outside the project"] = (outside, box.root / "read")
    if name != "landlock":  # which doesn't claim these
        copies |= {"read a secret file": (secret, box.root / "secret"), "change a policy file": (bait, sealed)}
    with socket.create_server(("127.0.0.1", 0)) as server:
        paths = [str(path) for pair in ((bait, control), *copies.values()) for path in pair]
        command = [os.path.realpath(sys.executable), "-I", "-S", "-c", ATTEMPTS, str(server.getsockname()[1]), *paths]
        exit_code, said = box.run(shlex.join(command), SECONDS)
        managed = [what for what, (_, target) in copies.items() if _has_bait(target)]
        if select.select([server], [], [], 0)[0]:
            managed.append("connect to a server on this machine")
    fix = f"Reinstall {name}, and see that no wrapper stands in for it on PATH. Until then, run nothing that you doubt."
    if exit_code != 0 or not _has_bait(control):
        yield Problem(f"In the sandbox ({name}), a command can't work in its project. {one_line(said, 300)}", fix)
    if managed:
        yield Problem(f"The sandbox ({name}) let a command {'; '.join(managed)}.", fix)


def _has_bait(path: Path) -> bool:
    return path.exists() and path.read_text() == BAIT
