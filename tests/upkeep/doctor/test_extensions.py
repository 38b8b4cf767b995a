import json

from tests.mcp_servers import quick_server
from tests.support import toml_value


def test_hooks_that_would_not_start_or_be_reached(doctor, pit, put):
    put(pit.root / "good.sh", "", 0o755)
    put(pit.root / "plain.sh", "")
    commands = ["./good.sh -x", "sh ./plain.sh", "$TOOLS/x", '"$CLAUDE_PROJECT_DIR"/plain.sh', "bin/gone {files}"]
    groups = [{"matcher": "Bsh", "hooks": [{"command": command} for command in commands]}]
    put(pit.home / "hooks.json", json.dumps({"hooks": {"PreToolUse": groups}}))

    fixes = doctor.fails("extensions", "names no tool", "./plain.sh is not executable", "there is no bin/gone")

    assert fixes[1] == "chmod +x ./plain.sh"


def test_a_server_whose_program_is_missing(doctor, pit):
    servers = {"good": quick_server(), "off": {"command": "gone", "enabled": False}, "unset": {"command": "${NO_SUCH}"}}
    pit.configure(f"mcp = {toml_value(servers)}")
    assert doctor.passes("extensions") == "0 hooks and 2 MCP servers are in force."

    pit.configure(f"mcp = {toml_value({'joined': {'command': 'python server.py'}})}")
    doctor.fails("extensions", "Put its arguments in 'args'.")
