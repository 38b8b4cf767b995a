"""What a person has allowed for good in a project: each "always" as the flag that says the same, or tasks' checks."""

from pathlib import Path

import msgspec
from msgspec import Struct

from hames.core.errors import UsageError
from hames.core.files import locked, private_folder, write_atomically
from hames.core.project import Project
from hames.core.stored import decode_stored

STANDING_VERSION = 1


class Record(Struct):
    version: int
    flags: list[str]


class Standing:
    def __init__(self, state: Path, project: Project, kind: str = "always") -> None:
        self._path = state / "trust" / f"{project.key}-{kind}.json"

    def flags(self) -> list[str]:
        try:
            return decode_stored(self._path.read_bytes(), Record, self._path, STANDING_VERSION).flags
        except FileNotFoundError:
            return []
        except ValueError:
            raise UsageError("bad_trust", f"{self._path} is damaged. Delete it.") from None

    def keep(self, *flags: str) -> None:
        with locked(private_folder(self._path.parent) / "lock"):
            record = Record(STANDING_VERSION, list(dict.fromkeys([*self.flags(), *flags])))
            write_atomically(self._path, msgspec.json.encode(record), mode=0o600)

    def revoke(self) -> None:
        self._path.unlink(missing_ok=True)
