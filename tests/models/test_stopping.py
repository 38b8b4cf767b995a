import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from hames.core.deadline import Deadline
from hames.core.outcome import Ending
from hames.models.transport import Transport


@pytest.mark.parametrize(
    ("scheme", "size"), [("https", 1), ("http", 64 * 2**20), ("http", 1)], ids=["connecting", "sending", "waiting"]
)
def test_a_stop_wakes_a_thread_whose_server_is_silent(scheme, size):
    deadline = Deadline()
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        transport = Transport(f"{scheme}://127.0.0.1:{listener.getsockname()[1]}", idle_timeout=60)
        asking = pool.submit(lambda: transport.open("/", {}, b"x" * size, deadline).__enter__())
        with closing(transport), listener.accept()[0] as connection:
            connection.recv(1)

            deadline.stop.request()

            error = asking.exception(5)
    assert (type(error), error.cause) == (Ending, "interrupted")
