"""Runs commands through the session's supervisor, which lives in the sandbox."""

import contextlib
import errno
import marshal
import os
import socket
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path

from hames.core.background import WHILE_THE_MODEL_THINKS, Background
from hames.core.files import private_folder
from hames.core.outcome import Ending
from hames.core.programs import bare_python, host_program
from hames.core.text import decode, one_line
from hames.guard.denials import listening_ports
from hames.guard.environment import proxy_variables
from hames.workspace.capture import Capture
from hames.workspace.job import Job
from hames.workspace.sandbox import SUPERVISOR, Sandbox

START, READY, LISTEN, SOCKET, NAMESPACE = b"S", b"R", b"L", b"C", b"N"
PREPARATION_SECONDS = 60


class Shell:
    def __init__(self, sandbox: Sandbox, outputs: Path, notice: Callable[[str], None]) -> None:
        self.sandbox = sandbox
        self.program = host_program("bash", sandbox.project.root) or "/bin/sh"
        self.environment = dict(sandbox.variables())
        self._outputs = outputs
        self._notice = notice
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._stamp: object = None
        self._ports: set[int] = set()
        self._proxy_port = 0
        self._on_channel = threading.Lock()
        self.published: set[int] = set()
        sandbox.boundary.add([private_folder(outputs)], "read")
        self._launching = Background(self._first_launch, WHILE_THE_MODEL_THINKS)
        self._launching.start()

    def wait_until_ready(self) -> None:
        """By then the project's secrets are known, too."""
        self._launching.result()

    def start(self, command: str, folder: Path, output_limit: int, variables: dict[str, str] | None = None) -> Job:
        self.wait_until_ready()
        self._keep_current()
        return self._start(command, folder, output_limit, variables or {})

    def listening(self) -> set[int]:
        """The ports of commands' servers that nothing outside can reach as they are."""
        if not self.sandbox.backend.has_own_network:
            return set()
        with self.start("cat /proc/net/tcp*", Path("/"), 2**20) as job:
            job.wait(PREPARATION_SECONDS)
            return listening_ports(job.capture.text()) - self._ports - {self._proxy_port}

    def publish(self, port: int) -> None:
        """Relays this port of the machine's loopback to the same one in the sandbox."""
        self.wait_until_ready()
        if self.sandbox.backend.has_own_network and port not in self.published:
            if port in self.sandbox.network.ports:
                raise OSError(errno.EADDRINUSE, "it is granted in the other direction")
            self.sandbox.network.relay(socket.create_server(("127.0.0.1", port)), lambda: self._connect_inside(port))
            self.published.add(port)

    def close(self) -> None:
        """Ends every process that a command left behind."""
        self._launching.wait()
        self._stop()
        with contextlib.suppress(OSError):  # if it was used, it stays
            self._outputs.rmdir()

    def _start(self, command: str, folder: Path, output_limit: int, variables: dict[str, str]) -> Job:
        assert self._supervisor
        environment = self.environment | {"PWD": str(folder)} | variables
        request = marshal.dumps(([self.program, "-c", command], str(folder), environment))
        output, write_end = os.pipe()
        control, far_end = socket.socketpair()
        with far_end, self._on_channel:
            socket.send_fds(self._channel, [START + bytes(2)], [write_end, far_end.fileno()])
        os.close(write_end)
        control.sendall(len(request).to_bytes(4, "big") + request)
        return Job(output, control, Capture(self._outputs, output_limit, self.sandbox.secrets), self._supervisor)

    def _first_launch(self) -> None:
        self._launch()
        if preparation := self.sandbox.preparation():
            with self._start(preparation, Path("/"), 10_000, {}) as job:
                job.wait(PREPARATION_SECONDS)

    def _keep_current(self) -> None:
        sandbox = self.sandbox
        if sandbox.remove_planted_redirect():
            self._notice("A command made a `commondir` file to swap git's config and hooks. It was removed.")
        is_current = bool(self._supervisor and self._supervisor.poll() is None)  # or a command killed it
        if is_current and sandbox.boundary.stamp() != self._stamp:
            sandbox.boundary.scan()
            self._stamp = sandbox.boundary.stamp()
            is_current = sandbox.backend.update(lambda: self._ask(NAMESPACE))
        if is_current and sandbox.confines and sandbox.network.ports != self._ports:
            is_current = sandbox.backend.has_own_network
            self._relay_ports()
        if not is_current:
            self._notice("The sandbox was started again, which ended its background jobs.")
            self._stop()
            self._launch()

    def _launch(self) -> None:
        sandbox, network = self.sandbox, self.sandbox.network
        sandbox.boundary.scan()
        self._stamp, self._ports = sandbox.boundary.stamp(), set()
        shares_network = sandbox.confines and not sandbox.backend.has_own_network
        proxy = socket.create_server(("127.0.0.1", 0)) if shares_network else None
        ports = [*network.ports, proxy.getsockname()[1]] if proxy else []
        self._channel, far_end = socket.socketpair()
        with far_end, (sandbox.folder / "errors").open("wb") as errors:
            self._supervisor = subprocess.Popen(
                sandbox.backend.wrap(bare_python(SUPERVISOR), ports),
                stdin=far_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=errors,
                cwd="/",
                env={},
                start_new_session=True,
            )
        self._ask(READY)  # which keeps the launcher's failure apart from a command's
        self._relay_ports()  # first, or the proxy could be given one of their numbers
        if sandbox.backend.has_own_network:
            proxy = self._listen(0)
        if proxy:
            self._proxy_port = proxy.getsockname()[1]
            self.environment |= proxy_variables(self._proxy_port)
            network.serve_proxy(proxy)

    def _relay_ports(self) -> None:
        network = self.sandbox.network
        for port in network.ports - self._ports if self.sandbox.backend.has_own_network else ():
            if listener := self._listen(port):
                network.serve_port(listener, port)
            else:
                self._notice(f"Port {port} can't be granted: it is below 1024, or a command is listening on it.")
        self._ports = set(network.ports)

    def _connect_inside(self, port: int) -> socket.socket:
        """A server on `localhost` may have taken either address."""
        for family, address in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
            with contextlib.suppress(Ending):
                if (descriptor := self._ask(SOCKET, family)) is not None:
                    inside = socket.socket(fileno=descriptor)
                    if not inside.connect_ex((address, port)):
                        return inside
                    inside.close()
        raise ConnectionRefusedError

    def _listen(self, port: int) -> socket.socket | None:
        descriptor = self._ask(LISTEN, port)
        return None if descriptor is None else socket.socket(fileno=descriptor)

    def _ask(self, what: bytes, number: int = 0) -> int | None:
        """A descriptor from inside the sandbox."""
        with contextlib.suppress(ConnectionError), self._on_channel:
            self._channel.sendall(what + number.to_bytes(2, "big"))
            answer, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
            if answer:
                return descriptors[0] if descriptors else None
        problem = one_line(decode((self.sandbox.folder / "errors").read_bytes()), 300) or "it gave no reason"
        raise Ending("sandbox_failed", f"The sandbox ({self.sandbox.backend.name}) failed: {problem}")

    def _stop(self) -> None:
        self.sandbox.network.close()
        self.published.clear()
        if self._supervisor:
            self._channel.close()
            with contextlib.suppress(subprocess.TimeoutExpired):  # one that runs as another user can't be killed
                self._supervisor.wait(5)
