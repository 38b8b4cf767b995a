"""Lanes, and the directions that wait in them for a person's pick. A pick is kept where no agent can write."""

import os
from itertools import count
from pathlib import Path

import msgspec
from msgspec import Struct

from hames.agent.prompt import prompt
from hames.config.schema import Config, LaneConfig
from hames.core.errors import HamesError, UsageError
from hames.core.files import private_folder, real_opener, write_atomically
from hames.core.globs import matching
from hames.core.outcome import Ending
from hames.core.project import Project
from hames.core.stored import decode_stored
from hames.core.text import clean, decode, listed, suggestion

LANE_VERSION = 1
DESIGN = "design"
FOLDER = ".agents/lanes"
TEXT = "direction.md"
MAX_TEXT_BYTES = 16_000


class Direction(Struct, frozen=True):
    """Paths are from the project's top. `text` is as the lane left it, whatever has happened to the file since."""

    name: str
    folder: str
    previews: list[str]
    text: str


class Offer(Struct):
    version: int
    directions: list[Direction]
    picked: str | None = None


class Lanes:
    """A worktree goes by the picks of its `origin`."""

    def __init__(self, config: Config, project: Project, state: Path, origin: Project | None = None) -> None:
        self.configs = {DESIGN: LaneConfig()} | config.lanes
        self.project = project
        self._servers = list(config.mcp)
        self._folder = state / "lanes" / (origin or project).key

    def config(self, name: str) -> LaneConfig:
        if name not in self.configs:
            raise UsageError("unknown_lane", f"There is no lane '{name}'.{suggestion(name, list(self.configs))}")
        for server in self.configs[name].servers:
            if server not in self._servers:
                hint = suggestion(server, self._servers)
                raise UsageError("bad_config", f"The lane '{name}' wants '{server}', which is no MCP server.{hint}")
        return self.configs[name]

    def offer(self, name: str) -> Offer:
        try:
            return decode_stored(self._path(name).read_bytes(), Offer, self._path(name), LANE_VERSION)
        except FileNotFoundError:
            return Offer(LANE_VERSION, [])
        except ValueError:
            raise HamesError("bad_lane", f"{self._path(name)} is damaged. Delete it, and run the lane again.") from None

    def save(self, name: str, directions: list[Direction], picked: str | None = None) -> None:
        private_folder(self._folder)
        write_atomically(self._path(name), msgspec.json.encode(Offer(LANE_VERSION, directions, picked)), mode=0o600)

    def pick(self, direction: str, lane: str | None = None) -> tuple[str, Direction]:
        """By name or number. Returns its lane too."""
        if lane:
            self.config(lane)  # which refuses an unknown one
        offers = {name: self.offer(name) for name in ([lane] if lane else self.configs)}
        found = [
            (name, one)
            for name, offer in offers.items()
            for number, one in enumerate(offer.directions, 1)
            if direction.strip().lower() in (one.name.lower(), str(number))
        ]
        if len(found) != 1:
            names = [one.name for offer in offers.values() for one in offer.directions]
            fix = f"The directions are: {listed(names)}." if names else 'Make some: hames lane run design "BRIEF"'
            problem = "is in several lanes. Name one with --lane." if found else f"is no direction. {fix}"
            raise UsageError("unknown_direction", f"'{direction}' {problem}")
        name, chosen = found[0]
        self.save(name, offers[name].directions, chosen.name)
        return name, chosen

    def waiting_on(self, path: str) -> str | None:
        if path.startswith(f"{FOLDER}/"):
            return None
        guarding = (name for name, lane in self.configs.items() if matching(lane.paths, [path]))
        return next((name for name in guarding if not self.offer(name).picked), None)

    def next_step(self, name: str) -> str:
        """For the model."""
        return "Finish what doesn't depend on it" if self.offer(name).directions else "The lane tool makes some"

    def hold(self, name: str) -> Ending:
        if directions := self.offer(name).directions:
            previews = ", ".join(one.previews[0] for one in directions)
            pick = "|".join(one.name for one in directions)
            return Ending(
                "pick_needed", f"A direction must be picked. Look at {previews}. Then: hames lane pick {pick}"
            )
        fix = f'Make some: hames lane run {name} "BRIEF"'
        return Ending("pick_needed", f"Changes to {listed(self.configs[name].paths)} wait for a direction. {fix}")

    def contract(self) -> str:
        """Of every lane that has a pick."""
        parts = []
        for name, lane in self.configs.items():
            offer, paths = self.offer(name), listed(lane.paths) or "the interface"
            picked = (one for one in offer.directions if one.name == offer.picked)
            parts += [prompt("contract", lane=name, folder=one.folder, paths=paths, text=one.text) for one in picked]
        return "\n\n".join(parts)

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.json"


class Round:
    """One visit to a lane. The design lane, and any that guards paths, must leave directions in `folder`."""

    def __init__(self, lanes: Lanes, name: str, folder: str = "") -> None:
        self.name = name
        self.config = lanes.config(name)
        self.role = self.config.role or name
        self.has_directions = bool(self.config.paths) or self.role == DESIGN
        self._directions: list[Direction] = []
        self._lanes = lanes
        self._root = lanes.project.root
        numbered = (f"{FOLDER}/{name}/{number}" for number in count(1))
        self.folder = folder or next(one for one in numbered if not os.path.lexists(self._root / one))

    def task(self, brief: str) -> str:
        folder = os.path.relpath(self._root / self.folder, self._lanes.project.start)
        return prompt("lane_directions", brief=brief, folder=folder) if self.has_directions else brief

    def objection(self) -> str | None:
        if not self.has_directions:
            return None
        folders = sorted(path for path in (self._root / self.folder).glob("*") if path.is_dir())
        if not 2 <= len(folders) <= 3:
            return f"{self.folder} must hold two or three directions, not {len(folders)}."
        try:
            self._directions = [self._read(folder) for folder in folders]
        except ValueError as error:
            return str(error)
        return None

    def reason(self) -> str:
        return f"It left {len(self._directions)} directions in {self.folder}, for a person to pick from."

    def conclude(self) -> None:
        """New directions void the last pick."""
        if self.has_directions:
            self._lanes.save(self.name, self._directions)

    def _read(self, folder: Path) -> Direction:
        name = clean(str(folder.relative_to(self._root)))
        try:
            with open(folder / TEXT, "rb", opener=real_opener) as file:
                text = file.read(MAX_TEXT_BYTES + 1) or b""
        except OSError:
            text = b""
        if not text.strip() or len(text) > MAX_TEXT_BYTES:
            raise ValueError(f"{name}/{TEXT} must hold 1 to {MAX_TEXT_BYTES:,} bytes.")
        files = (one for one in folder.glob("preview*") if one.is_file() and not one.is_symlink())
        if not (previews := sorted(clean(f"{name}/{one.name}") for one in files if one.stat().st_size)):
            raise ValueError(f"{name} has no preview.")
        return Direction(clean(folder.name), name, previews, decode(text.strip()))


def with_references(brief: str, references: list[str]) -> str:
    return f"{brief.strip()}\n\nReferences: {', '.join(references)}" if references else brief.strip()
