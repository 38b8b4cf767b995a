"""The parent of one stdio server. It ends all that the server started when the server or hames ends, even by kill -9.

It runs as a script in a bare interpreter. The server inherits its streams, so no message passes through it.
"""

import contextlib
import os
import select
import signal
import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hames.workspace import supervisor
else:  # the package itself can't be imported without site packages
    sys.path.append(os.path.abspath(os.path.join(__file__, "../../../workspace")))
    import supervisor

GRACE_SECONDS = 0.5  # after its input closes, and again after SIGTERM


def main(command: list[str]) -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(supervisor.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # to adopt daemons
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    try:
        server = os.posix_spawnp(command[0], command, os.environ, setpgroup=0, setsigdef=supervisor.IGNORED_SIGNALS)
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")
    os.close(1)  # or hames would not see the server close it

    events = select.poll()
    events.register(0, select.POLLHUP)  # hames has closed its end, or has died
    events.register(woken, select.POLLIN)
    while 0 not in dict(events.poll()):
        if signal.SIGTERM in os.read(woken, 4096) or server in reap():
            break
    else:
        wait_for_all(server)
    signal_all(server, signal.SIGTERM)
    wait_for_all(server)
    for _ in range(100):  # a process may fork as it is killed, and one of another user's can't be killed
        if not signal_all(server, signal.SIGKILL):
            break
        time.sleep(0.005)


def reap() -> list[int]:
    ended = []
    with contextlib.suppress(ChildProcessError):
        while pid := os.waitpid(-1, os.WNOHANG)[0]:
            ended.append(pid)
    return ended


def signal_all(group: int, number: int) -> bool:
    """Whether any process was left."""
    reap()
    targets = supervisor.descendants(os.getpid()) or [-group]
    return sum(supervisor.signal_quietly(target, number) for target in targets) > 0


def wait_for_all(group: int) -> None:
    end = time.monotonic() + GRACE_SECONDS
    while signal_all(group, 0) and time.monotonic() < end:
        time.sleep(0.01)


if __name__ == "__main__":
    main(sys.argv[1:])
