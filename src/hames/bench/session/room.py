"""A session's scratch folders and environment."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from hames.bench.catalogue import BUILT_IN
from hames.bench.session.job import Job
from hames.bench.toml_text import as_toml
from hames.bench.trees import write_tree
from hames.bench.yard import make_repository
from hames.config.schema import SeatConfig
from hames.core.files import alone_with, private_folder, remove_folder, write_atomically
from hames.core.seat import Seat
from hames.core.secrets import harmless_variables
from hames.guard import secret_files
from hames.guard.environment import PROXY_VARIABLES
from hames.guard.layout import install_of
from hames.guests.install import VERSIONS
from hames.runner.guests.on_seat import KEPT_FROM_HOME

ROOMS = "bench-rooms"
KEY = "HAMES_BENCH_API_KEY"
CACHES = ("rates", VERSIONS)  # each takes a second or more to fill
NOT_PASSED = ("XDG_", "HAMES_", "GIT_")


class Room:
    def __init__(self, folder: Path, own_state: Path) -> None:
        self.folder, self._own_state = folder, own_state
        self.project, self.home, self.state = folder / "project", folder / "home", folder / "state"

    def furnish(self, job: Job, seat: Seat) -> None:
        write_tree(self.project, job.scenario.fixture)
        make_repository(self.project, job.scenario.script.untracked)
        private_folder(self.home)
        private_folder(self.state)
        for name in (name for name in CACHES if (self._own_state / name).is_dir()):
            shutil.copytree(self._own_state / name, self.state / name, ignore=shutil.ignore_patterns(".*"))
        # The sandbox shows hames's own package, and looks for secrets in the scratch home alone.
        private = [Path.home() / name for name in secret_files.IN_HOME]
        hidden = [path for path in map(str, (BUILT_IN, *job.hidden, *private)) if os.path.exists(path)]
        seats = {job.cell.tier: msgspec.to_builtins(_as_served(job.seat, seat))}
        _write(self.state / "config.toml", job.harness.config | {"seats": seats, "sandbox": {"secrets": hidden}})
        if job.recipe:
            _write(self.state / "guests" / f"{job.harness.agent}.toml", msgspec.to_builtins(job.recipe))

    def keep_caches(self) -> None:
        for note in (self.state / VERSIONS).glob("[!.]*"):
            write_atomically(private_folder(self._own_state / VERSIONS) / note.name, note.read_bytes())

    def environment(self, seat: Seat) -> dict[str, str]:
        """It holds the tier's key and no other, so no role can reach another model."""
        home = os.path.realpath(Path.home())
        tools = {key: f"{home}/{name}" for key, name in KEPT_FROM_HOME.items() if os.path.isdir(f"{home}/{name}")}
        kept = {name: text for name, text in harmless_variables().items() if not name.startswith(NOT_PASSED)}
        proxies = {name: text for name, text in os.environ.items() if name.upper() in PROXY_VARIABLES}
        folders = [one for one in os.get_exec_path() if os.path.realpath(install_of(one)) != home]
        own = {"HOME": str(self.home), "HAMES_HOME": str(self.state), "PATH": os.pathsep.join(folders)}
        return tools | kept | proxies | own | {KEY: seat.api_key or ""}


@contextlib.contextmanager
def claim_room(state: Path) -> Iterator[Room]:
    """It is empty, but its path is used again: harnesses put that in their prompts, which providers cache."""
    rooms = private_folder(state / ROOMS)
    for number in itertools.count(1):
        with alone_with(rooms / f"{number}.lock") as is_alone:
            if is_alone:
                remove_folder(folder := rooms / str(number))  # a kill may have left it
                try:
                    yield Room(private_folder(folder), state)
                finally:
                    remove_folder(folder)
                return


def _as_served(written: SeatConfig, seat: Seat) -> SeatConfig:
    """The embedded server outlives the session, so to the session it is any llama.cpp."""
    provider = "llamacpp" if seat.provider == "local" else seat.provider
    return replace(written, provider=provider, base_url=seat.base_url, api_key_env=KEY if seat.api_key else "")


def _write(path: Path, document: dict[str, Any]) -> None:
    private_folder(path.parent)
    path.write_text(as_toml(document), encoding="utf-8")
