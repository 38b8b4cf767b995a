"""Which paths can be in the tree, and their exact modes, without a look at each file every time.

git notices any change to a file in its index, a `chmod` included, unless it came in the same second as the one before.
So a file is looked at again only if git doubts it, or if it had not settled when it was last seen.
"""

import json
import os
import stat
import time
from pathlib import Path

import msgspec
from msgspec import Struct

from hames.core.files import write_atomically

MAX_STORED_BYTES = 10 * 2**20  # a larger file is hashed, so that its changes count, but not stored
USUAL_MODES = (0o644, 0o755)
SETTLING_SECONDS = 2


class Known(Struct):
    """Of the files in the store's index. It only saves time: without it, every file is looked at."""

    modes: dict[str, int]  # only those that git can't tell
    unsettled: list[str]


class Survey:
    """Of `listed`, beside an index that holds `indexed`, of which git doubts `stale`."""

    def __init__(self, root: Path, listed: set[str], indexed: set[str], stale: set[str], notes: Path) -> None:
        self.large: set[str] = set()
        self.unreadable: set[str] = set()
        self._root, self._user, self._notes = f"{root}/", os.geteuid(), notes
        self._recent: set[str] = set()
        self._settled_before = time.time() - SETTLING_SECONDS
        self._known = known = _load(notes) or Known({}, list(indexed))

        folders = {path.rpartition("/")[0] for path in listed}
        self.folders = [folder for folder in folders if self._is_real(folder)]
        shut = folders.difference(folder for folder in self.folders if os.access(self._root + folder, os.X_OK))
        out_of_reach = {path for path in listed if path.rpartition("/")[0] in shut} if shut else set()
        new = listed - indexed
        doubted = (new | listed.intersection([*stale, *known.unsettled])) - out_of_reach
        self.modes: dict[str, int] = {}
        self.files = listed.difference(out_of_reach, [path for path in doubted if not self._look_at(path)])
        self.modes |= {path: mode for path, mode in known.modes.items() if path in self.files and path not in doubted}
        self.gone = indexed - self.files
        self.fresh = (new | stale) & self.files

    def keep(self) -> None:
        """Before the index changes, so that a kill at any point leaves too much in doubt and never too little."""
        known = Known(self.modes, sorted(self._recent | self.fresh | self.gone))
        if known != self._known or not self._notes.exists():
            # Python's json, because a file's name may not be UTF-8.
            write_atomically(self._notes, json.dumps(msgspec.to_builtins(known)).encode(), mode=0o600)

    def _is_real(self, folder: str) -> bool:
        """git refuses a path that now leads through a link."""
        return not folder or os.path.realpath(self._root + folder) == self._root + folder

    def _look_at(self, path: str) -> bool:
        """Whether it can be in the tree."""
        try:
            info = os.lstat(self._root + path)
        except OSError:
            return False
        if stat.S_ISREG(info.st_mode):
            is_ours_to_read = info.st_uid == self._user and info.st_mode & stat.S_IRUSR  # spares a second call
            if not is_ours_to_read and not os.access(self._root + path, os.R_OK):
                self.unreadable.add(path)
                return False
            if (mode := stat.S_IMODE(info.st_mode)) not in USUAL_MODES:
                self.modes[path] = mode
        elif not stat.S_ISLNK(info.st_mode):
            return False
        if info.st_size > MAX_STORED_BYTES:
            self.large.add(path)
        if info.st_ctime > self._settled_before:
            self._recent.add(path)
        return True


def _load(notes: Path) -> Known | None:
    try:
        document = json.loads(notes.read_bytes())
        return Known(dict(document["modes"]), list(document["unsettled"]))
    except (OSError, ValueError, LookupError, TypeError):
        return None
