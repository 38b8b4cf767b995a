"""A real sandbox around a throwaway project. All that it writes is in one temporary folder, which is then removed."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from hames.config.schema import Backend, Config, SandboxConfig
from hames.core.files import private_folder, remove_folder
from hames.core.programs import host_path
from hames.core.project import Project
from hames.core.secrets import Secrets
from hames.upkeep.doctor.subject import Subject
from hames.workspace.sandbox import Sandbox
from hames.workspace.shell import Shell

OUTPUT_CHARACTERS = 20_000


class Trial:
    """It has no grants. Its sandbox starts with the first command."""

    def __init__(self, folder: Path, config: Config, stack: ExitStack) -> None:
        self.folder = folder
        self.root = private_folder(folder / "project")
        self._config, self._stack = config, stack

    @cached_property
    def sandbox(self) -> Sandbox:
        project, state = Project(self.root, self.root), private_folder(self.folder / "state")
        return self._stack.enter_context(closing(Sandbox(project, state, self._config, False, Secrets())))

    @cached_property
    def _shell(self) -> Shell:
        return self._stack.enter_context(closing(Shell(self.sandbox, self.folder / "outputs", lambda text: None)))

    def run(self, command: str, seconds: float, variables: dict[str, str] | None = None) -> tuple[int | None, str]:
        """Its exit code, which is None if it hung, and what it printed."""
        with self._shell.start(command, self.root, OUTPUT_CHARACTERS, variables) as job:
            job.wait(seconds, max_bytes=100 * OUTPUT_CHARACTERS)
            return job.exit_code, job.capture.text()


@contextmanager
def trial(subject: Subject, backend: Backend) -> Iterator[Trial]:
    seats = subject.config.seats  # they name the keys to drop
    config = replace(Config(), seats=seats, sandbox=SandboxConfig(backend))
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="hames-doctor-")).resolve()
        stack.callback(remove_folder, folder)
        # The real project is not this sandbox's, so its own bwrap or git would otherwise pass for the system's.
        stack.callback(os.environ.__setitem__, "PATH", os.environ.get("PATH", os.defpath))
        os.environ["PATH"] = host_path(subject.project.root)
        yield Trial(folder, config, stack)
