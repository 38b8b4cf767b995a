"""The parts of a result, as text and at most one image."""

import base64
import json
from collections.abc import Sequence

import mcp_types as types

from hames.core.events import Image
from hames.core.secrets import Secrets
from hames.core.text import clean, one_line
from hames.extensions.mcp.remote import RemoteResult
from hames.tools.base import ToolError
from hames.tools.images import as_image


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
        elif image:
            lines.append("[An image was left out: only the first is passed on.]")
        else:
            try:
                image = _image(encoded)
            except ToolError as error:
                lines.append(f"[An image was left out: {error}]")
    if structured is not None and not has_text:
        lines.append(json.dumps(structured, ensure_ascii=False))
    return RemoteResult(secrets.redact(clean("\n".join(lines))), failed, image)


def _encoded_image(part: object) -> str | None:
    if isinstance(part, types.BlobResourceContents) and (part.mime_type or "").startswith("image/"):
        return part.blob
    return part.data if isinstance(part, types.ImageContent) else None


def _image(encoded: str) -> Image:
    """Its type is told by its bytes, whatever the server calls it."""
    try:
        data = base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        raise ToolError("it is not valid base64.") from None
    return as_image(data, "it")


def _description(part: object) -> str:
    if isinstance(part, types.ResourceLink):
        return f"A link to the resource {part.uri}: {part.description or part.name}"
    if isinstance(part, types.BlobResourceContents):
        return f"The binary resource {part.uri} ({part.mime_type or 'of unknown type'}) was left out."
    if isinstance(part, types.AudioContent):
        return f"Audio ({part.mime_type}) was left out."
    return "A part of an unknown kind was left out."
