"""How each harness is pointed at the scripted server and started."""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

TASK = "Run the probes."
MODEL = "probe-model"
KEY = "dummy"


@dataclass(frozen=True)
class Launch:
    """`files` are relative to the scratch HOME; `environment` adds to a clean one."""

    command: list[str | Path]
    files: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Harness:
    name: str
    launch: Callable[[str, Path], Launch]  # from the server's URL and the scratch HOME
    peer: bool


def ours(wires: Sequence[str] = ("chat",)) -> list[Harness]:
    return [Harness(f"hames, {wire}", partial(_hames, wire), peer=False) for wire in wires]


def peers(guests: Path) -> list[Harness]:
    """As the Makefile installs them. Grok's own program is run, without the Node script that would start it."""
    claude, node, pi = (guests / name / "node_modules/.bin" / name for name in ("claude", "node", "pi"))
    grok = guests / "grok/home/bin/grok"
    if not all(program.exists() for program in (claude, node, pi, grok)):
        sys.exit("The peers are missing. Run: make peers")
    return [
        Harness("Claude Code `--bare`", partial(_claude, claude), peer=True),
        Harness("pi", partial(_pi, node, pi), peer=True),
        Harness("Grok Build", partial(_grok, grok), peer=True),
    ]


def _hames(wire: str, url: str, home: Path) -> Launch:
    config = f"""\
seat = "probe"

[seats.probe]
model = "{MODEL}"
base_url = "{url}"
wire = "{wire}"
price = {{ input = 1, output = 2 }}
"""
    command = [Path(sys.executable).with_name("hames"), "run", TASK, "--max-turns", "9999"]
    return Launch(command, {"hames/config.toml": config}, {"HAMES_HOME": str(home / "hames")})


def _claude(claude: Path, url: str, home: Path) -> Launch:
    options = ["--bare", "--model", MODEL, "--allowedTools", "Bash", "--output-format", "stream-json", "--verbose"]
    environment = {"ANTHROPIC_BASE_URL": url.removesuffix("/v1"), "ANTHROPIC_API_KEY": KEY}
    return Launch([claude, "-p", *options, TASK], environment=environment)


def _pi(node: Path, pi: Path, url: str, home: Path) -> Launch:
    model = {"id": MODEL, "contextWindow": 1_000_000, "maxTokens": 16_384}
    provider = {"baseUrl": url, "api": "openai-completions", "apiKey": KEY, "models": [model]}
    options = ["--mode", "json", "--provider", "probe", "--model", MODEL]
    files = {".pi/agent/models.json": json.dumps({"providers": {"probe": provider}})}
    return Launch([node, pi, "-p", *options, TASK], files)


def _grok(grok: Path, url: str, home: Path) -> Launch:
    config = f"""\
[model.probe]
model = "{MODEL}"
base_url = "{url}"
env_key = "PROBE_KEY"
api_backend = "chat_completions"
context_window = 1000000
"""
    options = ["-m", "probe", "--always-approve", "--output-format", "streaming-json"]
    return Launch([grok, *options, "-p", TASK], {".grok/config.toml": config}, {"PROBE_KEY": KEY})
