from collections.abc import Callable, Collection
from pathlib import Path

from hames.config.schema import Backend as BackendName
from hames.guard.boundary import Boundary


class Backend:
    """Starts the supervisor inside a boundary. This one confines nothing, and is used only when asked for by name."""

    name: BackendName = "none"
    caveat: str | None = "There is no sandbox: commands and checks run with all of your rights."
    has_own_network = False

    def __init__(self, program: str, boundary: Boundary, folder: Path) -> None:
        self._program = program
        self._boundary = boundary
        self._folder = folder
        self.temp = folder / "tmp"

    @property
    def temp_inside(self) -> Path:
        return self.temp

    def wrap(self, command: list[str], ports: Collection[int]) -> list[str]:
        return command

    def update(self, namespace: Callable[[], int | None]) -> bool:
        """Applies a changed boundary to the running sandbox. False if it has to be started again instead."""
        return self.name == "none"

    def outside_path(self, path: Path) -> Path:
        """Where the file is that a command knows as `path`."""
        return path
