"""Plugins are found as pip leaves them, but on PYTHONPATH: in the venv, they would change every test's prefix."""

import textwrap

import pytest

PREAMBLE = """\
import json, os, sys, time
import pluggy
from hames.plugins import *

hookimpl = pluggy.HookimplMarker("hames")

def tool(name, run=lambda arguments, context: "ran", **more):
    fields = {"description": f"The {name} tool.", "parameters": {"type": "object"}, "guidance": f"Mind the {name}."}
    return Tool(name=name, run=run, **fields | more)
"""


@pytest.fixture
def register(tmp_path, monkeypatch):
    folder = tmp_path / "site-packages"
    monkeypatch.setenv("PYTHONPATH", str(folder))

    def register(name, module):
        info = folder / f"{module}-1.0.dist-info"
        info.mkdir(parents=True, exist_ok=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[hames]\n{name} = {module}\n")
        return folder

    return register


@pytest.fixture
def install(register):
    """Each keyword is a hook, and the expression that it returns."""
    arguments = {"config": "", "panels": "context", "prompt": "role, settings", "policy": "tool, arguments, context"}

    def install(source="", name="demo", **hooks):
        made = [
            f"@hookimpl\ndef hames_{hook}({arguments.get(hook, 'settings')}):\n    return {answer}\n"
            for hook, answer in hooks.items()
        ]
        (register(name, f"{name}_plugin") / f"{name}_plugin.py").write_text(
            "\n".join([PREAMBLE, textwrap.dedent(source), *made])
        )

    return install


@pytest.fixture
def play(pit):
    """Scripts these steps, and runs the real command with these flags."""

    def play(*steps, flags=()):
        pit.server.forget()
        pit.server.requests.clear()
        pit.server.script(*steps)
        return pit.run("do it", *flags)

    return play
