"""`hames mcp`: the list, trust, and names that have no login."""

import json

from tests.mcp_servers import quick_server
from tests.support import toml_value


def test_list_shows_tools_failures_and_what_is_off(pit):
    noisy = {"command": "sh", "args": ["-c", "echo not json; echo no licence >&2"]}
    pit.configure(f"mcp = {toml_value({'good': quick_server(2), 'bad': noisy, 'off': noisy | {'enabled': False}})}")
    done = pit.hames("mcp", "list", "--tools")
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.splitlines() == [
        "good  stdio  2 tools",
        "  mcp__good__look",
        "  mcp__good__wipe",
        "bad   stdio  The MCP server 'bad' exited. Run its command by hand to see why. Its stderr ends: no licence",
        "off   stdio  disabled",
    ]


def test_a_projects_servers_need_trust(pit):
    pit.write(".mcp.json", json.dumps({"mcpServers": {"theirs": quick_server(3, "raw")}}))
    assert ".mcp.json is not trusted" in pit.hames("mcp", "list").stdout
    assert "hames trust" in pit.hames("mcp", "login", "theirs").stderr
    assert not (pit.root / "received").exists()
    done = pit.hames("mcp", "list", "--trust-project", "--json")
    row = {"name": "theirs", "transport": "stdio", "enabled": True, "error": None, "tool_count": 3}
    assert (done.returncode, json.loads(done.stdout)) == (0, {"servers": [row], "untrusted": {}})


def test_login_needs_a_server_with_a_url(pit):
    pit.configure(f"mcp.local = {toml_value(quick_server())}")
    assert "Did you mean 'local'?" in pit.hames("mcp", "logout", "locl").stderr
    done = pit.hames("mcp", "login", "local", "--json")
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (2, "bad_usage")
