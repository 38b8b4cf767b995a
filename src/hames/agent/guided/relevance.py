"""Which parts of a project to show a model that has no room to look around."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from msgspec import Struct

from hames.agent.guided.definitions import IMPORT, Definition, definitions, words
from hames.core.files import real_opener
from hames.workspace.test_files import is_test

MAX_FILE_BYTES = 300_000
MAX_FILES_READ = 3000
MAX_TEST_CHARACTERS = 1500
LONGEST_PATH = 500
CALL_DEPTH = 4
CONSTRUCTORS = {"__init__", "__post_init__", "constructor", "initialize"}
CODE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|cs|c|h|cc|cpp|hpp|php|lua|sh|r|jl|pl)$", re.I)
FILE_NAME = re.compile(rf"{CODE.pattern}|\.(md|txt|rst|toml|ya?ml|json|ini|cfg|html|css)$", re.I)


class View(Struct):
    """`shown` holds each file's text, or the excerpt of it that fits."""

    files: dict[str, str]
    shown: dict[str, str]
    reached: list[Definition]
    budget: int

    def is_whole(self, path: str) -> bool:
        return self.shown.get(path) == self.files[path]


def path_like(text: str) -> list[str]:
    """A longer word is pasted data, and looking for a path in it would take minutes."""
    return [word for word in re.findall(r"[\w./-]+", text) if len(word) <= LONGEST_PATH]


def mentioned(paths: Iterable[str], text: str) -> list[str]:
    """Paths that the text names in full or by file name, in the order that it names them."""
    names = [name.rstrip(".") for name in path_like(text)]
    order = {name: place for place, name in reversed(list(enumerate(names)))}
    in_full = {"/".join(name.split("/")[cut:]): order[name] for name in order for cut in range(name.count("/") + 1)}
    found = [(in_full[path], path) for path in paths if path in in_full]
    found += [(order[name], path) for path in paths if (name := PurePosixPath(path).name) in order and name != path]
    return list(dict.fromkeys(path for _, path in sorted(found)))


def survey(root: Path, paths: list[str], task: str, failure: str, budget: int) -> View:
    """Start from what the task and the failure name, and follow the names that it uses."""
    named = mentioned(paths, task) + [path for path in mentioned(paths, failure) if CODE.search(path)]
    clues = _terms(f"{task} {failure}")
    visible = [path for path in paths if "/." not in f"/{path}"]  # dotfiles are where secrets live
    likely = sorted(visible, key=lambda path: (not CODE.search(path), -len(clues & _terms(path))))
    files = read_texts(root, [*named, *likely[:MAX_FILES_READ]])
    named = [path for path in dict.fromkeys(named) if path in files]

    tests = {path: _failing_part(path, files[path], words(failure)) for path in named if is_test(path)}
    sources = {path: text for path, text in files.items() if CODE.search(path) and not is_test(path)}
    reached = _reach(sources, words(" ".join([task, failure, *tests.values()])), [files[path] for path in named])
    ranked = [*list(tests)[:2], *(path for path in named if path not in tests), *(found.path for found in reached)]
    if not failure or not reached:
        rest = sources if failure else [path for path in files if not is_test(path)]
        ranked += sorted(rest, key=lambda path: -len(clues & _terms(f"{path} {files[path]}")))

    room = budget
    shown: dict[str, str] = {}
    for path in dict.fromkeys(ranked):
        text = tests.get(path, files[path])
        if len(text) > room * (1 if path in named else 0.6):
            text = excerpt(text, [found for found in reached if found.path == path], int(room * 0.6))
        if text.strip() or path in named:
            shown[path] = text
            room -= len(text) + len(path)
    return View(files, shown, [found for found in reached if found.text in shown.get(found.path, "")], budget)


def excerpt(text: str, wanted: list[Definition], budget: int) -> str:
    """The imports and as many of the wanted definitions as fit, in the file's order."""
    chosen = []
    for found in wanted:
        if len(found.text) <= budget:
            chosen.append(found)
            budget -= len(found.text)
    if not chosen:
        return ""
    parts = ["\n".join([line for line in text.split("\n") if IMPORT.match(line)][:12])]
    for found in sorted(chosen, key=lambda found: found.start):
        if found.container not in parts:
            parts.append(found.container)
        parts.append(found.text)
    return "\n\n".join(filter(None, parts)) + "\n"


def read_texts(root: Path, paths: list[str]) -> dict[str, str]:
    """Only plain UTF-8 text: anything else would not survive being rewritten."""
    files = {}
    for path in dict.fromkeys(paths):
        file = root / path
        try:
            if path.isprintable() and file.stat().st_size <= MAX_FILE_BYTES:
                with open(file, encoding="utf-8-sig", opener=real_opener) as opened:
                    files[path] = opened.read()
        except (OSError, UnicodeDecodeError):
            continue
    return {path: text for path, text in files.items() if "\0" not in text}


def _failing_part(path: str, text: str, failure_words: set[str]) -> str:
    if len(text) <= MAX_TEST_CHARACTERS:
        return text
    failing = [found for found in definitions(path, text) if found.name in failure_words]
    return excerpt(text, failing, MAX_TEST_CHARACTERS) or text[:MAX_TEST_CHARACTERS].rpartition("\n")[0] + "\n"


def _reach(sources: dict[str, str], names: set[str], users: list[str]) -> list[Definition]:
    """Nearest first. A name such as `get` is everywhere, so files that the code so far refers to are preferred."""
    source_words = {path: words(text) for path, text in sources.items()}
    referred = {word for text in users for word in words(text)}
    reached: list[Definition] = []
    for _ in range(CALL_DEPTH):
        linked = [path for path in sources if _module(path) in referred or sources[path] in users]
        for paths in (linked, [] if reached else list(sources)):
            found = [
                definition
                for path in paths
                if names & source_words[path]
                for definition in definitions(path, sources[path])
                if _is_used(definition, names) and definition not in reached
            ]
            if found:
                break
        reached += found
        names = names | words(" ".join(definition.text for definition in found))
        referred.update(*(source_words[path] | {_module(path)} for path in {*linked, *(one.path for one in found)}))
    return reached


def _is_used(definition: Definition, names: set[str]) -> bool:
    if definition.name in CONSTRUCTORS or re.fullmatch(r"__\w+__", definition.name):
        return bool((words(definition.container) - {"class"}) & names)
    return definition.name in names


def _module(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem


def _terms(text: str) -> set[str]:
    return {term.lower().removesuffix("s") for term in re.findall(r"[A-Z]?[a-z]{3,}", text)}
