"""The docs' examples are run, as typed, against the scripted model. Those that need more than that are parsed."""

import json
import re
import shlex
import shutil
import subprocess
import tomllib
from itertools import takewhile
from pathlib import Path

import click
import pytest

from hames.bench.plan import read_plan
from hames.cli.main import hames
from hames.config.load import parse_config
from hames.guests.recipe import read_recipe
from tests.docs.pages import PAGES, TOP, blocks, command_lines
from tests.scripted import Turn, call
from tests.support import DONE, FIXED, toml_value, use

# A real guest, a server that stays up, the user's scheduler, a login, or files that only the reader has.
NEEDS_MORE = re.compile(
    r"hames (--agent|(run|prefix) .*--agent|console|schedule|mcp login|lane|config (starter|use)|doctor|completion"
    r"|bench (?!list)|judge (?!examples)|init$)|\| jq"
)
SEATS = ("careful", "judgment")


def runnable(page):
    return [line for line in command_lines(page, "sh") if not NEEDS_MORE.search(line.partition("  #")[0].strip())]


@pytest.fixture
def world(pit, server, tmp_path, monkeypatch):
    """A project whose `pytest` passes, and the id of a session in it that failed."""
    (programs := tmp_path / "bin").mkdir()
    (programs / "pytest").symlink_to(shutil.which("true"))
    monkeypatch.setenv("PATH", str(programs), prepend=":")
    shutil.copytree(TOP / "examples/triage", pit.root / "examples/triage")
    pit.commit()
    seat = toml_value({"model": "test-model", "base_url": server.url, "price": {"input": 1, "output": 2}})
    pit.configure("\n".join(f"seats.{name} = {seat}" for name in SEATS))
    failed = pit.work(call("write", path="calc.py", content=FIXED), *[DONE] * 4, checks=["false"])
    server.always(lambda request: Turn(first_tokens={"A": 1}) if request.body.get("logprobs") else DONE)
    return failed.session


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)])
def test_a_pages_commands_run_in_order(pit, world, page):
    for line in runnable(page):
        line = re.sub(r"\b(3f2a|5d02)\b", world, line)
        for task in pit.root.glob(".agents/tasks/*"):
            line = line.replace("k3m9", task.name)
        done = subprocess.run(["bash", "-c", line], cwd=pit.root, input="", capture_output=True, text=True)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
    assert pit.server.refusals == []


def test_every_command_line_parses(pit, monkeypatch):
    monkeypatch.chdir(pit.root)
    lines = [line for page in PAGES for language in ("sh", "console") for line in command_lines(page, language)]
    assert len(lines) > 100
    for line in lines:
        words = shlex.split(line, comments=True)
        words = list(takewhile(lambda word: word not in ("|", ">", ">>"), words[words.index("hames") + 1 :]))
        context = click.Context(hames, **hames.context_settings)
        words = ["chat", *words] if not words or words[0].startswith("-") else words
        while isinstance(group := context.command, click.Group) and words and not words[0].startswith("-"):
            name, command, words = group.resolve_command(context, words)
            context = click.Context(command, context, name)
        _, left_over, _ = context.command.make_parser(context).parse_args(words)
        assert left_over == [], line


def test_every_config_is_valid():
    other_files = ("bench", "judge", "judge-quality", "recipes", "scenarios", "profiles")
    texts = [text for page in PAGES if page not in other_files for text in blocks(page, "toml")]
    configs = [text for text in texts if not text.startswith("[project]")]
    assert all(parse_config(text, Path("an example")) for text in configs)
    assert len(configs) > 15


def test_the_plan_the_recipe_and_all_other_data_are_valid(tmp_path):
    (path := tmp_path / "example.toml").write_text(blocks("bench", "toml")[0])
    assert read_plan(path).repetitions == 2
    path.write_text(blocks("recipes", "toml")[0])
    assert read_recipe([path]).program == "mender"
    for page in PAGES:
        assert all(map(tomllib.loads, blocks(page, "toml")))
        assert all(map(json.loads, blocks(page, "json")))


def test_the_python_examples_run(pit, world, monkeypatch, capsys):
    monkeypatch.chdir(pit.root)
    (pit.root / "my-project").mkdir()
    pit.write("triage.toml", "\n".join(blocks("judge", "toml")))
    exec(blocks("running", "python")[0], {})
    assert capsys.readouterr().out.startswith("no-op [] ")
    exec(blocks("judge", "python")[0].replace('"local"', '"test"'), {})
    assert len(capsys.readouterr().out.splitlines()) == 2


def test_the_first_plugin_counts_words(pit, register):
    folder = register("words", "hames_words")
    (folder / "hames_words.py").write_text(blocks("plugins", "python")[0])
    pit.server.script(use("count_words", path="calc.py"), DONE)
    pit.run("Count the words.")
    assert pit.results() == ["7"]
