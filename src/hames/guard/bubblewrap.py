"""A sandbox of Linux namespaces. Its root is a read-only skeleton, which holds only the mount points."""

import contextlib
import json
import os
import subprocess
from collections.abc import Callable, Collection
from pathlib import Path

from hames.core.programs import bare_python
from hames.guard.backend import Backend
from hames.guard.boundary import Boundary, Zones, inode

TMP, DEV = Path("/tmp"), Path("/dev")
NAMESPACES = ["--unshare-all", "--cap-drop", "ALL"]
PROC_AND_DEV = ["--proc", "/proc", "--dev", "/dev"]

Mount = tuple[str, str, bool]  # source, target, writable


class Bubblewrap(Backend):
    name = "bubblewrap"
    caveat = None
    has_own_network = True

    def __init__(self, program: str, boundary: Boundary, folder: Path) -> None:
        super().__init__(program, boundary, folder)
        self._skeleton = folder / "root"
        self._mounted: dict[Path, tuple[str, int | None]] = {}

    @property
    def temp_inside(self) -> Path:
        return TMP if self._has_own_tmp else self.temp

    def wrap(self, command: list[str], ports: Collection[int]) -> list[str]:
        zones = self._zones()
        blank: Zones = {Path("/"): "hidden"}
        self._mounted = _identities(zones)
        for path in (TMP, Path("/proc"), DEV, Path.home()):
            self._mirror(path)
        # As process 1, the supervisor can't be killed from inside, and takes everything with it when it ends.
        arguments = [self._program, *NAMESPACES, "--as-pid-1", "--chdir", "/"]
        for source, target, writable in [*self._mounts(blank | zones), *self._git_exclude()]:
            arguments += [_bind_option(target, writable), source, target]
            if target == "/":
                arguments += PROC_AND_DEV
                if self._has_own_tmp:
                    arguments += ["--bind", str(self.temp), str(TMP)]
        return [*arguments, *command]

    def update(self, namespace: Callable[[], int | None]) -> bool:
        zones = self._zones()
        now = _identities(zones)
        changed = [path for path in zones if now[path] != self._mounted.get(path)]
        lifted = [path for path in self._mounted if path not in zones and os.path.lexists(path)]
        if lifted or any(TMP.is_relative_to(path) or path.is_relative_to(DEV) for path in changed):
            return False
        for top in (path for path in changed if set(path.parents).isdisjoint(changed)):
            mounts = self._mounts({path: access for path, access in zones.items() if path.is_relative_to(top)})
            mounts += [mount for mount in self._git_exclude() if top in Path(mount[1]).parents]
            if (descriptor := namespace()) is None:
                return False
            command = [*bare_python(Path(__file__).with_name("mounter.py")), str(descriptor), json.dumps(mounts)]
            failed = subprocess.run(command, env={}, pass_fds=[descriptor], capture_output=True).returncode
            os.close(descriptor)
            if failed:
                return False
        self._mounted = now
        return True

    def outside_path(self, path: Path) -> Path:
        if self._has_own_tmp and TMP in path.parents and self._boundary.access(path) is None:
            first = path.parts[2]
            is_private = os.path.lexists(self.temp / first) or not os.path.lexists(TMP / first)
            if is_private and not os.path.lexists(self._skeleton / "tmp" / first):
                return self.temp / path.relative_to(TMP)
        return path

    @property
    def _has_own_tmp(self) -> bool:
        return TMP not in self._boundary.zones

    def _zones(self) -> Zones:
        mounts = self._boundary.mounts().items()
        # A read-only mount disables a device, and many a setting is pointed at /dev/null.
        zones = {path: access for path, access in mounts if access == "write" or not path.is_relative_to(DEV)}
        for path in list(zones):
            if self._has_own_tmp and TMP in path.parents:
                # Otherwise a write beside a project in /tmp would seem to work, and land in the private folder.
                zones.setdefault(TMP / path.parts[2], "hidden")
        return dict(sorted(zones.items()))

    def _mounts(self, zones: Zones) -> list[Mount]:
        for spelling in self._boundary.spellings:
            if Path(spelling) not in zones:
                self._mirror(Path(spelling))
        mounts: list[Mount] = []
        for path, access in zones.items():
            blank = self._mirror(path)
            source = path
            if access == "hidden":
                source = blank if path.is_dir() else Path(os.devnull)
            mounts.append((str(source), str(path), access == "write"))
        return mounts

    def _git_exclude(self) -> list[Mount]:
        """`git add -A` would fail on a masked file, so inside the sandbox git ignores them."""
        root, exclude = self._boundary.root, self._boundary.git_exclude
        names = [path.relative_to(root) for path in self._boundary.masked if path.is_relative_to(root)]
        if not names or not exclude or not exclude.is_file() or exclude.resolve() != exclude:
            return []
        copy = self._folder / "exclude"
        copy.write_bytes(exclude.read_bytes() + os.fsencode("".join(f"\n/{name}" for name in names)))
        return [(str(copy), str(exclude), False)]

    def _mirror(self, path: Path) -> Path:
        """Gives the skeleton an empty folder or file at this path, and the symlinks that lead to it."""
        real = ""
        self._skeleton.mkdir(exist_ok=True)
        for name in path.parts[1:]:
            real += f"/{name}"
            blank = f"{self._skeleton}{real}"
            with contextlib.suppress(FileExistsError):
                if os.path.islink(real):
                    real = os.path.realpath(real)
                    self._mirror(Path(real))
                    os.symlink(real, blank)
                elif os.path.isdir(real):
                    os.mkdir(blank)
                elif os.path.exists(real):
                    os.close(os.open(blank, os.O_CREAT | os.O_EXCL, 0o600))
        return Path(f"{self._skeleton}{real}")


def _bind_option(target: str, writable: bool) -> str:
    if not writable:
        return "--ro-bind"
    return "--dev-bind" if DEV in Path(target).parents else "--bind"


def _identities(zones: Zones) -> dict[Path, tuple[str, int | None]]:
    return {path: (access, inode(path)) for path, access in zones.items()}
