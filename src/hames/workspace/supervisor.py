"""The parent of every command in a session. It ends them all when hames goes away, even by kill -9.

It runs as a script in a bare interpreter, so it imports nothing of ours and little else.
For each command, hames sends two descriptors down stdin: the output pipe and a control socket. On the socket come
the request, then back the process id and the exit code. Closing it early kills the command.
It lives inside the sandbox, so hames can also ask it for a socket there, and for its mount namespace.
"""

import marshal
import os
import select
import signal
import socket
import sys

PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER = 4, 36
START, LISTEN, SOCKET, NAMESPACE = b"S", b"L", b"C", b"N"  # each followed by two bytes: a port, or an address family
IGNORED_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE, signal.SIGXFSZ)
CANNOT_START = 126


def main() -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # daemons become our children, not init's
        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)  # no command can take our descriptors, and fake a pass
    for number in IGNORED_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    woken, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)

    hames = socket.socket(fileno=0)
    running: dict[socket.socket, int] = {}
    groups: set[int] = set()
    try:
        while True:
            for ready in select.select([hames, woken, *running], [], [])[0]:
                if ready is woken:
                    woken.recv(4096)
                    report_exits(running)
                    groups = {group for group in groups if signal_quietly(-group, 0)}
                elif ready is hames:
                    message, descriptors, _, _ = socket.recv_fds(hames, 3, 2)
                    if not message:
                        return
                    if message[:1] == START:
                        start(*descriptors, running=running)
                        groups.update(running.values())
                    else:
                        hand_over(hames, message)
                elif ready in running:
                    kill_family(running.pop(ready))
                    ready.close()
    finally:
        for group in groups:
            signal_quietly(-group, signal.SIGKILL)
        while family := descendants(os.getpid()):
            for pid in family:
                signal_quietly(pid, signal.SIGKILL)
            os.wait()


def start(*descriptors: int, running: dict[socket.socket, int]) -> None:
    output, control = descriptors[0], socket.socket(fileno=descriptors[1])
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    with control.makefile("rb") as request:
        arguments, folder, environment = marshal.loads(request.read(int.from_bytes(request.read(4), "big")))
    streams: list[tuple[object, ...]] = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]
    streams += [(os.POSIX_SPAWN_DUP2, output, 1), (os.POSIX_SPAWN_DUP2, output, 2)]
    try:
        os.chdir(folder)
        running[control] = os.posix_spawn(
            arguments[0], arguments, environment, file_actions=streams, setsid=True, setsigdef=IGNORED_SIGNALS
        )
        tell(control, running[control])
    except (OSError, ValueError) as error:
        os.write(output, f"The command could not start: {error}\n".encode(errors="replace"))
        tell(control, 0)
        tell(control, CANNOT_START)
        control.close()
    os.close(output)


def hand_over(hames: socket.socket, message: bytes) -> None:
    descriptors = []
    try:
        if message[:1] == LISTEN:
            descriptors = [socket.create_server(("127.0.0.1", int.from_bytes(message[1:], "big"))).detach()]
        elif message[:1] == SOCKET:
            descriptors = [socket.socket(int.from_bytes(message[1:], "big")).detach()]
        elif message[:1] == NAMESPACE:
            descriptors = [os.open("/proc/self/ns/mnt", os.O_RDONLY)]
    except OSError:
        pass  # the answer then comes without one
    if descriptors:
        socket.send_fds(hames, [b"."], descriptors)
        os.close(descriptors[0])
    else:
        hames.sendall(b".")


def report_exits(running: dict[socket.socket, int]) -> None:
    while True:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return
        if not pid:
            return
        for control in [control for control in running if running[control] == pid]:
            code = os.waitstatus_to_exitcode(status)
            tell(control, code if code >= 0 else 128 - code)
            del running[control]
            control.close()


def tell(control: socket.socket, number: int) -> None:
    try:
        control.sendall(number.to_bytes(4, "big"))
    except OSError:
        return  # hames has let go of this command


def kill_family(pid: int) -> None:
    family = descendants(pid)
    for target in (-pid, *family):
        signal_quietly(target, signal.SIGKILL)


def descendants(pid: int) -> list[int]:
    """Empty where there is no /proc. Process groups are then all that we have."""
    children: list[int] = []
    try:
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/children") as file:
                children += map(int, file.read().split())
    except OSError:
        pass  # it has just ended
    return children + [grandchild for child in children for grandchild in descendants(child)]


def signal_quietly(target: int, number: int) -> bool:
    try:
        os.kill(target, number)
    except OSError:
        return False
    return True


if __name__ == "__main__":
    main()
    os._exit(0)
