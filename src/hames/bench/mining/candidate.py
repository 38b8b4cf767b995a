"""A commit, split into its tests and the rest."""

import re
import shlex
from collections.abc import Iterable

from msgspec import Struct

from hames.bench.mining.history import Commit, History
from hames.bench.mining.reasons import PassedOver
from hames.bench.trees import MAX_CHANGED_BYTES, Changes, Tree, changed, differences
from hames.core.globs import FILES, with_files
from hames.workspace.test_files import TEST_DATA, is_runner_config, is_test

MAX_CHANGED_FILES = 50
MAX_COMMAND_BYTES = 100_000  # Linux takes 128 KiB in one argument
NOT_CODE = re.compile(
    r"(^|/)\.?[^/.]*$|\.(md|rst|txt|adoc|json\w?|ya?ml|toml|ini|cfg|in|lock|[ct]sv|xml|html|svg|png|jpe?g|gif|pdf"
    r"|zip|gz|bin|dat|log|out|snap|golden|expected)$",
    re.IGNORECASE,
)
NAMED_AS_TEST = re.compile(r"(^|/)(test_[^/]*|tests?\.\w+)$|([_.-](tests?|spec)|Tests?)\.\w+$")
SUPPORT = re.compile(r"(^|/)(testdata|fixtures?|data|helpers?|support|utils?|__\w+(?<!tests)__|conftest)[/.]")


class Candidate(Struct, frozen=True):
    commit: Commit
    message: str
    before: Tree
    after: Tree
    tests: Changes  # with the runner's config, which a grader doesn't take from a worker
    code: Changes

    @classmethod
    def of(cls, commit: Commit, history: History) -> "Candidate":
        touched = history.touched(commit)
        if not any(map(is_of_tests, touched)):
            raise PassedOver("no_tests")
        if all(map(is_graders, touched)):
            raise PassedOver("only_tests")
        if len(touched) > MAX_CHANGED_FILES:
            raise PassedOver("too_large")
        before, after = history.tree(commit.parents[0]), history.tree(commit.hash)
        changes = {path: after.get(path) for path in differences(before, after)}
        if sum(len(file.content) for file in changes.values() if file) > MAX_CHANGED_BYTES:
            raise PassedOver("too_large")
        tests = {path: file for path, file in changes.items() if is_graders(path)}
        if not any(file and is_of_tests(path) for path, file in tests.items()):
            raise PassedOver("no_tests")
        code = {path: file for path, file in changes.items() if path not in tests}
        return cls(commit, history.message(commit), before, after, tests, code)

    @property
    def unsolved(self) -> Tree:
        return changed(self.before, self.tests)

    def command(self, check: str) -> str:
        """If the commit changed only the tests' helpers or data, any test may be the one that notices."""
        every = runnable(self.after)
        files = [path for path in every if path in self.tests] or every
        if FILES in check and not files:
            raise PassedOver("no_tests")
        if len((command := with_files(check, files)).encode()) > MAX_COMMAND_BYTES:
            raise PassedOver("too_large")
        return command

    def acceptance_commands(self, check: str) -> list[str]:
        """All the parent's tests or, failing that, those that the commit left alone."""
        every = runnable(self.before)
        choices = (every, [path for path in every if path not in self.tests])
        commands = dict.fromkeys(with_files(check, files) for files in choices if files or FILES not in check)
        return [command for command in commands if len(command.encode()) <= MAX_COMMAND_BYTES]


def is_of_tests(path: str) -> bool:
    return is_test(path) or bool(TEST_DATA.search(path))


def is_graders(path: str) -> bool:
    return is_of_tests(path) or is_runner_config(path)


def is_code(path: str) -> bool:
    return not NOT_CODE.search(path)


def runnable(paths: Iterable[str]) -> list[str]:
    """What a runner can be given. Where some files are named as tests, the others beside them are their helpers."""
    found = sorted(path for path in paths if is_of_tests(path) and is_code(path))
    named = [path for path in found if NAMED_AS_TEST.search(path) and not re.search("testdata/|fixtures/", path)]
    return named or [path for path in found if not SUPPORT.search(path)]


def files_of(changes: Changes) -> Tree:
    return {path: file for path, file in changes.items() if file}


def removal(tree: Tree, changes: Changes) -> str:
    """A command for what laying the changed files over the tree leaves undone. Empty if that is nothing."""
    left = changed(tree, files_of(changes)).keys() - changed(tree, changes).keys()
    return f"rm -f -- {shlex.join(sorted(left))}" if left else ""
