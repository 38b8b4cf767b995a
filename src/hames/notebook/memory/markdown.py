"""The little Markdown that memory has to understand: what is code or a comment, and what is a link."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from msgspec import Struct

BOM = "\ufeff"
FENCE = re.compile(r"[ \t>]*(`{3,}(?=[^`]*$)|~{3,}|%%(?=\s*$)|<!--(?!.*-->))")
CODE = re.compile(r"(?<!`)(`{1,3})(?!`)(.{1,500}?)(?<!`)\1(?!`)")
CODE_OR_COMMENT = re.compile(rf"{CODE.pattern}|<!--.{{0,500}}?-->|%%.{{0,500}}?%%")
HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(.*)")
NO_NAME = r"(?! ?[-!$] ?[\w\"]{0,50}\s|:|[\d .]{1,50},[\d ,.]{1,200}\])"  # shell, [[:alpha:]], a matrix
WIKILINK = rf"\[\[{NO_NAME}(?P<wiki>[^][|#]*?)(?:#(?P<part>[^][|]*?))?(?:\\?\|[^][]*)?\]\]"
TARGET = r"<(?P<bracketed>[^<>]{1,300})>|(?P<plain>(?:[^()\"]|\([^()]{0,50}\)){1,300}?)"
TITLE = r"(?:[^][]|\[[^][]{0,100}\]){0,300}"
LINK = re.compile(
    rf"(?<![\\A-Za-z0-9])(?:{WIKILINK}|\[(?P<title>{TITLE})\]\( ?(?:{TARGET})(?: [\"'][^\"']*[\"'])? ?\))"
)
ELSEWHERE = re.compile(r"[a-z][a-z\d+.-]*:|//|~", re.I)


class Link(Struct, frozen=True):
    line: int  # from 1
    span: tuple[int, int]  # of the target, in its line
    target: str  # empty for a place in the same note
    heading: str
    is_wiki: bool


def lines_of(text: str) -> list[str]:
    """With their ends. `splitlines` would also split at characters where no editor does."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def prose(lines: Sequence[str]) -> list[str]:
    """Fenced code and comments are blanked, so that all else keeps its place. A fence that never closes is text."""
    shown = [CODE_OR_COMMENT.sub(_if_code, line.rstrip("\r\n")) for line in lines]
    start, closer = 0, ""
    for number, line in enumerate(lines):
        if not closer and (fence := FENCE.match(line)):
            start, closer = number, "-->" if fence[1] == "<!--" else fence[1]
        elif closer and (closer in line if closer == "-->" else line.lstrip(" \t>").startswith(closer)):
            shown[start : number + 1], closer = [""] * (number + 1 - start), ""
    return shown


def without_code(line: str) -> str:
    return CODE.sub(_blank, line)


def links_in(lines: Sequence[str]) -> Iterator[Link]:
    """Of lines of prose. URLs are left out."""
    for number, line in enumerate(lines, 1):
        if "]" not in line:
            continue
        for found in LINK.finditer(without_code(line)):
            if found["wiki"] is not None:
                yield Link(number, found.span("wiki"), found["wiki"].strip(), found["part"] or "", True)
                continue
            group = "plain" if found["plain"] else "bracketed"
            target, start = found[group].partition("#")[0], found.start(group)
            if target.strip() and not ELSEWHERE.match(target):
                yield Link(number, (start, start + len(target)), unquote(target).replace("\\", "/").strip(), "", False)


def without_links(text: str) -> str:
    """Each gives way to its words. Code stays as it is."""
    for found in reversed(list(LINK.finditer(without_code(text)))):
        words = text[slice(*found.span("title"))] if found["wiki"] is None else found[0][2:-2].rpartition("|")[2]
        text = text[: found.start()] + words + text[found.end() :]
    return text


def _if_code(found: re.Match[str]) -> str:
    return found[0] if found[1] else _blank(found)


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])
