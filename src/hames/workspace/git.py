import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from hames.core.outcome import Ending
from hames.core.programs import host_environment
from hames.core.text import decode, one_line

# A command may have written a nested repository's config, so nothing in it may start a program.
RUN_NOTHING = ("-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-c", "protocol.allow=never")


class Git:
    """git as hames itself runs it, outside the sandbox."""

    def __init__(self, project: Path) -> None:
        # Inside a hook, the GIT_ variables point at the user's index.
        inherited = {name: value for name, value in host_environment(project).items() if not name.startswith("GIT_")}
        self._environment = inherited | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}

    def __call__(
        self,
        folder: Path,
        *arguments: str | Path,
        paths: Iterable[str] = (),
        variables: dict[str, str] | None = None,
        end: str = "\0",
        lock: int | None = None,
    ) -> bytes:
        """`paths` go to stdin, each followed by `end`. git outlives a hames that is killed, so it holds `lock` too."""
        done = subprocess.run(
            ["git", *RUN_NOTHING, *arguments],
            cwd=folder,
            env=self._environment | (variables or {}),
            input=os.fsencode("".join(path + end for path in paths)),
            capture_output=True,
            pass_fds=() if lock is None else [lock],
            start_new_session=True,  # Ctrl-C is ours to handle, and must not leave a half-written snapshot
        )
        if done.returncode:
            raise GitError(one_line(decode(done.stderr), 400))
        return done.stdout


class GitError(Ending):
    def __init__(self, problem: str) -> None:
        super().__init__("snapshot_failed", f"git could not snapshot the project: {problem}")
        self.problem = problem


def split_paths(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def tree_entries(listing: bytes) -> dict[str, tuple[str, str]]:
    """Each path's mode and hash, from `ls-tree -r -z`."""
    lines = (line.partition("\t") for line in split_paths(listing))
    return {path: (head[:6], head.rpartition(" ")[2]) for head, _, path in lines}
