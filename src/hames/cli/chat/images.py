"""Images for a message. In its text, each stands as a marker, and deleting the marker takes the image out."""

import contextlib
import os
import re
import shlex
import subprocess
from pathlib import Path
from urllib.parse import unquote

from hames.core.errors import UsageError
from hames.core.events import Image
from hames.core.programs import host_program
from hames.tools.images import MAX_IMAGE_BYTES, attached_image, image_type

MARKER = re.compile(r"\[image \d+\]")
SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
LONGEST_DROP = 8000
CLIPBOARD_SECONDS = 5
CLIPBOARD_READERS = {
    "wl-paste": ["--no-newline", "--type", "image/png"],
    "xclip": ["-selection", "clipboard", "-target", "image/png", "-out"],
    "pngpaste": ["-"],
    "osascript": ["-e", "the clipboard as «class PNGf»"],
}


class Images:
    def __init__(self) -> None:
        self._by_marker: dict[str, Image] = {}

    def add(self, data: bytes, name: str) -> str:
        """Returns its marker."""
        marker = f"[image {len(self._by_marker) + 1}]"
        self._by_marker[marker] = attached_image(data, name)
        return marker

    def add_file(self, path: Path) -> str:
        with path.open("rb") as file:
            return self.add(file.read(MAX_IMAGE_BYTES + 1), path.name)

    def named_in(self, text: str) -> list[Image]:
        return [self._by_marker[one] for one in dict.fromkeys(MARKER.findall(text)) if one in self._by_marker]


def dropped_paths(pasted: str, folder: Path) -> list[Path]:
    """Empty unless the paste is nothing but paths of images. Terminals quote them, escape them or make URLs of them."""
    if len(pasted) > LONGEST_DROP:
        return []
    readings = [[pasted.strip()]]
    with contextlib.suppress(ValueError):
        readings.append(shlex.split(pasted))
    for words in readings:
        names = [unquote(word.removeprefix("file://")) if word.startswith("file://") else word for word in words]
        if all(name.lower().endswith(SUFFIXES) and "\0" not in name for name in names):
            paths = [folder / os.path.expanduser(name) for name in names]
            if all(map(os.path.isfile, paths)):
                return paths
    return []


def clipboard_image(project: Path) -> bytes:
    readers = {program: flags for name, flags in CLIPBOARD_READERS.items() if (program := host_program(name, project))}
    if not readers:
        raise UsageError("no_clipboard", "Install wl-clipboard or xclip to paste an image, or paste its path.")
    for program, flags in readers.items():
        with contextlib.suppress(subprocess.TimeoutExpired, OSError):
            data = subprocess.run([program, *flags], input=b"", capture_output=True, timeout=CLIPBOARD_SECONDS).stdout
            if in_hex := re.search(rb"^..data PNGf((?:[0-9A-F]{2})+)", data):  # as osascript prints it
                data = bytes.fromhex(in_hex[1].decode())
            if image_type(data):
                return data
    raise UsageError("no_clipboard", "The clipboard holds no image. Paste text with your terminal's own key.")
