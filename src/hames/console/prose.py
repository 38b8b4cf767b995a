"""The engine words its sentences for a terminal. This says the same on a page."""

import re

from markupsafe import Markup

from hames.core.text import printable

QUOTED = re.compile(r"(?<![^\s(])`([^`\n]+)`(?![^\s.,:;?)'])")


def advice(text: str, session: str) -> str:
    """`--continue` means a project's latest session, which this one may no longer be."""
    text = re.sub(
        r"hames run --continue|(?<=with )--continue|(?<=use )--continue",
        lambda _: f"hames run --resume {session}",
        text,
    )
    return text.replace("Raise it with --max-usd.", "Raise it to go on.")


def command(text: str) -> Markup:
    return Markup("<code>{}</code>").format(_words(text))


def prose(text: str) -> Markup:
    """Backticks become code. If they don't pair up they all stay, since they may be a command's own."""
    pieces = QUOTED.split(text)
    if any("`" in piece for piece in pieces):
        return _words(text)
    return Markup().join(command(piece) if place % 2 else _words(piece) for place, piece in enumerate(pieces))


def question(text: str) -> Markup:
    """It quotes one command. Further backticks would run another, so a person has to see them."""
    return prose(text) if text.count("`") == 2 else _words(text)


def _words(text: str) -> Markup:
    """Escaped. A browser would break a line after any hyphen, even a flag's."""
    words = re.split(r"(\s+)", printable(text))
    whole = Markup('<span class="word">{}</span>')
    return Markup().join(whole.format(word) if "-" in word else word for word in words)
