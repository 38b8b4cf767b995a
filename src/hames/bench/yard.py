"""A scratch folder with a sandbox around it, in which a tree's code can be run."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from hames.bench.folders import scratch_folder
from hames.bench.trees import File, Tree, digest, write_tree
from hames.config.schema import Config
from hames.core.files import private_folder, remove_folder
from hames.core.project import Project
from hames.core.secrets import Secrets
from hames.workspace.git import Git
from hames.workspace.sandbox import Sandbox
from hames.workspace.shell import Shell

KEPT_CHARACTERS = 100_000
MAX_OUTPUT_BYTES = 64 * 2**20
IDENTITY = ("-c", "user.name=bench", "-c", "user.email=bench@example.invalid")
# So that the fixture's commit is the same everywhere.
PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"} | dict.fromkeys(
    ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2026-01-01T00:00:00Z"
)


class Ran(Struct, frozen=True):
    exit_code: int | None  # None after a timeout
    output: str


class Yard:
    def __init__(self, root: Path, shell: Shell, remembers: bool) -> None:
        self._root, self._shell = root, shell
        self._earlier: dict[str, Ran] | None = {} if remembers else None

    def place(self, tree: Tree) -> Path:
        """Under a name that code which ran earlier can't have foreseen."""
        write_tree(folder := self._root / os.urandom(6).hex(), tree)
        return folder

    def run(self, command: str, folder: Path, seconds: float, texts: Mapping[str, str] = {}) -> Ran:
        """Each of `texts` is put in a file, whose path is in the variable of that name."""
        beside = self.place({name: File(text) for name, text in texts.items()}) if texts else folder
        with self._shell.start(command, folder, KEPT_CHARACTERS, {name: str(beside / name) for name in texts}) as job:
            job.wait(seconds, max_bytes=MAX_OUTPUT_BYTES)
        return Ran(job.exit_code, job.capture.text().replace(f"{folder}/", "").replace(str(folder), "."))

    def try_out(self, command: str, tree: Tree, seconds: float, texts: Mapping[str, str] = {}) -> Ran:
        if self._earlier is None:
            return self._try_out(command, tree, seconds, texts)
        if (key := digest([command, tree, seconds, texts])) not in self._earlier:
            self._earlier[key] = self._try_out(command, tree, seconds, texts)
        return self._earlier[key]

    def _try_out(self, command: str, tree: Tree, seconds: float, texts: Mapping[str, str]) -> Ran:
        folder = self.place(tree)
        try:
            return self.run(command, folder, seconds, texts)
        finally:
            remove_folder(folder)


@contextlib.contextmanager
def open_yard(commands: list[str], remembers: bool = False) -> Iterator[Yard]:
    """It has no network. `commands` are those whose programs it has to see.

    One that `remembers` tries a command out only once on the same tree and texts.
    """
    with scratch_folder() as scratch, contextlib.ExitStack() as stack:
        root, state = private_folder(scratch / "yard"), private_folder(scratch / "state")
        sandbox = stack.enter_context(
            contextlib.closing(Sandbox(Project(root, root), state, Config(), False, Secrets()))
        )
        sandbox.reach_programs(commands)
        shell = stack.enter_context(contextlib.closing(Shell(sandbox, state / "outputs", lambda text: None)))
        shell.wait_until_ready()  # before any tree is there, so that none of its files is taken for a secret
        yield Yard(root, shell, remembers)


def make_repository(folder: Path, untracked: list[str]) -> None:
    """With one commit, and no other history."""
    git = Git(folder)
    git(folder, "init", "--quiet", "--template=", "--initial-branch=main", variables=PLAIN_GIT)
    excluded = [f"--exclude={pattern}" for pattern in untracked]
    listing = git(folder, "ls-files", "-z", "--others", "--exclude-standard", *excluded, variables=PLAIN_GIT)
    git(folder, "update-index", "--add", "-z", "--stdin", paths=[os.fsdecode(listing)], end="", variables=PLAIN_GIT)
    git(folder, *IDENTITY, "commit", "--quiet", "--allow-empty", "--message=Start", variables=PLAIN_GIT)
