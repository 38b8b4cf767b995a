import json
import sys
import tomllib
from pathlib import Path

import pytest
import tomlkit

from hames.core.files import locked
from hames.runner.guests.alone import Alone
from hames.runner.options import Options
from tests.config.conftest import SEATS, TUNED
from tests.support import CHECK, DONE, FIX, bash, wait_until


def test_from_the_starter_to_a_run_on_a_profiles_seat(pit, monkeypatch):
    (pit.home / "config.toml").unlink()
    refused = pit.hames("config", "use", "thrifty", "--json")
    assert (refused.returncode, json.loads(refused.stdout)["error"]["code"]) == (2, "missing_seats")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "dummy-secret")
    said = pit.hames("config", "starter").stdout
    assert "seats.judgment    deepseek/deepseek-v4-pro, effort high" in said
    assert "dummy-secret" not in said
    assert pit.hames("config", "use", "Thrifty").stdout == "The profile is thrifty.\n"
    assert [line[:10] for line in pit.hames("config", "use").stdout.splitlines()] == [
        "  balanced",
        "  thorough",
        "* thrifty ",
    ]
    # Every seat that the run could reach goes to the scripted server.
    for name in ("workhorse", "careful", "overflow"):
        seat = f'{{ model = "{name}-model", base_url = "{pit.server.url}", effort = "low" }}'
        assert pit.hames("config", "set", f"seats.{name}", seat).returncode == 0

    outcome = pit.work(FIX, DONE, checks=[CHECK])

    assert (outcome.state, outcome.seat) == ("success", "workhorse")
    assert pit.server.requests[0].body["model"] == "workhorse-model"


def test_with_no_config_the_notice_names_the_cheap_model_and_the_starter(pit, monkeypatch):
    """The seat is only chosen: nothing is sent."""
    (pit.home / "config.toml").unlink()
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-secret")
    told = []
    Alone(Options(folder=pit.root), told.append, lambda call: None)
    assert len(told) == 1
    assert told[0].startswith("Using seat 'openai' (gpt-6-luna): OPENAI_API_KEY is set. `hames config starter` adds")


def test_show_labels_the_profile_and_the_tuner_and_marks_pins(pit):
    (pit.home / "config.toml").write_text(f'profile = "mine"\n{SEATS}')
    (pit.home / "tuned.toml").write_text(TUNED)
    (pit.home / "profiles").mkdir()
    (pit.home / "profiles/mine.toml").write_text("seats.a.max_output = 99")
    assert pit.hames("config", "pin", "seats.a.effort").stdout == 'seats.a.effort = "low" (pinned)\n'

    values = json.loads(pit.hames("config", "show", "--json").stdout)["values"]
    text = " ".join(pit.hames("config", "show").stdout.split())

    seat = {key[8:]: (row["layer"], row["pinned"]) for key, row in values.items() if key.startswith("seats.a.")}
    assert seat == {
        "model": ("user", False),
        "effort": ("user", True),
        "max_output": ("profile", False),
        "context": ("tuner", False),
    }
    assert f"seats.a.context = 192000 # tuner: {pit.home}/tuned.toml" in text
    assert 'seats.a.effort = "low" # pinned; user:' in text
    assert json.loads(pit.hames("config", "unpin", "seats.a.effort", "--json").stdout) == {
        "key": "seats.a.effort",
        "value": "low",
        "pinned": False,
        "changed": True,
        "file": str(pit.home / "config.toml"),
        "warnings": [],
    }


@pytest.mark.parametrize("words", [("seats.test.headers.X", "Bearer", "hunter2"), ("seats.test.headers.X=hunter2",)])
def test_a_misshapen_command_shows_the_form_and_not_the_words(pit, words):
    done = pit.hames("config", "set", *words)
    assert done.returncode == 2
    assert "hames config set KEY VALUE" in done.stderr
    assert "hunter2" not in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc/locks")
def test_edits_wait_for_the_tuners_lock_and_none_is_lost(pit):
    keys = ("run_usd", "day_usd", "month_usd")
    with locked(pit.home / "config.lock"):
        started = [pit.start("config", "set", f"budget.{key}", "5") for key in keys]
        inode = f":{(pit.home / 'config.lock').stat().st_ino} "
        wait_until(lambda: Path("/proc/locks").read_text().count(inode) == 1 + len(keys))
        assert "budget" not in (pit.home / "config.toml").read_text()
    assert [process.communicate()[1] for process in started] == [""] * 3
    assert tomllib.loads((pit.home / "config.toml").read_text())["budget"] == dict.fromkeys(keys, 5)


def test_a_run_cannot_change_the_config(pit, sandbox):
    before = (pit.home / "config.toml").read_text()
    command = "hames config set sandbox.backend none"
    packages = str(Path(tomlkit.__file__).parents[1])

    pit.work(
        bash(command), bash(f"env -u HAMES_IN_RUN {command}; echo tried"), DONE, sandbox=sandbox, allow_read=[packages]
    )

    assert "can't change the config from inside a run" in pit.results()[0]
    assert "tried" in pit.results()[1]
    assert "Traceback" not in pit.results()[1]
    assert (pit.home / "config.toml").read_text() == before
