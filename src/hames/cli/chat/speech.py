"""One reply of the model, from its first word to its last."""

import re

from hames.agent.guided.turn import ANSWER, READ
from hames.cli.chat import paint
from hames.cli.chat.markdown import LIVE_CHARACTERS, MarkdownStream
from hames.models.wires.base import parse_arguments

CODE_FOLLOWS = re.compile(r"\n\nHere is the [\w ]+:\n")


class Speech:
    """A guided reply is held back unless it is an answer, since its code is about to be shown as a diff."""

    def __init__(self, guided: bool) -> None:
        self._stream = MarkdownStream()
        self._held: str | None = "" if guided else None
        self.has_begun = False

    def feed(self, text: str) -> list[str]:
        self.has_begun = self.has_begun or bool(text.strip())
        if self._held is not None:
            self._held += text
            if not self._held.startswith(ANSWER):
                return []
            text, self._held = self._held.removeprefix(ANSWER), None
        return self._stream.feed(text)

    def close(self) -> list[str]:
        return self._stream.feed(_meant_for_the_user(self._held or "")) + self._stream.close()

    def tail(self) -> list[str]:
        if self._held is None:
            return self._stream.tail()
        if ANSWER.startswith(self._held) or self._held.startswith("{"):
            return []
        words, *code = CODE_FOLLOWS.split(self._held[-LIVE_CHARACTERS:], maxsplit=1)
        stream = MarkdownStream()
        lines = [line for line in "".join(code).split("\n") if line.strip() and not line.startswith("```")]
        return stream.feed(f"{words}\n") + [paint.cut(f"  {line}", dim=True) for line in lines]


def _meant_for_the_user(reply: str) -> str:
    if reply.lstrip().startswith("{"):
        return str((parse_arguments(reply) or {}).get("text", ""))
    return "" if reply.startswith(READ) else CODE_FOLLOWS.split(reply)[0].removeprefix(ANSWER.strip())
