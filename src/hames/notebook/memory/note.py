"""One file of memory, as hames writes it or as a person or another agent does."""

import re
from collections.abc import Iterator
from datetime import date
from functools import cached_property
from itertools import takewhile
from pathlib import PurePosixPath

from hames.core.errors import refuse_newer
from hames.core.project import MEMORY
from hames.core.secrets import Secrets
from hames.core.text import clean, folded, one_line, printable
from hames.notebook.memory.markdown import BOM, HEADING, Link, lines_of, links_in, prose, without_links
from hames.notebook.redaction import redacted

NOTE_VERSION = 1
HOOK_CHARACTERS = 200
LABELLED = re.compile(r"[\s>*_+-]{0,20}(\w[\w -]{0,20}?)[*_]{0,2} ?[:\uff1a]:?[*_]{0,2}\s*(.*)")
FRONT_LOOK_ALIKE = re.compile(r"\ufeff?[-\u2013\u2014]+\n[a-z_-]+:")  # editors turn --- into a dash
WHY = ("why", "reason", "rationale", "because")
WRITTEN = ("date", "created", "updated", "modified", "verified", "checked")
REASONED = re.compile(r"\b(because|so that|otherwise|to (avoid|prevent)|due to)\b|, since\b", re.I)
RULE = re.compile(
    r"\b(always|never|must|should)\b|(^|[.!;:-] )[*_]*(don.t|do not|use|prefer|avoid|keep|run|write|put|only)\b", re.I
)
RULE_TYPES, FACT_TYPES = ("rule", "feedback"), ("fact", "reference", "user")


class Note:
    def __init__(self, name: str, text: str) -> None:
        """`name` is its path in the memory folder. Bytes that are not UTF-8 are held as surrogates."""
        self.name, self.text = name, text
        self.stem = PurePosixPath(name).stem
        self.file = clean(f"{MEMORY}/{name}")
        self.saved_lines = lines_of(text.removeprefix(BOM))
        self.lines = [*map(clean, self.saved_lines)]

    def require_known_version(self) -> None:
        if re.fullmatch(r"[0-9]{1,9}", version := self.fields.get("hames", "")):
            refuse_newer(self.file, int(version), NOTE_VERSION)

    def misreadings(self) -> Iterator[tuple[int, str]]:
        """The line and the cause, wherever it is not read as its author meant."""
        if damage := re.search("[\ud800-\udfff]", self.text):
            yield len(lines_of(self.text[: damage.end()])), "This line is not UTF-8. Save the file as UTF-8."
        start, first, second = self._opening
        if FRONT_LOOK_ALIKE.match(f"{first}\n{second}") and not self.front:
            yield start + 1, "Its front matter is read as text. Put it between two lines of ---."

    @property
    def _opening(self) -> tuple[int, str, str]:
        """How many blank lines come first, and the two lines after them."""
        start = next((number for number, line in enumerate(self.lines) if line.strip()), 0)
        first, second = (line.strip() for line in [*self.lines[start : start + 2], "", ""][:2])
        return start, first, second

    @cached_property
    def front(self) -> list[str]:
        """Its front matter's lines. Prose between two rules is none."""
        start, first, second = self._opening
        if first != "---" or not re.match(r"[\w -]+:|#|---|$", second):
            return []
        rest = enumerate(self.lines[start + 1 :], start + 2)
        return self.lines[: next((number for number, line in rest if line.rstrip() in ("---", "...")), 0)]

    @cached_property
    def fields(self) -> dict[str, str]:
        from hames.core.front_matter import fields_of

        return fields_of("\n".join(line.rstrip() for line in self.front[:-1] if line.rstrip() != "---"))

    @cached_property
    def prose(self) -> list[str]:
        """Line for line, with the front matter blank."""
        return [""] * len(self.front) + prose(self.lines[len(self.front) :])

    @cached_property
    def links(self) -> list[Link]:
        return list(links_in([*self.front, *self.prose[len(self.front) :]]))

    @property
    def body(self) -> str:
        return "\n".join(line.rstrip() for line in self.lines[len(self.front) :]).strip()

    @cached_property
    def headings(self) -> list[str]:
        return [found[1].strip(" \t#") for line in self.prose if (found := HEADING.match(line))]

    def labelled(self, *labels: str) -> Iterator[tuple[int, str, str]]:
        """The line, label and value of each `label: value`, at any depth of the front matter, or in the text."""
        for number, line in enumerate([*self.front, *self.prose[len(self.front) :]], 1):
            label, value = _label(line)
            if label in labels:
                yield number, label, value

    @cached_property
    def _stating(self) -> list[tuple[int, str]]:
        """The lines that say the thing itself: those before its why, less headings and dates."""
        lines = [(number, line) for number, line in enumerate(self.prose, 1) if line.strip(" \t-*_=")]
        before = takewhile(lambda one: not _opens_why(one[1]), lines)
        return [one for one in before if not HEADING.match(one[1]) and not _is_dateline(one[1])]

    @property
    def first_line(self) -> int:
        return self._stating[0][0] if self._stating else min(len(self.front) + 1, len(self.lines)) or 1

    @cached_property
    def statement(self) -> str:
        text = " ".join(line for _, line in self._stating) or self.fields.get("description") or self.body
        return " ".join(text.split())

    @cached_property
    def hook(self) -> str:
        """What the index says of it."""
        text = redacted(self.fields.get("description") or self.statement, Secrets())
        leaves_out_code = "description" not in self.fields and "```" in self.body and "```" not in text
        more = " …" if leaves_out_code else ""
        return one_line(printable(without_links(text[: 10 * HOOK_CHARACTERS])) + more, HOOK_CHARACTERS)

    @property
    def is_rule(self) -> bool:
        kind = next((folded(value) for _, _, value in self.labelled("type")), "")
        return kind in RULE_TYPES or (kind not in FACT_TYPES and bool(RULE.search(self.statement)))

    @property
    def has_why(self) -> bool:
        """A label with nothing after it is no reason."""
        lines = [line for line in self.lines[len(self.front) :] if line.strip()]
        for line, following in zip(lines, [*lines[1:], ""], strict=False):
            goes_on = following and not HEADING.match(following) and not following.startswith("**")
            if _opens_why(line) and (_label(line)[1] or goes_on):
                return True
        return any(map(self.fields.get, WHY)) or bool(REASONED.search(f"{self.body} {self.fields.get('description')}"))


def composed(text: str, why: str, is_rule: bool, day: date) -> str:
    """The sentence stands once, so that one edit corrects it."""
    front = [f"hames: {NOTE_VERSION}", f"date: {day}"]
    if is_rule:
        front.append("type: rule")
    return "\n".join(["---", *front, "---", text, ""]) + why_paragraph(why)


def why_paragraph(why: str) -> str:
    return f"\n**Why:** {why}\n" if why else ""


def _label(line: str) -> tuple[str, str]:
    found = LABELLED.match(line)
    return (re.sub("[ _]", "-", folded(found[1]).strip()), found[2].strip().strip("\"'*")) if found else ("", "")


def _opens_why(line: str) -> bool:
    return _label(line)[0] in WHY or folded(line).strip(" \t\r\n#*_?") in WHY


def _is_dateline(line: str) -> bool:
    label, value = _label(line)
    return label in WRITTEN and len(value) < 40 and bool(re.search(r"\d\d", value))
