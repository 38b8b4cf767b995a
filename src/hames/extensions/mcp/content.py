"""The parts of a result, as text and at most one image."""

import base64
import json
from collections.abc import Sequence

import mcp_types as types

from hames.core.events import Image
from hames.core.secrets import Secrets
from hames.core.text import clean, one_line
from hames.extensions.mcp.remote import RemoteResult
from hames.tools.read import MAX_IMAGE_BYTES, image_type


def result_from(
    parts: Sequence[object], secrets: Secrets, structured: object = None, failed: bool = False
) -> RemoteResult:
    lines: list[str] = []
    image, has_text = None, False
    for whole in parts:
        part = whole.resource if isinstance(whole, types.EmbeddedResource) else whole
        if isinstance(part, types.TextContent | types.TextResourceContents):
            lines.append(part.text)
            has_text = has_text or bool(part.text)
        elif (encoded := _encoded_image(part)) is None:
            lines.append(f"[{one_line(secrets.redact(_description(part)), 1000)}]")
        elif isinstance(found := "only the first is passed on" if image else _image(encoded), Image):
            image = found
        else:
            lines.append(f"[An image was left out: {found}.]")
    if structured is not None and not has_text:
        lines.append(json.dumps(structured, ensure_ascii=False))
    return RemoteResult(secrets.redact(clean("\n".join(lines))), failed, image)


def _encoded_image(part: object) -> str | None:
    if isinstance(part, types.BlobResourceContents) and (part.mime_type or "").startswith("image/"):
        return part.blob
    return part.data if isinstance(part, types.ImageContent) else None


def _image(encoded: str) -> Image | str:
    """Or why it can't be passed on."""
    try:
        data = base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        return "it is not valid base64"
    if len(data) > MAX_IMAGE_BYTES:
        return f"it is over {MAX_IMAGE_BYTES / 1e6:g} MB"
    # Told by its bytes, since a provider refuses the whole request over an image that is not what it is called.
    if media_type := image_type(data):
        return Image(media_type, base64.b64encode(data).decode())
    return "it is not a PNG, JPEG, GIF or WebP"


def _description(part: object) -> str:
    if isinstance(part, types.ResourceLink):
        return f"A link to the resource {part.uri}: {part.description or part.name}"
    if isinstance(part, types.BlobResourceContents):
        return f"The binary resource {part.uri} ({part.mime_type or 'of unknown type'}) was left out."
    if isinstance(part, types.AudioContent):
        return f"Audio ({part.mime_type}) was left out."
    return "A part of an unknown kind was left out."
