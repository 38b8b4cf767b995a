"""Commits and their files, read from git's objects: no attribute, filter or hook applies, and nothing is written."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from hames.bench.mining.reasons import PassedOver
from hames.bench.trees import HARNESS_STATE, MAX_BYTES, MAX_FILES, File, FileKind, Tree
from hames.core.errors import UsageError
from hames.core.globs import matching
from hames.core.programs import host_program
from hames.core.project import Project, is_repository
from hames.core.text import clean, decode
from hames.core.walk import NOT_ENTERED
from hames.workspace.git import Git, GitError, split_paths
from hames.workspace.tree import CACHE_FILES

SUBMODULE = "160000"
KINDS: dict[str, FileKind] = {"100755": "program", "120000": "link"}


class Commit(Struct, frozen=True):
    hash: str
    parents: list[str]
    seconds: int

    @property
    def day(self) -> str:
        return f"{datetime.fromtimestamp(min(self.seconds, 2**34), UTC):%Y-%m-%d}"


class History:
    def __init__(self, start: Path) -> None:
        self.root = Project.around(start).root
        if not is_repository(self.root):
            raise UsageError("not_a_project", "This is not a git repository. Run it inside the one to be mined.")
        if not host_program("git", self.root):
            raise UsageError("git_missing", "hames reads the history with git, which is not on PATH. Install git.")
        self._git = Git(self.root)

    def commits(self, revisions: Sequence[str]) -> list[Commit]:
        """Newest first."""
        wanted = revisions or ["HEAD"]
        try:
            listing = self._git(self.root, "rev-list", "--timestamp", "--parents", "--end-of-options", *wanted, "--")
        except GitError as error:
            fix = "Name a branch, or a range such as v1.0..main." if revisions else "Has it any commit?"
            raise UsageError("bad_usage", f"git can't list the history: {error.problem.rstrip('.')}. {fix}") from None
        lines = map(str.split, decode(listing).splitlines())
        return [Commit(name, parents, int(seconds)) for seconds, name, *parents in lines]

    def message(self, commit: Commit) -> str:
        shown = self._read("rev-list", "--max-count=1", "--encoding=UTF-8", "--format=%B", commit.hash, "--")
        return decode(shown).partition("\n")[2]

    def touched(self, commit: Commit) -> list[str]:
        """It reads no file, so most commits cost only this. A rename is a deletion and an addition."""
        if len(commit.parents) != 1:
            raise PassedOver("merge" if commit.parents else "no_parent")
        options = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
        fields = split_paths(self._read("diff-tree", *options, commit.parents[0], commit.hash, "--"))
        if any(SUBMODULE in head.lstrip(":").split()[:2] for head in fields[::2]):
            raise PassedOver("submodule")
        return _kept(fields[1::2])

    def tree(self, commit: str) -> Tree:
        """Without submodules, or what a scenario's folder never holds."""
        lines = (line.partition("\t") for line in split_paths(self._read("ls-tree", "-r", "-z", "-l", commit)))
        listed = {path: head.split() for head, _, path in lines if not head.startswith(SUBMODULE)}
        entries = {path: listed[path] for path in _kept([*listed])}
        if not all(size.isdigit() for *_, size in entries.values()):
            raise PassedOver("unreadable")
        if len(entries) > MAX_FILES or sum(int(size) for *_, size in entries.values()) > MAX_BYTES:
            raise PassedOver("too_large")
        blobs = io.BytesIO(self._read("cat-file", "--batch", lines=[name for _, _, name, _ in entries.values()]))
        tree = {}
        for path, (mode, _, _, size) in entries.items():
            blobs.readline()
            tree[clean(path)] = File.of(blobs.read(int(size) + 1)[:-1], KINDS.get(mode, "file"))
        return tree

    def _read(self, *arguments: str, lines: Sequence[str] = ()) -> bytes:
        try:
            return self._git(self.root, *arguments, paths=lines, end="\n")
        except GitError:
            raise PassedOver("unreadable") from None


def _kept(paths: list[str]) -> list[str]:
    """Those that `read_tree` would read back."""
    caches, unwanted = set(matching(CACHE_FILES, paths)), {*NOT_ENTERED, "", ".", ".."}
    state = tuple(f"{folder}/" for folder in HARNESS_STATE)
    return [
        path
        for path in paths
        if path not in caches and unwanted.isdisjoint(path.split("/")) and not f"{path}/".startswith(state)
    ]
