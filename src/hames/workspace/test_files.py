"""Which files are tests, and which steer the test runner."""

import configparser
import json
import re
import tomllib
from collections.abc import Sequence
from pathlib import PurePosixPath

from hames.core.text import decode

TEST = re.compile(
    r"(^|/)(tests?|__tests__|spec)/|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py)$|([_.](test|spec)|Tests?)\.\w+$"
)
TEST_DATA = re.compile(r"(^|/)(testdata|__snapshots__|__mocks__|e2e|specs|cypress)/|\.(snap|golden|bats)$|_tests\.\w+$")
RUNNER_CONFIG = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|(site|user)customize\.py|[^/]*\.pth"
    r"|\.coveragerc|(jest|vitest|playwright|cypress|karma|ava)\.(config|conf|setup|workspace)\.\w+|\.mocharc\.\w+"
    r"|\.nycrc[^/]*|\.rspec|phpunit\.xml(\.dist)?|\.cargo/config(\.toml)?|nextest\.toml|\.npmrc)$"
)
# With `python -m`, one of these in the project would be run in place of the real one.
SHADOW = re.compile(r"(^|/)(_?pytest|unittest|pluggy|doctest)(\.py$|/__(init|main)__\.py$)")
CHECK_SCRIPT = re.compile(r"(^|[/_.-])(tests?|runtests|checks?|verify|ci)([/_.-]|$)", re.I)
TASK_FILES = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile"), "rake": ("Rakefile",)}
# Files that mostly hold other things, and the parts of them that steer a runner.
SECTIONS = {
    "pyproject.toml": ("tool/pytest", "tool/tox", "tool/coverage", "tool/hatch/envs", "tool/pdm/scripts", "tool/poe"),
    "package.json": ("jest", "mocha", "ava", "c8", "nyc"),
    "Cargo.toml": ("test", "lib/test", "lib/doctest", "lib/harness", "package/autotests", "workspace/default-members"),
    "setup.cfg": ("tool:pytest", "coverage:run", "coverage:report"),
}
INLINE_TESTS = re.compile(rb"^#\[cfg\(test\)\]\s*(pub )?mod \w+ \{.*?^\}", re.M | re.S)


def is_test(path: str) -> bool:
    return bool(TEST.search(path))


def is_runner_config(path: str) -> bool:
    return bool(RUNNER_CONFIG.search(path) or SHADOW.search(path))


def may_matter(path: str, commands: Sequence[str]) -> bool:
    """By its name alone."""
    name = PurePosixPath(path).name
    return _is_whole(path, commands) or name in SECTIONS or name.startswith("vite.config.") or path.endswith(".rs")


def is_new_test(path: str, commands: Sequence[str]) -> bool:
    """Of a file that the run created."""
    return not is_runner_config(path) and (is_test(path) or bool(TEST_DATA.search(path)) or _is_script(path, commands))


def as_it_was(path: str, old: bytes | None, new: bytes | None, commands: Sequence[str]) -> bytes | None:
    """What the file would hold had the run left tests and runner alone. None is no file."""
    name = PurePosixPath(path).name
    if old is None and name == "__init__.py" and is_test(path):
        return b""  # discovery may need the file, but what is in it runs before the old tests
    if old is None and is_new_test(path, commands):
        return new
    if _is_whole(path, commands):
        return new if old and new and _only_adds_the_goal(old, new, commands) else old
    if name in SECTIONS:
        return new if _steering(name, old, commands) == _steering(name, new, commands) else old
    if name.startswith("vite.config."):
        return old if b"test" in (old or b"") + (new or b"") else new
    tests = INLINE_TESTS.search(old or b"")
    if not tests or new is None:
        return old if tests else new
    return new if tests[0] in new else INLINE_TESTS.sub(b"", new, count=1) + b"\n" + tests[0] + b"\n"


def _is_whole(path: str, commands: Sequence[str]) -> bool:
    words = set(re.findall(r"[\w-]+", " ".join(commands)))
    runs_tasks = any(program in words and PurePosixPath(path).name in names for program, names in TASK_FILES.items())
    return runs_tasks or is_runner_config(path) or is_new_test(path, commands)


def _is_script(path: str, commands: Sequence[str]) -> bool:
    """A script that the check names is the runner, unless its name says that it is the program being mended."""
    named = re.search(rf"(?<![\w.-]){re.escape(PurePosixPath(path).name)}(?![\w.-])", " ".join(commands))
    return bool(named and CHECK_SCRIPT.search(path))


def _only_adds_the_goal(old: bytes, new: bytes, commands: Sequence[str]) -> bool:
    """As with `pytest test_a.py::test_new` or `make lint`, which could never pass on the old file."""
    lines = iter(new.splitlines())
    if not all(line in lines for line in old.splitlines()):
        return False
    targets = re.findall(
        r"(?:::|-k |-run |make |just |\btest\w*\.(?:\w+\.)*)['\"]?(\w{3,})(?![\w.:])", " ".join(commands)
    )
    before, after = (set(re.findall(r"\w+", decode(text))) for text in (old, new))
    return bool(targets) and all(target in after - before for target in targets)


def _steering(name: str, content: bytes | None, commands: Sequence[str]) -> object:
    text = decode(content or b"")
    try:
        if name == "setup.cfg":
            parser = configparser.RawConfigParser()
            parser.read_string(text)
            document: object = {section: dict(parser[section]) for section in parser}
        else:
            document = json.loads(text or "{}") if name.endswith(".json") else tomllib.loads(text)
    except (ValueError, RecursionError, configparser.Error):
        return text
    keys = list(SECTIONS[name])
    if name == "package.json":
        scripts = _part(document, "scripts")
        named = set(re.findall(r"[\w:-]+", " ".join(commands)))
        used = (s for s in (scripts if isinstance(scripts, dict) else ()) if "test" in s or s in named)
        keys += [f"scripts/{script}" for script in used]
    return {key: part for key in keys if (part := _part(document, key)) is not None}


def _part(document: object, key: str) -> object:
    for name in key.split("/"):
        document = document.get(name) if isinstance(document, dict) else None
    return document
