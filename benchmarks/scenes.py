"""Where a harness is measured: a project, and a home for each harness."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from hames.core.project import Project
from hames.ledger.store import Ledger

ROWS_A_SESSION = 100
INSERT = (
    "INSERT INTO requests (time, session, run, model, agent, status, input, cache_read, cache_write, output, cost_usd,"
    " pid) VALUES (?, ?2, ?2, 'probe-model', 'hames', 'ok', 5, 90000, 2600, 1000, 0.08, 1)"
)


@dataclass(frozen=True)
class Scene:
    folder: Path

    @property
    def project(self) -> Path:
        return self.folder / "project"

    def home(self, name: str) -> Path:
        (home := self.folder / "homes" / "".join(filter(str.isalnum, name))).mkdir(parents=True, exist_ok=True)
        return home

    def environment(self, name: str) -> dict[str, str]:
        folders = [os.path.dirname(shutil.which(program) or "/bin/") for program in ("git", "bash")]
        path = os.pathsep.join(dict.fromkeys([*folders, "/usr/bin", "/bin"]))
        return {"HOME": str(self.home(name)), "TMPDIR": str(self.folder / "tmp"), "PATH": path, "LANG": "C.UTF-8"}

    def add_history(self, state: Path, rows: int) -> None:
        """To a state folder that has had one run. The sessions are all this project's, and copies of that one."""
        [log] = state.glob(f"sessions/{Project.around(self.project).key}/*.jsonl")
        for number in range(rows // ROWS_A_SESSION):
            shutil.copyfile(log, log.with_stem(f"{number:012x}"))
        start = time.time() - 30 * rows
        with closing(Ledger(state)) as ledger, ledger.transaction():
            ledger.execute_many(INSERT, ((start + 30 * row, f"{row // ROWS_A_SESSION:012x}") for row in range(rows)))


@contextmanager
def scene(files: int = 2) -> Iterator[Scene]:
    with tempfile.TemporaryDirectory(prefix="probe-") as name:
        made = Scene(Path(name).resolve())
        (made.folder / "tmp").mkdir()
        build(made.project, files, made.environment("git"))
        yield made


def build(root: Path, files: int, environment: dict[str, str]) -> None:
    """A repository of small files, 100 to a folder."""
    for number in range(files):
        path = root / f"package{number // 2000}" / f"module{number // 100}" / f"file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"VALUE = {number}\n" * 50)
    time.sleep(1)  # git rereads a file that is as new as its index
    git = ["git", "-c", "user.name=probe", "-c", "user.email=probe@example.invalid", "-c", "gc.auto=0"]
    for arguments in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-q", "-m", "Start"]):
        subprocess.run([*git, *arguments], cwd=root, env=environment, check=True)
