import contextlib
import fcntl
import os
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


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file whole or not at all, keeping its mode and owner."""
    draft = path.with_name(f".hames-{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            with contextlib.suppress(FileNotFoundError):
                before = path.stat()
                with contextlib.suppress(OSError):  # only root may give a file away
                    os.fchown(file.fileno(), before.st_uid, before.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(before.st_mode))
            file.write(data)
        draft.replace(path)
    finally:
        with contextlib.suppress(OSError):  # it was moved into place, or never made
            draft.unlink()


def try_lock(descriptor: int) -> bool:
    """Lock an open file until it is closed or its process dies."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    with open(path, "ab", opener=private_opener) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
