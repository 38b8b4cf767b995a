"""Both eras of the protocol over each transport: the official SDK's server, and the reference server."""

import base64
import contextlib
import os
import socket
import subprocess
import sys

import pytest

from hames.extensions.mcp.servers import ServerError
from tests.extensions.mcp.web import free_port, web_server
from tests.mcp_servers import EVERYTHING, FOLDER, everything_server
from tests.support import wait_until

SDK_SERVER = {"command": sys.executable, "args": [str(FOLDER / "sdk_server.py")]}
# The reference server has no setting for its address, and would listen on every one.
ON_LOOPBACK = """data:text/javascript,import { Server } from "node:net";
const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ready) { return listen.call(this, port, "127.0.0.1", ready) }"""


@contextlib.contextmanager
def everything_on_the_web(transport, port):
    everything_server()
    command, variables = ["node", "--import", ON_LOOPBACK, EVERYTHING, transport], os.environ | {"PORT": str(port)}
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: is_listening(port))
            yield {"url": f"http://127.0.0.1:{port}/{'sse' if transport == 'sse' else 'mcp'}"}
        finally:
            process.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_stateless_server(connect, transport):
    with web_server() if transport == "http" else contextlib.nullcontext() as url:
        one = connect(sdk={"url": url} if url else SDK_SERVER)
        assert one.tools()["add"].parameters["required"] == ["a", "b"]
        assert one.servers.instructions("sdk") == "Add with care."
        assert one.call("era").text == "2026-07-28"
        assert one.call("add", a=2, b=3).text == "5"
        assert one.call("add", a="two").failed
        assert one.call("missing").failed
        assert len(base64.b64decode(one.call("picture", size=3_750_000).image.base64)) == 3_750_000

        assert one.tools()["read_resource"].read_only
        assert one.call("list_resources").text == "note://first  The first note\nnote://day/{day}  daily"
        assert one.call("read_resource", uri="note://day/Monday").text == "Nothing on Monday."
        assert one.call("read_resource", uri="note://none").failed
        assert one.call("read_resource").failed

        one.call("grow")
        wait_until(lambda: "grown" in one.tools())
        if not url:
            with pytest.raises(ServerError, match="exited"):
                one.call("crash")


@pytest.mark.parametrize("transport", ["stdio", "streamableHttp", "sse"])
def test_the_reference_server(connect, tmp_path, capfd, transport):
    local = contextlib.nullcontext(everything_server())
    with local if transport == "stdio" else everything_on_the_web(transport, free_port()) as table:
        one = connect(everything=table)
        wait_until(lambda: "get-roots-list" in one.tools())  # it adds this one after the handshake
        assert not {"trigger-sampling-request", "trigger-elicitation-request"} & one.tools().keys()
        assert "Everything" in one.servers.instructions("everything")
        assert one.call("echo", message="héllo").text == "Echo: héllo"
        assert one.call("get-sum", a="x").failed
        assert one.call("get-tiny-image").image.media_type == "image/png"
        assert tmp_path.as_uri() in one.call("get-roots-list").text
        assert one.call("read_resource", uri=one.call("list_resources").text.split()[0]).text.startswith("#")
        one.servers.close()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("transport", ["streamableHttp", "sse"])
def test_a_restarted_web_server_costs_one_call(connect, transport):
    port = free_port()
    with everything_on_the_web(transport, port) as table:
        one = connect(everything=table)
        assert one.call("echo", message="before").text == "Echo: before"
    with everything_on_the_web(transport, port):
        with pytest.raises(ServerError, match="Try again"):
            one.call("echo", message="lost")
        assert one.call("echo", message="after").text == "Echo: after"


def test_headers_are_sent_and_slow_calls_end(connect, monkeypatch):
    monkeypatch.setenv("PLAIN", "b3arer-value")
    with web_server() as url:
        one = connect(sdk={"url": url, "headers": {"Authorization": "Bearer ${PLAIN}"}, "timeout": 1})
        assert base64.b64decode(one.call("header", name="authorization").text) == b"Bearer b3arer-value"
        assert one.secrets.redact("b3arer-value") == "[secret removed]"
        with pytest.raises(ServerError, match="raise its timeout"):
            one.call("stall")
    with pytest.raises(ServerError, match="can't be reached"):
        one.call("add", a=1, b=1)


@pytest.mark.parametrize("kind", ["http", "sse"])
def test_web_failures_name_their_cause(connect, kind):
    with web_server() as url:
        assert "HTTP 404 Not Found. Check its url" in connect(a={"url": f"{url}x", "type": kind}).error().message
    assert "can't be reached" in connect(a={"url": url, "type": kind}).error().message
    with socket.create_server(("127.0.0.1", 0)) as mute:
        table = {"url": f"http://127.0.0.1:{mute.getsockname()[1]}/", "type": kind, "connect_timeout": 0.2}
        assert "did not answer in 0.2 s" in connect(a=table).error().message
