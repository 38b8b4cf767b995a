"""Completion, in a real bash."""

import json
import subprocess

import pytest

from tests.support import DONE

PRESS_TAB = """
eval "$(hames completion bash)"
COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
_hames_completion hames
printf '%s\\n' "${COMPREPLY[@]}"
"""


def offered(pit, line):
    command = ["bash", "-c", PRESS_TAB, "-", "hames", *line.split(" ")]
    done = subprocess.run(command, cwd=pit.root, capture_output=True, text=True)
    assert done.stderr == ""
    return done.stdout.split()


def test_commands_flags_and_names_are_completed(pit):
    task = json.loads(pit.hames("task", "new", "Fix it", "--json").stdout)["id"]
    session = pit.work(DONE).session
    pit.write(".agents/tasks/$(touch ran)/note.md", "A cloned project names its own folders.")
    expected = {
        "ta": ["task"],
        "task acc": ["accept"],
        "run --max-u": ["--max-usd"],
        "run --seat tes": ["test"],
        "run --seat = tes": ["test"],  # as bash splits --seat=tes
        "run --agent co": ["codex"],
        "run --task ": [task],
        "task show ": [task],
        "run --resume ": [session],
        "nonsense --x": [],
    }
    assert {line: offered(pit, line) for line in expected} == expected


def test_a_broken_config_offers_nothing_and_says_nothing(pit):
    pit.configure("not toml")
    assert offered(pit, "run --seat ") == []


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_their_own_script(pit, shell):
    assert f"_HAMES_COMPLETE={shell}_complete" in pit.hames("completion", shell).stdout


@pytest.mark.parametrize(("shell", "word"), [("zsh", "2"), ("fish", "--seat=tes")])
def test_other_shells_are_offered_a_joined_value_with_its_flag(pit, monkeypatch, shell, word):
    monkeypatch.setenv("_HAMES_COMPLETE", f"{shell}_complete")
    monkeypatch.setenv("COMP_WORDS", "hames run --seat=tes")
    monkeypatch.setenv("COMP_CWORD", word)
    assert pit.hames().stdout.replace(",", " ").split()[:2] == ["plain", "--seat=test"]


def test_zsh_starts_its_completion_if_nothing_has(pit):
    first, second, *_ = pit.hames("completion", "zsh").stdout.splitlines()
    assert (first, "compinit" in second) == ("#compdef hames", True)
