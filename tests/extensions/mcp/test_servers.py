"""Connecting, listing and calling over stdio: laziness, limits, deadlines, failures and what is left behind."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hames.core.deadline import Deadline
from hames.core.outcome import Ending
from hames.extensions.mcp import connection
from hames.extensions.mcp.servers import RemoteResult, RemoteTool, ServerError
from tests.mcp_servers import hung_server, quick_server
from tests.support import is_running, toml_value, wait_until


def received(folder, method):
    lines = (folder / "received").read_text().splitlines() if (folder / "received").exists() else []
    return [line for line in lines if f'"{method}"' in line]


def pids(folder):
    return [
        int(pid) for pid in wait_until(lambda: (folder / "pids").exists() and (folder / "pids").read_text().split())
    ]


def shell(script, **table):
    return {"command": "sh", "args": ["-c", script], **table}


def test_making_servers_connects_nothing_and_leaves_the_sdk_alone(tmp_path):
    script = """
import sys, threading, pathlib
from hames.config.schema import McpServer
from hames.core.secrets import Secrets
from hames.extensions.mcp.servers import Servers
servers = Servers({"a": McpServer("touch", ["started"])}, pathlib.Path(), pathlib.Path(), {}, Secrets())
print(repr(servers.instructions("a")), "mcp" in sys.modules, threading.active_count())
servers.close()"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "'' False 1\n"
    assert not (tmp_path / "started").exists()


def test_tools_are_listed_across_pages_and_cached(connect, tmp_path):
    one = connect(many=quick_server(100, "raw"), unused=shell("touch started"))
    tools = one.tools()
    schema = {"type": "object", "properties": {"text": {"type": "string"}}}
    assert tools["look"] == RemoteTool("many", "look", "Generated tool number 0.", schema, True, False)
    assert (len(tools), [name for name, tool in tools.items() if tool.destructive]) == (100, ["wipe"])
    assert one.tools() == tools
    assert len(received(tmp_path, "tools/list")) == 3
    assert one.servers.instructions("many") == "Look before you wipe."
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize("table", [quick_server(2001), quick_server(3, "endless")])
def test_a_list_past_the_limits_is_refused(connect, table):
    assert "limit of 2,000 tools or 100 pages" in connect(big=table).error().message


def test_a_server_that_exits_at_the_stateless_probe_is_greeted_the_old_way(connect):
    assert connect(old=quick_server(3, "strict")).call("look", text="hi") == RemoteResult('{"text": "hi"}', False, None)


def test_threads_share_one_process(connect, tmp_path):
    one = connect(shared=quick_server(3, "raw"))

    def echo(number):
        return one.call("look", reply=json.dumps({"error": {"code": 1, "message": str(number)}})).text

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(echo, range(40))) == [str(number) for number in range(40)]
    assert len(received(tmp_path, "initialize")) == 1


def test_a_hung_server_spares_the_others_and_is_left_alone_for_a_while(connect, monkeypatch):
    servers = connect(hung=hung_server() | {"connect_timeout": 0.3}, good=quick_server()).servers
    tools, [error] = servers.tools(["hung", "good"], Deadline())
    assert [tool.server for tool in tools] == ["good"] * 3
    assert error.server == "hung"
    assert "did not answer in 0.3 s" in error.message
    assert servers.tools(["hung"], Deadline())[1][0] is error
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0)
    assert servers.tools(["hung"], Deadline())[1][0] is not error


def test_servers_connect_side_by_side(connect):
    def after(mine, other):
        table = quick_server()
        script = f'touch {mine}; until [ -e {other} ]; do sleep 0.01; done; exec "$@"'
        return {"command": "sh", "args": ["-c", script, "sh", table["command"], *table["args"]]}

    tools, errors = connect(a=after("a", "b"), b=after("b", "a")).servers.tools(["a", "b"], Deadline())
    assert (len(tools), errors) == (6, [])


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"command": "no-such-program"}, "there is no program 'no-such-program'. Install it"),
        (shell("echo first >&2; printf '\\033[31mlast \\377\\n\\n' >&2"), "Its stderr ends: first last \ufffd"),
        (shell("echo not json; head -c 3000000 /dev/zero | tr '\\0' x >&2"), "xxx"),
        (shell("true", env={"A": "${UNSET_NAME}"}), "needs the variable UNSET_NAME"),
        (shell("true", enabled=False), "is switched off"),
        (shell("\0"), "null byte"),
        ({"url": "localhost/mcp"}, "url that is not valid"),
        ({"url": "http://127.0.0.1:1/mcp", "headers": {"X-Key": "two\nlines"}}, "header, 'X-Key', that can't be sent"),
    ],
)
def test_a_failure_to_connect_names_its_cause(connect, capfd, table, words):
    assert words in connect(bad=table).error().message
    assert capfd.readouterr() == ("", "")


def test_variables_are_filled_and_secrets_stay_out_of_errors(connect, tmp_path, monkeypatch):
    for name, value in {
        "MY_TOKEN": "t0ken-of-mine",
        "OTHER_KEY": "an0ther-secret",
        "SHELL_NAME": "sh",
        "E": "",
    }.items():
        monkeypatch.setenv(name, value)
    script = 'echo "$GIVEN,$OTHER_KEY,$SHELL_NAME,$0,$1" > seen; echo "bad: $GIVEN $DB_PASSWORD $3" >&2'
    table = {
        "command": "${SHELL_NAME}",
        "args": ["-c", script, "${UNSET:-a b}", "${E:-empty}", "--api-key", "fl4g-secret"],
        "env": {"GIVEN": "${MY_TOKEN}", "DB_PASSWORD": "written-in-c0nfig"},
    }
    assert connect(leaky=table).error().message.endswith("bad: [secret removed] [secret removed] [secret removed]")
    assert (tmp_path / "seen").read_text() == "t0ken-of-mine,,sh,a b,empty\n"


def test_a_crash_fails_that_call_once_and_the_next_reconnects(connect, tmp_path):
    one = connect(frail=quick_server(3, "raw"))
    with pytest.raises(ServerError, match=r"'frail' exited\..*stderr ends: .*Out of memory"):
        one.call("exit", text="Out of memory")
    assert len(one.tools()) == 3
    assert (len(received(tmp_path, "tools/call")), len(received(tmp_path, "initialize"))) == (1, 2)


def test_a_server_that_died_while_idle_is_started_again(connect, tmp_path):
    one = connect(frail=quick_server(3, "stubborn"))
    one.tools()
    server, daemon = pids(tmp_path)
    os.kill(server, signal.SIGKILL)
    wait_until(lambda: not is_running(daemon))
    wait_until(lambda: one.tools() and pids(tmp_path)[0] != server)
    assert one.call("look").text == "{}"


def test_a_slow_call_is_cancelled_and_the_server_kept(connect, tmp_path):
    one = connect(slow=quick_server(3, "raw") | {"timeout": 0.2})
    with pytest.raises(ServerError, match=r"call of 'look' in 0\.2 s"):
        one.call("look")
    wait_until(lambda: received(tmp_path, "notifications/cancelled"))
    one.tools()
    assert len(received(tmp_path, "initialize")) == 1


@pytest.mark.parametrize("how", ["stop", "ctrl-c", "close"])
def test_a_waiting_call_can_be_ended_from_outside(connect, tmp_path, how):
    one, deadline = connect(slow=quick_server(3, "raw")), Deadline()
    end, raised = {
        "stop": (deadline.stop.request, Ending),
        "ctrl-c": (lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT), KeyboardInterrupt),
        "close": (one.servers.close, ServerError),
    }[how]
    threading.Thread(target=lambda: wait_until(lambda: received(tmp_path, "tools/call")) and end()).start()
    with pytest.raises(raised):
        one.call("look", deadline)
    if how != "close":
        wait_until(lambda: received(tmp_path, "notifications/cancelled"))
        assert not one.call("look", reply='{"result": {"content": []}}').failed


def test_the_time_limit_ends_a_wait_to_connect(connect):
    with pytest.raises(Ending) as ending:
        connect(hung=hung_server()).servers.tools(["hung"], Deadline(0.2))
    assert ending.value.cause == "time_limit"


def test_close_leaves_no_process_and_starts_no_other(connect, tmp_path):
    one = connect(stubborn=quick_server(3, "stubborn"))
    one.tools()
    assert os.getsid(pids(tmp_path)[0]) != os.getsid(0)  # so the terminal's Ctrl-C can't reach it
    one.servers.close()
    assert not any(map(is_running, pids(tmp_path)))
    one.servers.close()
    assert "was closed" in one.error().message


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_servers_end_with_hames(pit, number):
    pit.configure(f"mcp.hung = {toml_value(quick_server(0, 'hung', 'stubborn'))}")
    process = pit.start("mcp", "list")
    started = pids(pit.root)
    process.send_signal(number)
    assert process.communicate()[1].strip() == ("hames: Interrupted." if number == signal.SIGINT else "")
    wait_until(lambda: not any(map(is_running, started)))
