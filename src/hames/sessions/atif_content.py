"""What goes into a step: text with images, reasoning, tool definitions, and words for what the harness did."""

import base64
import contextlib
import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from hames.core import events
from hames.core.events import Image, Json
from hames.sessions.atif_types import Content

IMAGE_FOLDER = "images"
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


class Images:
    """ATIF holds an image only as a path, and its validator takes a data URL for a file that is missing."""

    def __init__(self, as_files: bool) -> None:
        self.files: dict[str, bytes] = {}  # by their path from the export's folder
        self.inline: dict[str, str] = {}  # data URLs, by the name that stands for them in the text
        self._as_files = as_files

    def content(self, text: str, images: Sequence[Image]) -> Content:
        return [{"type": "text", "text": text}, *map(self._part, images)] if images else text

    def _part(self, image: Image) -> Json:
        name = hashlib.sha256(image.base64.encode()).hexdigest()[:16]
        if self._as_files and image.media_type in IMAGE_TYPES:
            path = f"{IMAGE_FOLDER}/{name}.{image.media_type.removeprefix('image/')}"
            with contextlib.suppress(ValueError):
                self.files[path] = base64.b64decode(image.base64)
                return {"type": "image", "source": {"media_type": image.media_type, "path": path}}
        self.inline[name] = image.url
        return {"type": "text", "text": f"[image {name}]"}


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def tool_definitions(prefix: events.Prefix) -> list[Json]:
    return [{"type": "function", "function": tool} for tool in prefix.tools]


def reasoning_of(reply: events.Reply) -> str | None:
    """The readable part. Signatures and encrypted reasoning mean something only to their provider."""
    texts: list[Any] = []
    for item in reply.native:
        if item.get("type") == "thinking":
            texts.append(item.get("thinking"))
        elif item.get("type") == "reasoning":
            texts.extend(_texts(item.get("content")) or _texts(item.get("summary")))
        elif text := item.get("reasoning_content") or item.get("reasoning"):
            texts.append(text)
        else:
            texts.extend(_texts(item.get("reasoning_details")))
    return "\n\n".join(text for text in texts if text and isinstance(text, str)) or None


def _texts(parts: object) -> list[Any]:
    listed = parts if isinstance(parts, list) else []
    return [part.get("text") or part.get("summary") for part in listed if isinstance(part, dict)]


def headline(event: events.Event) -> str | None:
    """For the events that are worth a step though no model was sent them."""
    match event:
        case events.RunStarted():
            return f"A run by {event.agent} {'goes on' if event.continues else 'starts'}."
        case events.RequestFailed():
            return f"A request failed: {event.message}"
        case events.CheckFinished(result=result):
            return f"A check {'passed' if result.passed else 'failed'}: {result.command}"
        case events.Reviewed(review=review):
            return f"The review {'passed' if review.passed else 'did not pass'}."
        case events.Moved(move=move):
            return f"Moved from seat '{move.from_seat}' to '{move.to_seat}': {move.reason}"
        case events.RunEnded(outcome=outcome):
            return f"{outcome.state}: {outcome.reason}"
    return None
