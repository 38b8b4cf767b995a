import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from hames.core.outcome import Ending
from hames.core.text import decode, one_line


def git(
    folder: Path, *arguments: str | Path, paths: Iterable[str] = (), variables: dict[str, str] | None = None
) -> bytes:
    """`paths` go to stdin. Inherited GIT_ variables are dropped: inside a hook they point at the user's index."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    done = subprocess.run(
        ["git", "-c", "core.fsmonitor=false", *arguments],
        cwd=folder,
        env=environment | (variables or {}),
        input=b"".join(os.fsencode(path) + b"\0" for path in paths),
        capture_output=True,
        start_new_session=True,  # Ctrl-C is ours to handle, and must not leave a half-written snapshot
    )
    if done.returncode:
        raise Ending("snapshot_failed", f"git could not snapshot the project: {one_line(decode(done.stderr), 400)}")
    return done.stdout


def split_paths(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]
