from collections.abc import Sequence

import msgspec
from msgspec import Struct

from hames.core.events import Message, Prefix, Reply, Shape, ToolResult

TOKENS_PER_IMAGE = 5000
TOKENS_AROUND_MESSAGE = 16
TOKENS_AROUND_TOOLS = 600  # providers add their own instructions for calling tools


class Request(Struct, frozen=True):
    prefix: Prefix
    messages: Sequence[Message]
    cache_key: str = ""
    max_output: int | None = None
    shape: Shape | None = None

    def likely_prompt_tokens(self) -> int:
        counted, uncounted_bytes, _ = self._size()
        return counted + uncounted_bytes // 4

    def most_prompt_tokens(self) -> int:
        """An upper bound, since no token is shorter than a byte."""
        return sum(self._size())

    def _size(self) -> tuple[int, int, int]:
        """The tokens that the provider has counted, the bytes added since, and the tokens that may surround them."""
        added = around = 0
        for message in reversed(self.messages):
            around += TOKENS_AROUND_MESSAGE
            if isinstance(message, Reply) and message.usage and message.native:
                return message.usage.prompt + message.usage.output, added, around
            added += len(msgspec.json.encode(message) if isinstance(message, Reply) else message.text.encode())
            if isinstance(message, ToolResult) and message.image:
                around += TOKENS_PER_IMAGE
        return 0, added + len(msgspec.json.encode(self.prefix)), around + TOKENS_AROUND_TOOLS
