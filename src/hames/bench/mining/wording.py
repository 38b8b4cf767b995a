"""What the user says, and whether that is enough for a worker who can't see the tests."""

import re
from collections.abc import Iterable

from hames.bench.mining.candidate import Candidate, is_code, is_of_tests
from hames.bench.trees import Tree
from hames.core.text import clip, fenced, listed, printable

MAX_MESSAGE_CHARACTERS = 4000
FEWEST_WORDS = 5
ISSUES = r"(?:(?:[\w.-]+/[\w.-]+)?#|gh-)\d+(?:(?:,| and) #\d+)*"
CLOSES = r"(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see)(?: issue)?:? "
# Each is of no use to a worker, or leads to the answer.
LEFT_OUT = re.compile(
    r"^(?:diff --git |--- a/|@@ -\d)(?s:.*)"
    r"|^ *(?:[\w-]+-(?:by|id|on|to|url)|cc|link):.*\n?"
    r"|^(?:\(cherry picked from|this reverts commit) .*\n?"
    rf"|^(?:{CLOSES})?{ISSUES}(?:[:.,] *|$)| *\((?:{CLOSES})?{ISSUES}\)"
    r"|https?://\S+/(?:commits?|pull|merge_requests|compare)/\S+"
    r"| ?(?<![\w#-])(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,64}(?![\w-])",
    re.IGNORECASE | re.MULTILINE,
)
HIDDEN = "Make the change that this commit message describes.\n\n{message}"
SHOWN = "{opening}The tests for it are written, and fail. Make this pass, without changing them:\n\n{command}"


def request_of(message: str) -> str:
    text = clip(printable(message), 10 * MAX_MESSAGE_CHARACTERS)
    return clip(re.sub(r"\n\s*\n", "\n\n", LEFT_OUT.sub("", text)).strip(), MAX_MESSAGE_CHARACTERS)


def turn_of(request: str, shown_command: str | None) -> str:
    opening = HIDDEN.format(message=request) if request else "A change is needed."
    if not shown_command:
        return opening
    return SHOWN.format(opening=f"{opening}\n\n", command=fenced(printable(shown_command), "sh"))


def why_show_tests(candidate: Candidate, request: str) -> str:
    """Empty if they can stay hidden. It goes by words alone, so that it holds for any language, and errs to showing."""
    before, after = candidate.before, candidate.after
    code = [path for path in candidate.code if is_code(path)] or [*candidate.code]
    tests = [path for path in candidate.tests if is_of_tests(path)]
    tested = _words(_lines(after, tests) - _lines(before, tests))
    usual = _words(_lines(before, filter(is_of_tests, before)))  # what a new file of tests may say without surprise
    asked = {word for path in tests for word in _gained(candidate, path) if path in before or word not in usual}
    brought_in = {word for path in code for word in _gained(candidate, path)}
    if unstated := sorted((brought_in & asked) - _words([request])):
        return f"they use words that the change brings in and the message lacks: {listed(unstated[:5])}"
    if len(request.split()) < FEWEST_WORDS:
        return "the message is too short"
    if not _stems([request]) & _stems(tested):
        return "the message doesn't speak of what they test"
    return ""


def _gained(candidate: Candidate, path: str) -> set[str]:
    return _words(_lines(candidate.after, [path])) - _words(_lines(candidate.before, [path]))


def _lines(tree: Tree, paths: Iterable[str]) -> set[str]:
    """With the files' names, which a test may have to know too."""
    files = {path: tree[path] for path in paths if path in tree}
    return {*files, *(line for file in files.values() if not file.base64 for line in file.content.splitlines())}


def _words(lines: Iterable[str]) -> set[str]:
    return {word for line in lines for word in re.findall(r"\w+", line)}


def _stems(lines: Iterable[str]) -> set[str]:
    parts = (part for line in lines for part in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])|[^\W -~]+", line))
    return {part.lower()[:5] for part in parts} - {"test", "tests", "the", "and", "for", "not", "with", "from"}
