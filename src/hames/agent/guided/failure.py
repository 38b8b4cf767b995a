"""A failing check's output, cut down to what a small model can use."""

import re
from pathlib import Path

from hames.core.text import clip

MAX_CHARACTERS = 1600
NOISE = re.compile(r"\bnode:|duration_ms|site-packages/|^(platform|rootdir|plugins|cachedir|configfile)\b")
FAILED_TEST = re.compile(r"^\s*(FAILED (?!\()|FAIL:? |ERROR:? |not ok |✖ (?!failing)|--- FAIL|test .* FAILED$)", re.M)
CANNOT_LOAD = re.compile(r"SyntaxError|IndentationError|ImportError|ModuleNotFoundError|error(s)? during collection")
MISSING_CODE = re.compile(r"cannot import name|No module named|module '[\w.]+' has no attribute|is not a function")
MISSING_MODULE = re.compile(r"No module named '([\w.]+)'")


def digest(output: str, root: Path) -> str:
    lines = (line for line in output.replace(f"{root}/", "").splitlines() if line.strip() and not NOISE.search(line))
    ruled = re.sub(r"([=_-])( ?\1){4,}", r"\1\1\1", "\n".join(lines))
    return clip(re.sub(r" {9,}", " " * 8, ruled), MAX_CHARACTERS)


def is_progress(before: str, after: str) -> bool:
    """Fewer failing tests. Code that doesn't load runs no test at all, so it is worse than any count."""
    loaded_before, loads_now = (not CANNOT_LOAD.search(output) for output in (before, after))
    if not loads_now or not loaded_before:
        return loads_now
    return 0 < len(FAILED_TEST.findall(after)) < len(FAILED_TEST.findall(before))


def lacks_code(output: str) -> bool:
    """Whether something has to be added, which no change to an existing definition would do."""
    return bool(MISSING_CODE.search(output)) or "SyntaxError" in output or "IndentationError" in output


def missing_modules(output: str) -> list[str]:
    return [name.replace(".", "/") + ".py" for name in MISSING_MODULE.findall(output)]
