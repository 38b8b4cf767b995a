"""A seat's cap on concurrent requests. Slots are lock files, so the cap holds across processes and survives a kill."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path

from hames.core.deadline import Deadline
from hames.core.files import private_folder, try_lock
from hames.core.seat import Seat

POLL_SECONDS = 0.05


@contextlib.contextmanager
def slot(seat: Seat, state: Path, deadline: Deadline, on_wait: Callable[[], None]) -> Iterator[None]:
    if seat.concurrency is None:
        yield
        return
    server = seat.model if seat.provider == "local" else seat.base_url.rstrip("/")
    folder = private_folder(state / "slots" / hashlib.sha256(server.encode()).hexdigest()[:16])
    waited = False
    while True:
        for number in range(seat.concurrency):
            with (folder / str(number)).open("ab") as file:
                if try_lock(file.fileno()):
                    yield
                    return
        if not waited:
            on_wait()
            waited = True
        deadline.sleep(POLL_SECONDS)
