"""Snapshots of the tree, as git trees in a store of ours. The user's repository is only ever read."""

import contextlib
import io
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from hames.core.background import Background
from hames.core.errors import refuse_newer
from hames.core.files import locked, private_folder
from hames.core.outcome import Ending
from hames.core.project import Project
from hames.core.text import clean, decode
from hames.workspace.git import Git, split_paths, tree_entries
from hames.workspace.manifest import State, describe
from hames.workspace.survey import Survey
from hames.workspace.tree import list_tree

STORE_VERSION = 1
MAX_FILES = 500_000
MAX_FILES_IN_PATCH = 200
MOST_LOOSE_FILES = 1000
FILES_A_PACK = 10_000  # git's time for one grows with the square of its files
INTO_A_PACK = ("-c", "core.bigFileThreshold=1")  # a file for each object takes many times the room

# Store bytes as they are, whatever the project's .gitattributes say.
ATTRIBUTES = "* -text -filter -ident -working-tree-encoding !diff\n"
CONFIG = (
    "[core]\nrepositoryformatversion = 0\nfilemode = true\nquotepath = false\ncompression = 1\nsparseCheckout = false\n"
)


class Snapshots:
    def __init__(self, project: Project, state: Path) -> None:
        self.unreadable: set[str] = set()
        self.store = state / "snapshots" / project.key
        self.root = project.root
        self._state = state
        self._run_git = Git(project.root)
        self._followed: set[str] = set()
        self._latest: tuple[str, Survey] | None = None
        self._open_store()

    def take(self) -> str:
        """The hash of the tree as it is now."""
        with locked(self.store / "lock") as lock, Background(self._indexed_and_stale) as index:
            (self.store / "index.lock").unlink(missing_ok=True)  # left by a kill, since we hold the real lock
            self._follow_listed_files()
            survey = Survey(self.root, self._followed, *index.result(), self.store.resolve() / "survey.json")
            survey.keep()
            self.unreadable |= survey.unreadable
            if survey.gone:
                self._git("update-index", "--force-remove", "-z", "--stdin", paths=survey.gone, lock=lock)
            self._add(sorted(survey.fresh - survey.large), lock)
            self._add(sorted(survey.fresh & survey.large), lock, "--info-only")
            tree = decode(self._git("write-tree", "--missing-ok", lock=lock)).strip()
        self._latest = tree, survey
        return tree

    def latest_state(self) -> State:
        """The last tree taken, with what git leaves out of it."""
        assert self._latest
        return describe(self.root, *self._latest, skip=self._state)

    def holds(self, path: str) -> bool:
        return path in self._followed

    def follow(self, tree: str) -> None:
        self._followed.update(self.files(tree))

    def outside_the_tree(self, paths: Iterable[Path]) -> list[str]:
        inside = (str(path.relative_to(self.root)) for path in paths if path.is_relative_to(self.root))
        return sorted(path for path in inside if path not in self._followed and (self.root / path).exists())

    def has(self, tree: str) -> bool:
        try:
            self._git("cat-file", "-e", tree)
        except Ending:
            return False
        return True

    def files(self, tree: str) -> list[str]:
        return split_paths(self._git("ls-tree", "-r", "-z", "--name-only", tree))

    def entries(self, tree: str) -> dict[str, tuple[str, str]]:
        return tree_entries(self._git("ls-tree", "-r", "-z", tree))

    def contents(self, hashes: Iterable[str]) -> dict[str, bytes]:
        """Only of those that are stored."""
        stream, found = io.BytesIO(self._git("cat-file", "--batch", paths=set(hashes), end="\n")), {}
        while header := stream.readline().split():
            if header[1] != b"missing":
                found[decode(header[0])] = stream.read(int(header[2]) + 1)[:-1]
        return found

    def objects_of(self, trees: Iterable[str]) -> set[str]:
        """With those of the index, which the next snapshot takes for stored."""
        wanted = [tree for tree in {*trees, decode(self._git("write-tree", "--missing-ok")).strip()} if self.has(tree)]
        options = ("--objects", "--no-object-names", "--missing=allow-any", "--stdin")
        return set(decode(self._git("rev-list", *options, paths=wanted, end="\n")).split())

    def repack(self, needed: set[str]) -> None:
        """Drops from the packs whatever isn't needed. Under the store's lock."""
        folder = self.store / "objects" / "pack"
        if not (old := sorted(folder.glob("*"))):  # each index comes before its pack, which git finds by it
            return
        stored = set(decode(self._git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")).split())
        if not stored <= needed:
            options = ("--quiet", "--window=0", str(folder / "pack"))
            name = decode(self._git("pack-objects", *options, paths=stored & needed, end="\n")).strip()
            for file in old:
                if name not in file.name:
                    file.unlink()
            self._git("prune-packed")

    def changed(self, before: str, after: str) -> list[str]:
        return [] if before == after else split_paths(self._git("diff-tree", "-r", "-z", "--name-only", before, after))

    def patch(self, before: str, after: str, paths: list[str]) -> str:
        shown = paths[:MAX_FILES_IN_PATCH]
        absent = (self.not_stored(before) | self.not_stored(after)).intersection(shown)
        stored = [path for path in shown if path not in absent]
        patch = decode(self._git("diff-tree", "-r", "-p", before, after, "--", *stored)) if stored else ""
        patch += "".join(f"{clean(path)} changed, and is too large to show\n" for path in sorted(absent))
        return patch + (f"… and {len(paths) - len(shown):,} more files\n" if paths != shown else "")

    def restore(self, tree: str, paths: Collection[str], into: Path) -> None:
        """Make these paths under `into` what they were in `tree`."""
        wanted = set(self.files(tree)).intersection(paths)
        for path in sorted(set(paths) - wanted, reverse=True):
            if (into / path).parent.resolve() == (into / path).parent:
                (into / path).unlink(missing_ok=True)
        with self._own_index(tree) as variables:
            variables["GIT_WORK_TREE"] = str(into)
            self._git("checkout-index", "--force", "-z", "--stdin", paths=wanted, variables=variables)

    def mixed(self, tree: str, other: str, paths: Collection[str]) -> str:
        """The hash of `tree`, with these paths as they are in `other`."""
        theirs = self.entries(other)
        removals = [f"0 {'0' * len(tree)}\t{path}" for path in paths if path not in theirs]
        additions = [f"{' '.join(theirs[path])}\t{path}" for path in paths if path in theirs]
        with self._own_index(tree) as variables:
            self._git("update-index", "-z", "--index-info", paths=removals + additions, variables=variables)
            return decode(self._git("write-tree", "--missing-ok", variables=variables)).strip()

    def not_stored(self, tree: str) -> set[str]:
        """The files that were too large to keep, and so can't be shown or restored."""
        listing = decode(self._git("rev-list", "--objects", "--missing=print", "--quiet", tree))
        missing = {line.removeprefix("?") for line in listing.splitlines()}
        return {path for path, (_, blob) in self.entries(tree).items() if blob in missing} if missing else set()

    @contextlib.contextmanager
    def _own_index(self, tree: str) -> Iterator[dict[str, str]]:
        index = self.store / f"index-{os.urandom(4).hex()}"
        variables = {"GIT_INDEX_FILE": str(index)}
        try:
            self._git("read-tree", tree, variables=variables)
            yield variables
        finally:
            index.unlink(missing_ok=True)

    def _add(self, paths: list[str], lock: int, *options: str) -> None:
        packing = INTO_A_PACK if len(paths) > MOST_LOOSE_FILES and not options else ()
        command = (*packing, "update-index", "--add", "--remove", "--replace", *options, "-z", "--stdin")
        for start in range(0, len(paths), FILES_A_PACK):
            self._git(*command, paths=paths[start : start + FILES_A_PACK], lock=lock)

    def _follow_listed_files(self) -> None:
        """A file stays in the tree for the whole run, so that ignoring it can't hide a change to it."""
        self._followed.update(list_tree(self._run_git, self.root, self.store, self._state))
        if len(self._followed) > MAX_FILES:
            fix = "Ignore some in .gitignore, or run in a smaller folder."
            raise Ending("snapshot_failed", f"The project has over {MAX_FILES:,} files. {fix}")

    def _indexed_and_stale(self) -> tuple[set[str], set[str]]:
        indexed = set(split_paths(self._git("ls-files", "-z")))
        return indexed, set(split_paths(self._git("diff-files", "--name-only", "-z")) if indexed else ())

    def _open_store(self) -> None:
        """Lays out a bare repository by hand, which spares the first request a `git init`."""
        marker = self.store / "hames-version"
        with locked(private_folder(self.store) / "lock"):
            if marker.exists() and marker.read_text().strip().isdigit():
                refuse_newer(f"The snapshot store {self.store}", int(marker.read_text()), STORE_VERSION)
                return
            for folder in ("objects", "refs", "info"):
                private_folder(self.store / folder)
            (self.store / "HEAD").write_text("ref: refs/heads/main\n")
            (self.store / "config").write_text(CONFIG)
            (self.store / "info" / "attributes").write_text(ATTRIBUTES)
            marker.write_text(f"{STORE_VERSION}\n")

    def _git(
        self,
        *arguments: str,
        paths: Iterable[str] = (),
        variables: dict[str, str] | None = None,
        end: str = "\0",
        lock: int | None = None,
    ) -> bytes:
        ours = {
            "GIT_DIR": str(self.store),
            "GIT_WORK_TREE": str(self.root),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
        } | (variables or {})
        return self._run_git(Path(ours["GIT_WORK_TREE"]), *arguments, paths=paths, variables=ours, end=end, lock=lock)
