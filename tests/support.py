"""A scratch project and the real `hames` command, pointed at the scripted server."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

from hames.core.asking import Answer
from hames.core.errors import HamesError
from hames.guard.probe import choose_backend
from hames.runner.options import Options
from hames.runner.start import perform
from tests.scripted import call, say

BUGGY = "def add(a, b):\n    return a - b\n"
FIXED = "def add(a, b):\n    return a + b\n"
CHECK = "python -S -c 'import calc; assert calc.add(2, 3) == 5, \"wrong sum\"'"
FIX = call("write", path="calc.py", content=FIXED)
DONE = say("Done.")


def bash(command, **options):
    return call("bash", command=command, **options)


def use(name, /, **arguments):
    return call("use_tool", name=name, arguments=arguments)


def tool_names(request):
    return [tool.get("function", tool)["name"] for tool in request.body.get("tools", [])]


def side_by_side(**scripts):
    """Steps for children that run at once. Each script answers the child whose task holds its name."""
    queues = {name: list(steps) for name, steps in scripts.items()}

    def step(request):
        return next(queue for name, queue in queues.items() if name in request.text).pop(0)

    return [step] * sum(map(len, queues.values()))


def need(*, program=None, module=None):
    """A user's machine may lack something. CI must not."""
    if (program and not shutil.which(program)) or (module and not find_spec(module)):
        unavailable(f"{program or module} is not installed")


def need_sandbox(name):
    """Whether the kernel offers Landlock is beyond what CI can install."""
    try:
        choose_backend(name, Path.cwd())
    except HamesError as error:
        (pytest.skip if name == "landlock" else unavailable)(error.message)


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def pid_in(path):
    """Waits for a command to write its process id. In the sandbox that is another number than out here."""
    inner = wait_until(lambda: path.exists() and path.read_text().strip())
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            ids = re.search(r"NSpid:(.*)", status.read_text())[1].split()
            if ids[-1] == inner and status.with_name("cwd").readlink() in path.parents[:2]:
                return int(status.parent.name)
    assert sys.platform != "linux", "the process has ended"
    return int(inner)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def toml_value(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {toml_value(item)}" for key, item in value.items()) + " }"
    return "[" + ", ".join(map(toml_value, value)) + "]" if isinstance(value, list) else json.dumps(value)


class Sandpit:
    """A git repository whose calc.py fails CHECK, and a seat "test" at $1 in and $2 out per million tokens."""

    def __init__(self, root, home, server):
        self.root, self.home, self.server = root, home, server
        self.write("calc.py", BUGGY)
        self.git("init", "-q")
        self.commit()
        self.configure()

    def configure(self, top="", **seat):
        """`top` is TOML for the start of the file. A seat setting of None is left out."""
        settings = {"model": "test-model", "base_url": self.server.url, "price": {"input": 1, "output": 2}} | seat
        lines = [f"{key} = {toml_value(value)}" for key, value in settings.items() if value is not None]
        self.home.mkdir(mode=0o700, exist_ok=True)
        (self.home / "config.toml").write_text("\n".join(['seat = "test"', top, "[seats.test]", *lines, ""]))

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=self.root, text=True)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "commit")

    def start(self, *arguments, cwd=None, **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [Path(sys.executable).with_name("hames"), *arguments]
        return subprocess.Popen(command, cwd=cwd or self.root, encoding="utf-8", **streams | options)

    def hames(self, *arguments, piped=None, cwd=None, timeout=120):
        process = self.start(*arguments, cwd=cwd, stdin=subprocess.DEVNULL if piped is None else subprocess.PIPE)
        try:
            stdout, stderr = process.communicate(piped, timeout)
        finally:
            process.kill()
        assert "Traceback" not in stderr or "check failed" in stderr, stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def run(self, *arguments, **options):
        """`hames run --json`: the outcome, with "exit" and "stderr" added. The server must have refused nothing."""
        done = self.hames("run", "--json", *arguments, **options)
        assert self.server.refusals == []
        return json.loads(done.stdout) | {"exit": done.returncode, "stderr": done.stderr}

    def work(self, *steps, task="fix it", show=lambda event: None, approver=None, **options):
        """Script these steps and run them in this process, which is quicker than the command."""
        if not options.get("continue_last") and not options.get("resume"):
            self.server.forget()
        self.server.script(*steps)
        outcome = perform(Options(task=task, **{"folder": self.root} | options), show, approver)
        assert self.server.refusals == []
        return outcome

    def resume(self, *steps, task="", **options):
        return self.work(*steps, task=task, continue_last=True, **options)

    def best_sandbox(self):
        return choose_backend("auto", self.root)[0].name

    def results(self):
        """What the tools gave back, as the model last saw it."""
        return self.server.requests[-1].results

    def notices(self):
        return [event["text"] for event in self.events("notice")]

    def log_path(self):
        return max(self.home.glob("sessions/*/*.jsonl"), key=lambda path: path.stat().st_mtime_ns)

    def events(self, kind=None):
        events = [json.loads(line)["event"] for line in self.log_path().read_bytes().splitlines()]
        return [event for event in events if kind in (None, event["type"])]

    def ledger(self, table="requests"):
        with closing(sqlite3.connect(self.home / "ledger.sqlite")) as database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(f"SELECT * FROM {table} ORDER BY rowid")]


class Person:
    """Answers every ask the same way, and remembers what was asked."""

    def __init__(self, answer):
        self.answer = answer
        self.asked = []

    def __call__(self, question):
        self.asked.append(f"{question.text}\n{question.detail}".strip())
        return self.answer if isinstance(self.answer, Answer) else Answer(self.answer)
