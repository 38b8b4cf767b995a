"""Which bytes a model may be sent as an image. A provider refuses a bad one, and so every later request."""

import base64
import re

from hames.core.errors import UsageError
from hames.core.events import Image
from hames.tools.base import ToolError

MAX_IMAGE_BYTES = 3_750_000  # 5 MB in base64, the lowest limit among the providers
IMAGE_TYPES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF.{4}WEBP",
}
IMAGE_ENDS = {"image/png": b"IEND", "image/jpeg": b"\xff\xd9"}


def image_type(data: bytes) -> str | None:
    return next((kind for kind, magic in IMAGE_TYPES.items() if re.match(magic, data)), None)


def as_image(data: bytes, name: str) -> Image:
    if not (media_type := image_type(data)):
        raise ToolError(f"{name} is not a PNG, JPEG, GIF or WebP image.")
    if len(data) > MAX_IMAGE_BYTES:
        raise ToolError(f"{name} is too large: an image can be {MAX_IMAGE_BYTES:,} bytes. Make a smaller copy.")
    if IMAGE_ENDS.get(media_type, b"") not in data:
        raise ToolError(f"{name} is an image that is cut short.")
    return Image(media_type, base64.b64encode(data).decode())


def attached_image(data: bytes, name: str) -> Image:
    """One that the user gave, so a fault in it is theirs to hear of."""
    try:
        return as_image(data, name)
    except ToolError as error:
        raise UsageError("bad_image", str(error)) from None
