"""How each harness is pointed at the scripted server and started."""

import json
import sys
from collections.abc import Callable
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


def ours() -> list[Harness]:
    return [Harness(f"hames, {wire}", partial(_hames, wire), peer=False) for wire in ("chat", "responses", "messages")]


def peers(npm_prefix: Path) -> list[Harness]:
    programs = npm_prefix.resolve() / "node_modules" / ".bin"
    if missing := [name for name in ("claude", "node", "pi") if not (programs / name).exists()]:
        sys.exit(f"{programs} has no {', '.join(missing)}. See --help for the install command.")
    return [
        Harness("Claude Code `--bare`", partial(_claude, programs), peer=True),
        Harness("pi", partial(_pi, programs), peer=True),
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
    command = [Path(sys.executable).with_name("hames"), "run", TASK]
    return Launch(command, {"hames/config.toml": config}, {"HAMES_HOME": str(home / "hames")})


def _claude(programs: Path, url: str, home: Path) -> Launch:
    options = ["--bare", "--model", MODEL, "--allowedTools", "Bash", "--output-format", "stream-json", "--verbose"]
    environment = {"ANTHROPIC_BASE_URL": url.removesuffix("/v1"), "ANTHROPIC_API_KEY": KEY}
    return Launch([programs / "claude", "-p", *options, TASK], environment=environment)


def _pi(programs: Path, url: str, home: Path) -> Launch:
    model = {"id": MODEL, "contextWindow": 200_000, "maxTokens": 16_384}
    provider = {"baseUrl": url, "api": "openai-completions", "apiKey": KEY, "models": [model]}
    options = ["--mode", "json", "--provider", "probe", "--model", MODEL]
    files = {".pi/agent/models.json": json.dumps({"providers": {"probe": provider}})}
    return Launch([programs / "node", programs / "pi", "-p", *options, TASK], files)
