"""Text is cleaned once, as it enters, so that nothing stored or sent can fail to encode."""

import re
import unicodedata

BYTES_PER_TOKEN = 4  # a fair guess for English and code, where no provider has counted

_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_STACK_FRAME = r'(?m)^[ \t]+at .*|^  File ".*", line \d+.*(?:\n    .*)*'  # Node's, and Python's with its source


def decode(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def clean(text: str) -> str:
    """Replace lone surrogates, which stand for undecodable bytes in file names and arguments."""
    return _SURROGATE.sub("\ufffd", text)


def without_escapes(text: str) -> str:
    return re.sub(_ESCAPE, "", text)


def printable(text: str) -> str:
    """Text that can't move the cursor, recolour the screen or reorder a line."""
    return re.sub(_CONTROL, "\ufffd", without_escapes(clean(text)).replace("\r\n", "\n"))


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def one_line(text: str, limit: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def last_lines(output: str, limit: int) -> str:
    """The end of a program's output as one line: whole lines, less the stack frames that would crowd out an error."""
    kept = ""
    for line in reversed(re.sub(_STACK_FRAME, "", without_escapes(output)).splitlines()):
        line, room = " ".join(line.split()), limit - len(kept) - bool(kept)
        if len(line) > room:
            if room > limit // 2:  # little follows this long line, so it may be the error, whose start says most
                kept = f"{line[:room].rpartition(' ')[0] or line[: room - 1]}… {kept}"
            break
        kept = f"{line} {kept}".strip()
    return kept.strip()


def listed(paths: list[str]) -> str:
    return one_line(clean(", ".join(paths)), 300)


def clip(text: str, limit: int) -> str:
    """Keep the head and the tail."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters cut …]\n{text[-half:]}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggestion(word: str, choices: list[str]) -> str:
    """Name the nearest choice, as the tail of an error message. A far-fetched guess is worse than none."""
    from difflib import get_close_matches

    word, spellings = word.lower(), {choice.lower(): choice for choice in choices}
    same_start = [one for one in spellings if one[:1] == word[:1]]  # a slip is seldom in the first letter
    overlapping = [one for one in same_start if one.startswith(word) or word.startswith(one)]
    overlapping += [one for one in spellings if len(word) > 3 and word in one]
    nearest = (
        get_close_matches(word, spellings, n=1, cutoff=0.75)
        or get_close_matches(word, same_start, n=1, cutoff=0.6)
        or get_close_matches(word, overlapping, n=1, cutoff=0)
    )
    return f" Did you mean '{spellings[nearest[0]]}'?" if nearest else ""


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"
