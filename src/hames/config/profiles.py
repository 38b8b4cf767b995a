"""Profiles: named layers over the same seats. A user's file of the same name takes the place of ours."""

from pathlib import Path
from typing import Any

import msgspec

from hames.config.load import Document, Key, bad_config, checked, parse_toml, read_config
from hames.config.paths import config_file, profiles_folder
from hames.config.presets import PRESETS
from hames.config.schema import Config
from hames.config.seats import seats_named
from hames.core.errors import UsageError
from hames.core.text import clean, one_line, suggestion

BUILT_IN = Path(__file__).with_name("profile_files")


class Profile(msgspec.Struct, frozen=True):
    name: str
    active: bool
    description: str
    file: str


def profile_files() -> dict[str, Path]:
    folders = (BUILT_IN, profiles_folder())
    paths = (path for folder in folders for path in sorted(folder.glob("[!.]*")))
    return {path.stem.lower(): path for path in paths if path.suffix.lower() == ".toml"}


def profile_file(name: str) -> Path:
    if path := (files := profile_files()).get(name.strip().lower()):
        return path
    raise bad_config(config_file(), f"there is no profile '{one_line(name, 80)}'.{suggestion(name[:80], list(files))}")


def list_profiles() -> list[Profile]:
    """It needs no sound config, since a profile that is gone is one way to break it."""
    active = str(parse_toml(read_config(config_file()), config_file()).get("profile", "")).strip().lower()
    files = sorted(profile_files().items())
    return [Profile(clean(name), name == active, _description(path), clean(str(path))) for name, path in files]


def missing_seats(path: Path, below: Config) -> list[str]:
    """Those that the profile changes or names, and that neither it nor the config defines."""
    document = parse_toml(read_config(path), path)
    seats = document.pop("seats") if isinstance(document.get("seats"), dict) else {}
    defined = {*below.seats, *(name for name, seat in seats.items() if not isinstance(seat, dict) or "model" in seat)}
    named = [name for _, name in seats_named(msgspec.convert(checked(document, path), Config))]
    needed = [*seats, *(name for name in named if "/" not in name and name.lower() not in PRESETS)]
    return [name for name in dict.fromkeys(needed) if name not in defined]


def parse_profile(text: str, path: Path, below: dict[Key, Any]) -> Document:
    """It need give only those keys of a seat that it changes."""
    document = parse_toml(text, path)
    if "profile" in document:
        raise bad_config(path, "a profile can't choose a profile. Remove 'profile'.")
    if isinstance(seats := document.get("seats"), dict):
        for name, seat in seats.items():
            if isinstance(seat, dict) and "model" not in seat and ("seats", name) not in below:
                hint = suggestion(name, [key[1] for key in below if key[0] == "seats"])
                raise bad_config(path, f"it changes the seat '{name}', which your config doesn't define.{hint}")
            seats[name] = below.get(("seats", name), {}) | seat if isinstance(seat, dict) else seat
    return checked(document, path)


def _description(path: Path) -> str:
    try:
        first_line = read_config(path).strip().partition("\n")[0]
    except UsageError as error:
        return clean(error.message)
    return first_line.lstrip("# ").strip() if first_line.startswith("#") else ""
