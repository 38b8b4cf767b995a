"""Real MCP servers, as the tables that go under [mcp.NAME]."""

import sys
from pathlib import Path

from tests.support import need, unavailable

FOLDER = Path(__file__).parent / "extensions/mcp"
EVERYTHING = FOLDER / "node_modules/@modelcontextprotocol/server-everything/dist/index.js"


def everything_server():
    """The protocol's reference server, over stdio."""
    need(program="node")
    if not EVERYTHING.exists():
        unavailable("server-everything is not installed. `make test` installs it")
    return {"command": "node", "args": [str(EVERYTHING), "stdio"]}


def quick_server(tools=3, *quirks):
    """Offers `tools` tools: `look` (read-only), `wipe` (destructive), `exit` (ends the process), then `tool_3` and on.

    The others answer with their arguments as JSON. plain_server.py lists the quirks.
    """
    return {"command": sys.executable, "args": ["-I", "-S", str(FOLDER / "plain_server.py"), str(tools), *quirks]}


def hung_server():
    return quick_server(0, "hung")
