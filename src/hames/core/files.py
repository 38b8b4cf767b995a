import contextlib
import fcntl
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path


def private_folder(path: Path) -> Path:
    """Create a folder, and any missing parents, for the user alone."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def private_opener(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def write_atomically(path: Path, data: bytes, mode: int | None = None) -> None:
    """Replace a file whole or not at all, keeping its mode and owner. No part of `path` may be a symlink."""
    draft = f".hames-{os.urandom(4).hex()}.tmp"
    with real_folder(path.parent) as folder:
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder), "wb") as file:
                with contextlib.suppress(FileNotFoundError):
                    before = os.lstat(path.name, dir_fd=folder)
                    with contextlib.suppress(OSError):  # only root may give a file away
                        os.fchown(file.fileno(), before.st_uid, before.st_gid)
                    os.fchmod(file.fileno(), stat.S_IMODE(before.st_mode))
                if mode is not None:
                    os.fchmod(file.fileno(), mode)
                file.write(data)
            os.replace(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with contextlib.suppress(OSError):  # it was moved into place, or never made
                os.unlink(draft, dir_fd=folder)


@contextlib.contextmanager
def real_folder(path: Path, create: bool = False) -> Iterator[int]:
    """Opens a resolved path through no symlink, so that a background job can't swap one in after it was judged."""
    flags = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
    folder = os.open("/", flags)
    try:
        for name in path.parts[1:]:
            if create:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            folder, parent = os.open(name, flags, dir_fd=folder), folder
            os.close(parent)
        yield folder
    finally:
        os.close(folder)


def real_opener(path: str | Path, flags: int) -> int:
    """For `open`: follows no symlink, and doesn't wait at a pipe."""
    with real_folder(Path(path).parent) as folder:
        return os.open(Path(path).name or ".", flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)


def read_real(path: Path) -> bytes:
    with open(path, "rb", opener=real_opener) as file:
        return file.read() or b""


def remove_folder(path: Path) -> None:
    """Whatever modes a command left in it."""
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        for _, folders, _, descriptor in os.fwalk(path):
            for name in folders:
                with contextlib.suppress(OSError, ValueError, NotImplementedError):
                    os.chmod(name, 0o700, dir_fd=descriptor, follow_symlinks=False)
        shutil.rmtree(path, ignore_errors=True)


def try_lock(descriptor: int) -> bool:
    """Lock an open file until it is closed or its process dies."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextlib.contextmanager
def locked(path: Path) -> Iterator[int]:
    with open(path, "ab", opener=private_opener) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file.fileno()


@contextlib.contextmanager
def alone_with(lock: Path) -> Iterator[bool]:
    with open(lock, "ab", opener=private_opener) as file:
        yield try_lock(file.fileno())
