"""Small scenarios, a plan and the real `hames bench`, pointed at the scripted server."""

import json
import subprocess
import sys
from contextlib import chdir, contextmanager

from click.testing import CliRunner

from hames.bench.catalogue import scenarios_for
from hames.bench.store import Store
from hames.cli.main import hames
from hames.core.errors import HamesError
from hames.core.outcome import Ending
from tests.bench.player import Player
from tests.support import toml_value, wait_until

SCENARIO = """
[[turns]]
say = "Write the word {word} in word.txt."

[[checks]]
name = "it is written"
run = "sh hidden.sh"
"""
WORDS = ("ash", "elm", "yew", "oak", "fir", "bay")


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def write_scenario(folder, script=SCENARIO, **files):
    word = folder.name
    usual = {
        "scenario.toml": script.replace("{word}", word),
        "fixture/word.txt": "",
        "fixture/notes.txt": "mine\n",
        "grader/hidden.sh": f'[ "$(cat word.txt)" = {word} ]\n',
        "solution/word.txt": word,
        "wrong/word.txt": word.upper(),
    }
    return write_files(folder, {name: text for name, text in (usual | files).items() if text is not None})


class Lab:
    """Its seats cost $1 in and $2 out per million tokens, so a scripted reply costs $0.00014."""

    def __init__(self, pit):
        self.pit, self.server = pit, pit.server
        self.folder = pit.root.parent / "lab"
        self.path, self.store = self.folder / "plan.toml", Store(pit.home / "bench/plan")

    def plan(self, scenarios=1, skills=(6,), more="", seat=None, **keys):
        for word in WORDS[:scenarios]:
            if not (self.folder / "scenarios" / word).exists():
                write_scenario(self.folder / "scenarios" / word)
        usual = {"harnesses": ["hames"], "ladder": [f"s{skill}" for skill in skills], "scenarios": ["scenarios"]}
        keys = usual | {"repetitions": 1, "pilot": [], "budget_usd": 5} | keys
        lines = [f"{key} = {toml_value(value)}" for key, value in keys.items() if value is not None]
        for skill in skills:
            settings = {"model": f"skill-{skill}", "base_url": self.server.url, "price": {"input": 1, "output": 2}}
            settings |= {"retries": 0, "max_output": 1000} | (seat or {})
            lines += [f"[seats.s{skill}]"]
            lines += [f"{key} = {toml_value(value)}" for key, value in settings.items() if value is not None]
        self.path.write_text("\n".join([*lines, more, ""]))
        self.player = Player(scenarios_for(["scenarios"], self.folder))
        self.server.always(self.player)

    def bench(self, command, *flags):
        """In this process, since a new one would take longer to import scipy than a small sweep takes."""
        with chdir(self.pit.root):
            done = CliRunner().invoke(
                hames, ["bench", command, str(self.path), "--json", *flags], standalone_mode=False
            )
        if isinstance(error := done.exception, HamesError):
            return {"error": {"code": error.code, "message": error.message}}
        if isinstance(error, Ending):
            return {"error": {"code": error.cause, "message": error.reason}}
        if error:
            raise error
        return json.loads(done.stdout) | {"exit": done.return_value, "stderr": done.stderr}

    def start(self, *flags):
        return self.pit.start("bench", "run", str(self.path), "--json", *flags)

    def records(self, stage="main"):
        return [one for path in self.store.paths() for one in self.store.read(path) if one.stage == stage]

    def scores(self):
        return sorted((str(one.cell), one.scenario, one.repetition, one.grade.score) for one in self.records())


@contextmanager
def dask_cluster(folder, environment):
    """A scheduler and two workers, each with a home and a temporary folder of its own. Yields its address and them."""
    processes, file = [], folder / "scheduler.json"

    def start(module, *arguments, **variables):
        command = [sys.executable, "-m", f"distributed.cli.{module}", "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", str(file), *arguments]
        with (folder / "dask.log").open("ab") as log:
            processes.append(subprocess.Popen(command, env={**environment, **variables}, stdout=log, stderr=log))

    folder.mkdir(exist_ok=True)
    try:
        start("dask_scheduler", "--port", "0")
        for name in ("one", "two"):
            (home := folder / name / "tmp").mkdir(parents=True)
            own = {"HOME": str(home.parent), "HAMES_HOME": str(home.parent / "hames"), "TMPDIR": str(home)}
            start("dask_worker", "--nthreads", "1", "--no-nanny", **own)
        wait_until(lambda: (folder / "dask.log").read_text().count("Registered to") == 2, 120)
        yield json.loads(file.read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()
