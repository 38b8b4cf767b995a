"""Carries out the notebook commands that a worker types in its sandbox, where the notebook is sealed."""

import contextlib
import os
import select
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

import msgspec

from hames.core.errand import BELL, COMMANDS, MAILBOX, ON_BEHALF, Asking, Errand, Telling
from hames.core.files import real_folder, real_opener, remove_folder, write_atomically
from hames.core.project import Project
from hames.core.text import decode
from hames.runner.workshop import Tab, Workshop
from hames.workspace.sandbox import Sandbox

MAX_ASKING_BYTES = 2**21
WRITING = ("new", "handoff", "accept", "reject", "add")
THE_USERS_FLAGS = (
    "--all",
    "--sandbox",
    "--trust-project",
    "--allow-host",
    "--allow-port",
    "--allow-read",
    "--allow-write",
)


@contextlib.contextmanager
def taking_errands(shop: Workshop, tab: Tab, sandbox: Sandbox) -> Iterator[dict[str, str]]:
    """Gives the variable that leads a command to the mailbox. A guest's own sandbox can write to the system's /tmp."""
    name, backend = f"hames-{os.urandom(6).hex()}", sandbox.backend
    inside = (backend.temp_inside if sandbox.confines else Path(os.environ.get("TMPDIR") or "/tmp").resolve()) / name
    mailbox = Mailbox((backend.temp.resolve() / name) if sandbox.confines else inside, shop, tab)
    try:
        yield {MAILBOX: str(inside)}
    finally:
        mailbox.close()


class Mailbox:
    """The sandbox can write to its folder, so no link in it is followed."""

    def __init__(self, folder: Path, shop: Workshop, tab: Tab) -> None:
        self._folder, self._shop, self._tab = folder, shop, tab
        folder.mkdir(mode=0o700)
        os.mkfifo(folder / BELL, 0o600)
        self._bell = real_opener(folder / BELL, os.O_RDWR)
        self._is_open = True
        self._under_way: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        self._thread = threading.Thread(target=self._attend, daemon=True)
        self._thread.start()

    def close(self) -> None:
        with self._starting:
            self._is_open = False
            if self._under_way:
                self._under_way.terminate()
        with contextlib.suppress(BlockingIOError):
            os.write(self._bell, b".")
        self._thread.join(5)
        os.close(self._bell)
        remove_folder(self._folder)

    def _attend(self) -> None:
        while self._is_open:
            select.select([self._bell], [], [], 1)
            with contextlib.suppress(OSError):
                os.read(self._bell, 4096)
                for path in sorted(self._folder.glob("*.asked")):
                    with contextlib.suppress(OSError):
                        write_atomically(path.with_suffix(".told"), msgspec.json.encode(self._answer(path)))

    def _answer(self, path: Path) -> Telling:
        with open(path, "rb", opener=real_opener) as file:
            data = file.read(MAX_ASKING_BYTES) or b""
        with real_folder(path.parent) as folder:
            os.unlink(path.name, dir_fd=folder)
        try:
            asking = msgspec.json.decode(data, type=Asking)
            project = Project.around(Path(asking.folder))
            if project.root != self._shop.project.root:
                return Telling(None)
            if refusal := self._refusal(asking.arguments):
                return Telling(1, refusal=refusal)
            return self._carry_out(asking, project)
        except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
            return Telling(1, refusal=f"The parent hames could not carry that out: {error}")

    def _refusal(self, arguments: list[str]) -> str | None:
        if not arguments or arguments[0] not in COMMANDS:
            return f"Only {' and '.join(COMMANDS)} can be asked of the parent hames."
        if flag := next((word for word in arguments if word.partition("=")[0] in THE_USERS_FLAGS), None):
            return f"{flag.partition('=')[0]} is for the user, outside a run."
        verb = next((word for word in arguments[1:] if not word.startswith("-")), "")
        if self._shop.read_only and (verb in WRITING or "--fix" in arguments):
            return "This run is read-only, so it can't write to the notebook."
        return None

    def _carry_out(self, asking: Asking, project: Project) -> Telling:
        """It starts outside the project, so that Python imports nothing from there."""
        environment = {name: value for name, value in os.environ.items() if name != MAILBOX}
        environment |= {ON_BEHALF: decode(msgspec.json.encode(self._errand(project))), "PYTHONIOENCODING": "utf-8"}
        with self._starting:
            if not self._is_open:
                return Telling(1, refusal="The run has ended.")
            self._under_way = process = subprocess.Popen(
                [sys.executable, "-P", "-m", "hames", *asking.arguments],
                cwd="/",
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        stdout, stderr = map(decode, process.communicate(asking.stdin.encode()))
        return Telling(process.returncode, stdout, stderr)

    def _errand(self, project: Project) -> Errand:
        sandbox, run = self._shop.shell.sandbox, self._tab.run
        granted = sandbox.boundary.granted.items()
        read, write = ([str(path) for path, access in granted if access == kind] for kind in ("read", "write"))
        return Errand(
            folder=str(project.start),
            agent=run.agent,
            session=self._tab.session,
            run=run.id,
            trusted_checks=[check.command for check in run.brief.checks],
            sandbox=sandbox.backend.name,
            hosts=sorted(sandbox.network.hosts),
            ports=sorted(sandbox.network.ports),
            read=read,
            write=write,
        )
