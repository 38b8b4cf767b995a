"""The project's tasks on disk. Entries never change and never share a name, so every worktree's can be read as one."""

import contextlib
import errno
import fcntl
import os
import re
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path

from hames.core.errors import HamesError, UsageError
from hames.core.files import real_folder, write_atomically
from hames.core.project import TASKS, Project
from hames.core.text import clean, one_line
from hames.guard.git_layout import git_folders, worktrees
from hames.notebook.tasks.entry import MAX_ENTRY_BYTES, Entry, from_bytes, text_of, to_bytes
from hames.notebook.tasks.task import Task

LETTERS = "abcdefghjkmnpqrstuvwxyz"  # less those that pass for digits
ENTRY_FILE = re.compile(rf"\d{{4,9}}-[{LETTERS}2-9]{{8}}\.md")
EDITORS_COPIES = ("~", ".bak", ".orig", ".swp")
FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
USUAL_BYTES = 2**14


class Notebook:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._folders = [root / TASKS for root in dict.fromkeys([project.root, *worktrees(project.root)])]

    def tasks(self) -> list[Task]:
        return self._read(None)

    def task(self, start: str) -> Task:
        """A unique start of its id is enough."""
        start = start.strip().lower().removeprefix(f"{TASKS}/").rstrip("/")
        ids = {name for _, top in self._tops() for name in os.listdir(top) if start and name.lower().startswith(start)}
        found = self._read({name for name in ids if name.lower() == start} or ids)
        if len(found) > 1:
            names = one_line(", ".join(task.id for task in found), 200)
            raise UsageError("ambiguous_task", f"'{start}' starts several task ids: {names}. Give more of it.")
        if not found:
            raise UsageError("no_task", f"There is no task '{one_line(start, 40)}' here. See: hames task list")
        return found[0]

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """On the folder that all worktrees share, so that it needs no file and no right to write."""
        descriptor = os.open([self.project.root, *git_folders(self.project.root)][-1], os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def start(self, entry: Entry) -> Task:
        return self.append(Task(random_name()), entry, ())

    def append(self, task: Task, entry: Entry, parents: Sequence[Entry]) -> Task:
        """Under the lock, unless the task is new."""
        entry.name = f"{task.revision + 1 if task.entries else 0:04}-{random_name()}"
        entry.parents = tuple(parent.name for parent in parents)
        if len(data := to_bytes(entry)) > MAX_ENTRY_BYTES:
            raise HamesError("too_large", f"An entry can hold {MAX_ENTRY_BYTES >> 20} MiB at most. Shorten it.")
        folder = self._folders[0] / task.id
        try:
            with real_folder(folder, create=True):
                write_atomically(folder / f"{entry.name}.md", data)
        except OSError as error:
            is_denied = error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)
            fix = " If a sandbox forbids that, run this command outside it." if is_denied else ""
            raise HamesError("system_error", f"Can't write in {TASKS}: {error.strerror}.{fix}") from None
        task.entries.append(entry)
        return task

    def _tops(self) -> Iterator[tuple[Path, int]]:
        for folder in self._folders:
            try:
                with real_folder(folder.parent) as parent:
                    top = os.open(folder.name, FOLDER, dir_fd=parent)
            except OSError as error:
                if folder != self._folders[0] or isinstance(error, FileNotFoundError):
                    continue
                problem = "it must be a folder, and no link" if error.errno != errno.EACCES else error.strerror
                raise HamesError("bad_notebook", f"Can't read {folder}: {problem}.") from None
            try:
                yield folder, top
            finally:
                os.close(top)

    def _read(self, wanted: set[str] | None) -> list[Task]:
        tasks: dict[str, Task] = {}
        for folder, top in self._tops():
            place = TASKS if folder == self._folders[0] else clean(str(folder))
            for id in os.listdir(top) if wanted is None else wanted:
                if id.startswith("."):
                    continue
                if id not in tasks:
                    tasks[id] = Task(clean(id))
                _add_files(tasks[id], top, id, place)
        for task in tasks.values():
            task.entries.sort(key=attrgetter("revision", "time", "name"))
        return [task for task in tasks.values() if task.entries or task.damaged or task.notes or task.strays]


def random_name() -> str:
    """About 39 bits. A letter comes first, so that nothing takes it for a number."""
    first, *rest = os.urandom(8)
    alphabet = LETTERS + "23456789"
    return LETTERS[first % len(LETTERS)] + "".join(alphabet[byte % len(alphabet)] for byte in rest)


def _add_files(task: Task, top: int, id: str, place: str) -> None:
    """Those that another worktree hasn't given already."""
    try:
        folder = os.open(id, FOLDER, dir_fd=top)
    except OSError as error:
        if not isinstance(error, FileNotFoundError) and not id.lower().startswith("readme"):
            task.strays.append(f"{place}/{task.id} is passed over, since it is not a folder that can be read.")
        return
    known = {f"{name}.md" for name in (*task.damaged, *(entry.name for entry in task.entries))}
    try:
        for name in os.listdir(folder):
            if name in known or name.startswith(".") or name.endswith(EDITORS_COPIES):
                continue
            is_entry = ENTRY_FILE.fullmatch(name)
            try:
                if is_entry:
                    task.entries.append(from_bytes(name[:-3], _bytes_of(name, folder)))
                elif name.lower().endswith((".md", ".txt")):
                    task.notes.setdefault(clean(name), text_of(_bytes_of(name, folder)))
                else:
                    raise ValueError("it is neither an entry nor a note in .md or .txt")
            except (OSError, ValueError) as error:
                problem = f"{place}/{task.id}/{clean(name)} can't be read: {getattr(error, 'strerror', error)}."
                if is_entry:
                    task.damaged[name[:-3]] = problem
                else:
                    task.strays.append(problem)
    finally:
        os.close(folder)


def _bytes_of(name: str, folder: int) -> bytes:
    """`open` would take three times as long, and a list reads every entry."""
    file = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        data = os.read(file, USUAL_BYTES)
        return data + os.read(file, MAX_ENTRY_BYTES) if len(data) == USUAL_BYTES else data
    finally:
        os.close(file)
