import json
import shlex
import sys
from pathlib import Path

import pytest

from tests.support import DONE, bash, contents

BRIEF = ["job", "fix it", "--cron", "@daily", "--max-usd", "1"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["job", "fix it", "--cron", "@daily"], "needs a budget"),
        (["job", "--cron", "@daily", "--max-usd", "1"], "something to do"),
        (["../x", *BRIEF[1:]], "can't be a job's name"),
        ([*BRIEF, "--tz", "Europe/Athen"], "Did you mean 'Europe/Athens'"),
        ([*BRIEF, "--max-usd", "nan"], "--max-usd must be"),
        ([*BRIEF, "--seat", "tset"], "There is no seat"),
        ([*BRIEF, "--role", "nobody"], "There is no role"),
        ([*BRIEF, "--agent", "nobody"], "There is no agent"),
        ([*BRIEF, "--task", "zzzz"], "zzzz"),
        ([*BRIEF, "--check", "true", "--no-check"], "not both"),
        ([*BRIEF, "--check", "caf\udce9"], "not UTF-8"),
        ([*BRIEF, "--upkeep", "cost"], "takes no task"),
        (["job", "--cron", "@daily", "--upkeep", "cost", "--seat", "test"], "takes no task"),
        (["job", "--cron", "@daily", "--upkeep", "cost; ls"], "--upkeep takes cost, tune"),
        (["job", "--cron", "@daily", "--upkeep", "cost", "--max-seconds", "0"], "--max-seconds must be"),
    ],
)
def test_a_job_that_could_not_run_is_refused_and_leaves_nothing(planner, stand_ins, arguments, said):
    assert said in planner("add", *arguments)["message"]
    assert not planner.store.folder.exists()
    assert not stand_ins.table.exists()


def test_a_missing_key_does_not_hide_that_the_budget_cannot_be_held(planner, pit):
    pit.configure(price=None, api_key_env="LAB_KEY")
    assert planner("add", *BRIEF)["code"] == "unpriced_seat"


def test_a_job_keeps_the_configured_budget_the_zone_and_a_time_limit(planner, pit):
    pit.configure("[budget]\nrun_usd = 0.25")
    done = pit.hames("schedule", "add", "Nightly", "--cron", "@daily", "--worktree", "--json", piped="from a pipe")
    job = json.loads(done.stdout)["job"]
    assert (job["name"], job["zone"], job["max_usd"], job["max_seconds"]) == ("nightly", "Europe/Athens", 0.25, 3600)
    assert (job["summary"], job["folder"]) == ("from a pipe --worktree", str(pit.root))
    assert not (pit.home / "worktrees").exists()


def test_a_name_is_replaced_only_on_request(planner):
    planner.add()
    assert planner("add", *BRIEF)["code"] == "job_exists"
    assert planner.add("JOB", "--replace", task="another")["job"]["summary"] == "another"
    assert "Did you mean 'job'" in planner("remove", "jbo")["message"]
    assert "Did you mean" not in planner("run", "nigthly")["message"]


def test_a_replacement_from_another_folder_says_that_the_job_has_moved(planner, pit, monkeypatch):
    planner.add()
    assert "moved" not in " ".join(planner.add("job", "--replace")["warnings"])
    monkeypatch.chdir(pit.write("docs/index.md", "").parent)
    assert f"The job has moved: it ran in {pit.root}," in " ".join(planner.add("job", "--replace")["warnings"])


@pytest.mark.parametrize("price", [0, 1])
def test_a_budget_of_nothing_is_shown_and_suits_only_a_free_seat(planner, pit, price):
    pit.configure(price={"input": 0, "output": price})
    said = planner.text("add", *BRIEF[:-1], "0")
    assert ("at most $0.0000 and" in said, "can never make a call" in said) == (True, bool(price))
    assert "at most 3,600 s" in planner.text("upkeep")


def test_the_standard_upkeep_can_be_set_up_twice(planner):
    planner("upkeep")
    first = planner.store.progress(planner.store.job("upkeep"))
    job = planner("upkeep")["job"]
    assert (job["summary"], job["cron"]) == ("upkeep: cost, tune", "*/15 * * * *")
    assert planner.text("upkeep").startswith("upkeep: cost, tune\n")
    assert planner.store.names() == ["upkeep"]
    assert planner.store.progress(planner.store.job("upkeep")) == first
    planner.add("upkeep", "--replace")
    assert planner("upkeep")["code"] == "job_exists"


def test_a_key_comes_from_the_env_file_alone_and_is_never_stored(planner, pit, monkeypatch):
    pit.configure(api_key_env="LAB_KEY")
    monkeypatch.setenv("LAB_KEY", "dummy-from-the-shell")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:dummy-from-the-shell@127.0.0.1:1")
    assert f"LAB_KEY=... in {pit.home}/schedule.env" in " ".join(planner.add()["warnings"])
    failed = json.loads(pit.hames("schedule", "run", "job", "--json").stdout)
    assert (failed["state"], failed["cause"], failed["cost_usd"]) == ("failed", "missing_key", 0)
    assert "schedule.env" in Path(failed["report"]).read_text()

    planner.write_env(b"\xef\xbb\xbf# keys\r\n\r\nexport LAB_KEY = 'dummy $from the-file' # mine\r\n")
    assert "LAB_KEY" not in " ".join(planner.add("job", "--replace")["warnings"])
    pit.server.script(DONE)
    assert pit.hames("schedule", "run", "job").returncode == 0
    assert "Bearer dummy $from the-file" in pit.server.requests[0].headers.values()
    assert [path.name for path, data in contents(pit.home).items() if b"dummy" in data] == ["schedule.env"]


def test_a_seat_that_a_key_chose_is_named_so_that_the_job_gets_no_other(planner, pit, monkeypatch):
    (pit.home / "config.toml").unlink()
    monkeypatch.setenv("DEEPSEEK_API_KEY", "dummy-key")
    added = planner.add()
    assert added["job"]["summary"] == "fix it --seat=deepseek"
    assert "DEEPSEEK_API_KEY=..." in " ".join(added["warnings"])


@pytest.mark.parametrize(
    ("content", "mode", "said"),
    [
        (b"A=dummy", 0o644, "chmod 600"),
        (b"A=1\nB=$(pass dummy)", 0o600, "Line 2 of"),
        (b"dummy", 0o600, "Line 1 of"),
        ("A=dummy".encode("utf-16"), 0o600, "Line 1 of"),
        (b"#" * 100_001, 0o600, "at most"),
    ],
    ids=["shared", "expansion", "bare", "utf-16", "huge"],
)
def test_a_bad_env_file_is_refused_and_not_shown(planner, content, mode, said):
    planner.write_env(content, mode)
    message = planner("add", *BRIEF)["message"]
    assert said in message
    assert "dummy" not in message


def test_a_run_cannot_schedule(pit, sandbox, stand_ins):
    add = shlex.join([sys.executable, "-m", "hames", "schedule", "add", *BRIEF])
    steps = bash(add), bash(f"mkdir -p {pit.home}/schedules/job"), DONE
    pit.work(
        *steps,
        sandbox=sandbox,
        allow_read=[folder for folder in sys.path if Path(folder).is_absolute() and Path(folder).is_dir()],
    )
    assert "can't change schedules from inside a run" in pit.results()[0]
    assert not (pit.home / "schedules").exists()
    assert not stand_ins.table.exists()
