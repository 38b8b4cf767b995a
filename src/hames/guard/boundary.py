"""What may be read and written. The file tools ask it, and the sandbox is built from it."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from hames.config.policy_files import TEXT_NAMES, is_policy_entry
from hames.core.project import TASKS
from hames.core.secrets import Secrets
from hames.core.text import clean
from hames.core.walk import walk
from hames.guard.secret_files import SecretFiles, learn_values

Access = Literal["hidden", "read", "write"]
Zones = dict[Path, Access]


class Denial(Struct, frozen=True):
    reason: str
    allow_with: str = ""
    place: Path | None = None  # what a person may be asked to grant


class Boundary:
    """Paths are resolved. The deepest zone that holds a path decides, and a path in none is out of reach."""

    def __init__(self, root: Path, secret_files: SecretFiles, secrets: Secrets, read_only: bool) -> None:
        self.root = root
        self.read_only = read_only
        self.secret_files = secret_files
        self.zones: Zones = {}
        self.sealed: set[Path] = set()
        self.masked: set[Path] = set()
        self.spellings: set[str] = set()  # the zones as they were written, which may lead through symlinks
        self.git_exclude: Path | None = None
        self._secrets = secrets
        self.granted: Zones = {}
        self._fenced: set[Path] = set()
        self.run_outside: set[Path] = set()  # the sealed scripts of hooks and MCP servers
        self._unscanned = [root]
        self._ours: list[Path] = []

    def add(self, paths: Iterable[str | Path], access: Access) -> None:
        for path in paths:
            if os.path.exists(path):
                self.spellings.add(os.path.abspath(path))
                real = Path(os.path.realpath(path))
                if access != "read" or self.access(real) != "write":
                    self.zones[real] = access

    def hide_our_own(self, *folders: Path) -> None:
        self._ours += folders
        self.add(folders, "hidden")

    def grant(self, path: Path, access: Access) -> None:
        """Naming the very path lifts its seal or its secrecy. Naming a folder above it does not."""
        real = Path(os.path.realpath(path))
        if self.granted.get(real) != "write":
            if self._secret_at(real):
                self.zones[real] = "read"
            self.granted[real] = "read" if self.read_only else access
            self.add([path], self.granted[real])
            self._unscanned.append(real)

    def fence_off(self, paths: Iterable[Path]) -> None:
        """Seals what is another agent's to change."""
        self._fenced.update(paths)
        self.sealed |= self._fenced

    def access(self, path: Path) -> Access | None:
        return next((self.zones[place] for place in (path, *path.parents) if place in self.zones), None)

    def denial(self, path: Path, write: bool) -> Denial | None:
        flag = f"--allow-{'write' if write else 'read'} "
        if secret := self._secret_at(path):
            return Denial("is on the deny list of secrets", flag + self.spell(secret))
        access = self.access(path)
        if access == "hidden":
            return Denial("is in hames's own records, which no run may touch")
        if write and self.read_only and access != "write":
            return Denial("can't be changed, since this run is read-only")
        if write and (seal := self._seal_on(path)):
            if seal in self._fenced:
                return Denial("is outside this agent's scope")
            if seal == self.root / TASKS:
                return Denial("is in the notebook, whose entries only `hames task` writes")
            if seal in self.run_outside:
                return Denial("is sealed, since a hook or an MCP server runs it unconfined", flag + self.spell(seal))
            is_text = str(seal).endswith(tuple(f"/{name}" for name in TEXT_NAMES))
            return Denial("is sealed, since it steers git or hames", flag + self.spell(seal), seal if is_text else None)
        if access is None or (write and access != "write"):
            nearest = next(place for place in (path, *path.parents) if os.path.exists(place))
            if write and nearest != path and Path.home().resolve().is_relative_to(nearest):
                reason = "is outside the project, and can be granted only once it exists"
                return Denial(reason, flag + self.spell(path))  # and not the whole home folder
            return Denial("is outside the project", flag + self.spell(nearest), nearest)
        return None

    def spell(self, path: Path) -> str:
        return shlex.quote(clean(str(path)))

    def scan_again(self) -> None:
        """The user may have added a secret or a policy file since the last run."""
        self._unscanned.append(self.root)
        self.scan()

    def scan(self) -> None:
        """Finds the secrets and policy files that the sandbox has to cover, since it knows paths and not names."""
        found = [place for place in self.secret_files.places if os.path.lexists(place)]
        while self._unscanned:
            top = self._unscanned.pop()
            for entry in walk(top, skip=next((ours for ours in self._ours if ours.is_relative_to(top)), None)):
                if self.secret_files.names(entry.path, entry.name):
                    found.append(Path(entry))
                elif top == self.root and is_policy_entry(entry):
                    self.sealed.add(Path(os.path.realpath(entry)))
        for path in found:
            self.mask(path)

    def mask(self, path: Path) -> None:
        real = Path(os.path.realpath(path))
        is_template = path != real and real.name.startswith(".env") and not self.secret_files.names("", real.name)
        if real in self.masked or real in self.granted or is_template or self.root.is_relative_to(real):
            return
        if self.access(real) in ("read", "write") and real.exists():
            self.masked.add(real)
            self.secret_files.add_target(real)
            learn_values(real, self._secrets)

    def mounts(self) -> Zones:
        """The zones with the seals and masks laid over them, parents first."""
        mounts = dict(self.zones)
        for path in self.sealed:
            if self.access(path) == "write" and self._seal_on(path):
                mounts[path] = "read"
                # A mount point can't be renamed, so neither can the folders that lead to a seal.
                pins = (folder for folder in path.parents if self.access(folder) == "write")
                mounts |= {pin: "write" for pin in pins if pin not in mounts and not self._seal_on(pin)}
        mounts |= {path: "hidden" for path in self.masked if path not in self.granted}
        needed: Zones = {}
        for path in sorted(path for path in mounts if os.path.lexists(path)):
            around = next((needed[folder] for folder in path.parents if folder in needed), "hidden")
            # A file that is a mount point can't be replaced, and that is how git and editors write.
            if mounts[path] != around or (mounts[path] == "write" and path.is_dir()):
                needed[path] = mounts[path]
        return needed

    def stamp(self) -> object:
        """Changes when the mounts should. An editor that saves a file by replacing it takes the mount away too."""
        return dict(self.granted), [inode(path) for path in (*self.sealed, *self.masked)]

    def _seal_on(self, path: Path) -> Path | None:
        for place in (path, *path.parents):
            if self.granted.get(place) == "write":
                return None
            if place in self.sealed:
                return place
        return None

    def _secret_at(self, path: Path) -> Path | None:
        for place in (path, *path.parents):
            if place in self.granted or place == self.root:
                return None
            if self.secret_files.names(str(place), place.name):
                return place
        return None


def inode(path: Path) -> int | None:
    try:
        return os.lstat(path).st_ino
    except OSError:
        return None
