"""The ports that a command's server listens on in the sandbox, and opening them to the user's browser."""

import socket
from collections.abc import Callable

from hames.core.errors import HamesError, UsageError
from hames.runner.opening import Opening
from hames.runner.workshop import Workshop
from hames.workspace.shell import Shell


class Ports:
    """Of the sandbox that may write, since a server there outlives a read-only role."""

    def __init__(self, opening: Opening, open_workshop: Callable[[], Workshop]) -> None:
        self._opening, self._open_workshop = opening, open_workshop

    def unreachable(self) -> list[int]:
        shop = self._opening.shops.get(False)
        return sorted(shop.shell.listening() - shop.shell.published) if shop else []

    def publish(self, port: int) -> None:
        if not 0 < port < 2**16:
            raise UsageError("bad_usage", "A port is a number from 1 to 65535.")
        try:
            self._shell().publish(port)
        except OSError as error:
            cause = str(error.strerror or error).partition(" (while")[0]
            raise HamesError("port_busy", f"Can't open port {port}: {cause}.") from None

    def is_served(self, port: int) -> bool:
        """Whether a server is behind a port that has been published."""
        shell = self._shell()
        if shell.sandbox.backend.has_own_network:
            return port in shell.listening()
        try:
            socket.create_connection(("localhost", port), timeout=1).close()
        except OSError:
            return False
        return True

    def _shell(self) -> Shell:
        return (self._opening.shops.get(False) or self._open_workshop()).shell
