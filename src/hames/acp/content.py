"""What an editor sends, in hames's own terms: a prompt's blocks, and MCP servers."""

import base64
import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from acp import schema

from hames.config.schema import McpServer
from hames.core.errors import UsageError
from hames.core.events import Image
from hames.core.text import clean, decode, fenced, one_line
from hames.runner.assignment import Typed
from hames.runner.options import validate_task
from hames.tools.images import attached_image, image_type

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)
Server = schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer | schema.McpServerStdio


def message_of(blocks: Sequence[Block], folder: Path) -> Typed:
    """An embedded resource is named where it stood, and follows the words in full."""
    words: list[str] = []
    attached: list[str] = []
    images: list[Image] = []
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                words.append(block.text)
            case schema.ImageContentBlock():
                images.append(attached_image(_decoded(block.data, "The attachment"), "The attachment"))
            case schema.ResourceContentBlock():
                words.append(_mention(block.uri, folder))
            case schema.EmbeddedResourceContentBlock(resource=resource):
                words.append(name := "".join(_place(resource.uri, folder)))
                if isinstance(held := _held_by(resource, name), Image):
                    images.append(held)
                else:
                    attached.append(f"# {name}\n{fenced(held)}")
            case _:
                raise UsageError("bad_usage", "hames takes no audio. Send text, images or files.")
    text = "\n\n".join([_joined(words), *attached]).strip()
    if not text and not images:
        raise UsageError("bad_usage", "The message is empty. Say what to do.")
    text = text or "See the attached image."
    validate_task(text, can_go_on=False)
    return Typed(clean(text), images)


def servers_of(servers: Sequence[Server]) -> dict[str, McpServer]:
    return {clean(server.name): _server(server) for server in servers}


def _server(server: Server) -> McpServer:
    if isinstance(server, schema.McpServerStdio) and server.command.strip():
        return McpServer(command=server.command, args=server.args, env={one.name: one.value for one in server.env})
    if isinstance(server, schema.HttpMcpServer | schema.SseMcpServer) and server.url.strip():
        return McpServer(url=server.url, type=server.type, headers={one.name: one.value for one in server.headers})
    raise UsageError("bad_usage", f"The editor's MCP server '{one_line(server.name, 60)}' needs a command or a url.")


def _joined(words: list[str]) -> str:
    """An editor cuts a sentence at each mention, and a mention needs white space around it."""
    text = ""
    for word in filter(None, words):
        text += word if text[-1:].isspace() or word[0].isspace() else f"\n{word}"
    return text.strip()


def _mention(uri: str, folder: Path) -> str:
    """As @path, so that the file is read under the same rules as any other."""
    name, lines = _place(uri, folder)
    if name == uri:
        return uri
    escaped = name.replace(" ", "\\ ")
    return f"@{escaped} {lines}".strip()


def _place(uri: str, folder: Path) -> tuple[str, str]:
    """A local file's path and a fragment such as #L3:7. Any other address stays whole."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        return uri, ""
    if parts.scheme != "file" or parts.netloc not in ("", "localhost"):
        return uri, ""
    path = Path(os.path.normpath(unquote(parts.path)))
    if path.is_relative_to(folder):
        path = path.relative_to(folder)
    return str(path), f"#{parts.fragment}" if parts.fragment else ""


def _held_by(resource: schema.TextResourceContents | schema.BlobResourceContents, name: str) -> str | Image:
    if isinstance(resource, schema.TextResourceContents):
        return resource.text
    name = one_line(name, 200)
    if image_type(data := _decoded(resource.blob, name)):
        return attached_image(data, name)
    if b"\0" in data:
        raise UsageError("bad_usage", f"{name} is neither text nor an image. Put it in the project, and name it.")
    return decode(data)


def _decoded(text: str, name: str) -> bytes:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise UsageError("bad_usage", f"{name} is not valid base64. Attach it again.") from None
