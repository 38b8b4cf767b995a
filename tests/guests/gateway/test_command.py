import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from hames.guests.recipe import read_recipe, recipe_files
from tests.guests.gateway.support import KEY, Door
from tests.scripted import say
from tests.support import contents

RECIPE = """
program = "mine"
start = ["{task}"]
[seat]
wires = { chat = "" }
options = ["--yolo", "--model", "{model}", "--config", "{home}/a.json"]
env = { MY_MODEL = "{model}", MY_MODE = "full-access", MY_HOME = "{home}", MY_JSON = '{"u": "{url}", "permission": 1}' }
[seat.files]
"a.json" = '{"permission": "allow", "model": {"id": "{model}", "autoApprove": true}}'
"b.yaml" = '''
model: "{model}"
approvals:
  mode: off
'''
"c.toml" = '''
model = "{model}"
sandbox_mode = "off"
[permissions]
all = true
[other]
kept = 1
'''
"d.txt" = "allow everything"
"""


@pytest.fixture
def start(pit, configure, stack):
    def started(*flags, **options):
        process = stack.enter_context(pit.start("gateway", *flags, **options))
        stack.callback(process.kill)
        return process

    return started


def ended(process, number=signal.SIGTERM):
    process.send_signal(number)
    stdout, stderr = process.stdout.read(), process.stderr.read()
    assert process.wait(30) == 0, stderr
    return stdout, stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_it_serves_until_it_is_stopped_and_then_gives_totals(start, server, pit, stack, number):
    server.script(say("Hi"), say("Hi"))
    process = start("--json", "--max-usd", "1")
    told = json.loads(process.stdout.readline())
    origin, token = f"http://127.0.0.1:{told['port']}", told["token"]
    door = Door(told["port"], token, stack)

    assert [door.ask(wire)[0] for wire in ("chat", "messages")] == [200, 200]
    stdout, stderr = ended(process, number)

    env = {"OPENAI_BASE_URL": f"{origin}/v1", "OPENAI_API_KEY": token}
    env |= {"ANTHROPIC_BASE_URL": origin, "ANTHROPIC_API_KEY": token}
    rest = {"url": f"{origin}/v1", "model": "test-model", "wires": ["chat", "responses", "messages"], "env": env}
    assert (told, stdout) == ({"port": told["port"], "token": token} | rest, "")
    _, *calls, totals = stderr.splitlines()
    assert [line[9:] for line in calls] == [
        f"{wire}: 100 in (0 cached), 20 out, $0.000140" for wire in ("chat", "messages")
    ]
    assert totals.startswith("$0.000280; 2 requests, 200 tokens in")
    session = totals.split()[-1]
    assert {row["session"] for row in pit.ledger()} == {session}
    assert "model    Hi" in pit.hames("sessions", "show", session).stdout
    for flags in (["--continue"], ["--resume", session]):
        assert pit.run("go on", *flags)["error"]["code"] == "no_session"


def test_what_it_prints_can_be_pasted_and_switches_no_approval_off(start, configure, pit, scratch_home):
    model = "it's $(touch ran) `touch ran`"
    configure(model=model, wires=None)
    (pit.home / "guests").mkdir()
    (pit.home / "guests/mine.toml").write_text(RECIPE)
    process = start("--agent", "mine")

    first = process.stdout.readline()
    stdout, stderr = ended(process)

    pasted = subprocess.check_output(["env", "-i", "/bin/sh", "-c", f"{first}{stdout}env -0"], cwd=pit.root, text=True)
    env = dict(line.split("=", 1) for line in pasted.split("\0") if line.startswith(("MY_", "OPENAI", "ANTHROPIC")))
    assert sorted(env) == ["MY_JSON", "MY_MODEL", "OPENAI_API_KEY", "OPENAI_BASE_URL"]
    assert (env["MY_MODEL"], json.loads(env["MY_JSON"])) == (model, {"u": env["OPENAI_BASE_URL"]})
    assert all(text in stderr for text in ("~/a.json", "~/b.yaml", "kept = 1", "--model 'it'"))
    assert not [word for word in ("yolo", "permission", "pprov", "sandbox", "all =", "allow", KEY) if word in stderr]
    assert not (pit.root / "ran").exists()
    assert all(pit.home in path.parents for path in contents(scratch_home))


@pytest.mark.parametrize("name", [name for name, files in recipe_files().items() if read_recipe(files[:1]).seat])
def test_a_built_in_recipe_gives_its_settings_without_its_bypasses(open_gateway, server, pit, name):
    server.script(say("Hi"))
    gate = open_gateway(agent=name)

    settings = gate.alone.settings(gate.gateway)
    gate.ask()

    text = str([settings.env, settings.files, settings.options]).lower()
    assert not [word for word in ("danger", "yolo", "sandbox", "approv", "permission", "{home}") if word in text]
    assert [row["agent"] for row in pit.ledger()] == [name]


@pytest.mark.parametrize(
    ("flags", "seat", "code"),
    [
        (["--agent", "claud"], {}, "unknown_agent"),
        (["--agent", "hames"], {}, "bad_usage"),
        (["--agent", "claude"], {"wires": None}, "wire_mismatch"),
        (["--max-usd", "nan"], {}, "bad_usage"),
        (["--max-usd", "1"], {"price": None}, "unpriced_seat"),
        (["--port", "70000"], {}, "bad_usage"),
        (["--port", "BUSY"], {}, "port_busy"),
        ([], {"api_key_env": "UNSET_KEY"}, "missing_key"),
    ],
)
def test_what_cannot_work_is_refused_and_leaves_no_session(pit, configure, flags, seat, code):
    configure(**seat)
    with socket.create_server(("127.0.0.1", 0)) as busy:
        done = pit.hames("gateway", "--json", *(flag.replace("BUSY", str(busy.getsockname()[1])) for flag in flags))

    assert (json.loads(done.stdout)["error"]["code"], done.returncode > 0) == (code, True)
    assert not list(pit.home.glob("sessions/**/*.jsonl"))


def test_a_port_in_use_is_worded_as_the_console_words_it(pit, configure):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        said = {pit.hames(name, "--port", str(port)).stderr.splitlines()[-1] for name in ("gateway", "console")}

    fix = "Choose another with --port, or leave that out."
    assert said == {f"hames: Can't listen on port {port}: Address already in use. {fix}"}


def test_it_runs_from_the_home_folder_on_the_port_that_is_asked_for(start):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    process = start("--json", "--port", str(port), cwd=Path(os.environ["HOME"]))

    assert json.loads(process.stdout.readline())["port"] == port
    ended(process)
