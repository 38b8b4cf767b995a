"""Short diffs as edits happen, and what is left to show of a run's own diff at its end."""

import difflib
import hashlib
import re

from hames.cli.chat import paint
from hames.cli.output import DIFF_COLOURS
from hames.core.events import Edited
from hames.core.text import count

SHORT_LINES = 24
MOST_NAMED = 200
LARGEST_COMPARED = 5000  # changed lines; difflib is quadratic at its worst
CONTEXT = 2
NO_FILE = "0" * 7
HASHES = re.compile(r"^index (\w{7})\w*\.\.(\w{7})", re.M)


class Diffs:
    def __init__(self) -> None:
        self._origins: dict[str, str] = {}  # by git's hash of a file: that of the file which the shown edits began with
        self._shown: set[str] = set()

    def of_edit(self, edit: Edited) -> list[str]:
        before = _git_hash(edit.before)
        self._origins[_git_hash(edit.after)] = self._origins.get(before, before)
        return _short(_numbered(_lines(edit.before or ""), _lines(edit.after)))

    def not_yet_shown(self, patch: str) -> list[str]:
        """Such as what a command changed. The files share the lines, and each is named."""
        rest = []
        for file in re.split(r"^(?=diff --git )", patch, flags=re.M):
            hashes = HASHES.search(file)
            if file and file not in self._shown and not (hashes and self._origins.get(hashes[2]) == hashes[1]):
                rest.append(_by_file(file))
            self._shown.add(file)
        share = SHORT_LINES // max(1, len(rest))
        if share > 1:
            return [line for file in rest for line in _short(file, share)]
        titles = [line for file in rest[:MOST_NAMED] for line in _short(file[:1])]
        more = f"{count(len(rest) - MOST_NAMED, 'more file')}; " if len(rest) > MOST_NAMED else ""
        return [*titles, paint.cut(f"  … {more}see /diff", dim=True)]


def whole(patch: str) -> list[str]:
    lines, in_hunk = [], False
    for line in _lines(patch):
        in_hunk = line.startswith("@@") or (in_hunk and line[:1] in " +-\\")
        lines += paint.plain(line, fg=DIFF_COLOURS.get(line[:1])) if in_hunk else paint.plain(line, bold=True)
    return lines


def _by_file(patch: str) -> list[tuple[str, str]]:
    header, at, hunks = patch.partition("\n@@")
    first, *others = _lines(header)
    remarks = [line for line in others if not line.startswith(("index ", "--- ", "+++ "))]
    title = f"changed {first.rpartition(' b/')[2]}" if " b/" in first else first
    return [("", line) for line in (title, *remarks)] + [(line[:1], line) for line in _lines(at.lstrip() + hunks)]


def _numbered(before: list[str], after: list[str]) -> list[tuple[str, str]]:
    """Each line with its sign."""
    start = max(0, _shared(before, after) - CONTEXT)
    end = max(0, _shared(before[start:][::-1], after[start:][::-1]) - CONTEXT)
    old, new = before[start : len(before) - end], after[start : len(after) - end]
    if min(len(old), len(new)) > LARGEST_COMPARED:
        return [("", f"{count(len(old), 'line')} became {len(new):,}")]
    lines: list[tuple[str, str]] = []
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT):
        if lines:
            lines.append(("", "   ⋮"))
        for kind, old_start, old_end, new_start, new_end in group:
            sign = " " if kind == "equal" else "+"
            if kind != "equal":
                lines += [("-", f"{start + at + 1:4} -{old[at]}") for at in range(old_start, old_end)]
            lines += [(sign, f"{start + at + 1:4} {sign}{new[at]}") for at in range(new_start, new_end)]
    return lines


def _short(lines: list[tuple[str, str]], most: int = SHORT_LINES) -> list[str]:
    shown = [paint.cut(f"  {text}", fg=DIFF_COLOURS.get(sign), dim=sign == " " or None) for sign, text in lines[:most]]
    if len(lines) > most:
        shown.append(paint.cut(f"  … {count(len(lines) - most, 'more line')}; see /diff", dim=True))
    return shown


def _shared(one: list[str], other: list[str]) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _git_hash(text: str | None) -> str:
    if text is None:
        return NO_FILE
    data = text.encode(errors="replace")
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()[:7]
