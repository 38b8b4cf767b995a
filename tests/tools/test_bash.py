import re
import sys
from pathlib import Path

import pytest

from hames.workspace.capture import MAX_FILE_BYTES
from tests.support import DONE, bash, is_running, pid_in, wait_until

SLEEPER = "sh -c 'echo $$ > pid; exec sleep 600'"
OWN_SESSION = "python -S -c 'import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])'"
ESCAPER = pytest.param(
    f"{OWN_SESSION} {SLEEPER}",
    id="setsid",
    marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux can follow a process out of its group"),
)


def output_file(result):
    return Path(re.search(r"/\S+output-\w+\.txt", result.text)[0])


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("echo out; echo err >&2", "out\nerr"),
        ("true", "(no output)"),
        ("echo no; exit 3", "no\n[exit 3]"),
        ("kill -9 $$", "[exit 137]"),
        ("kill 0", "[exit 143]"),
        ("cat; read line || echo 'no input'", "no input"),
        ("(: < /dev/tty) 2>/dev/null || echo 'no terminal'", "no terminal"),
        ("yes | head -1", "y"),
        ("printf 'caf\\xe9 \\xf0\\x9f'", "caf\ufffd \ufffd"),
        ("printf '\\033[31mred\\033[0m'", "red"),
        ("echo a\0b", "Not run: the command holds a NUL, or is over 130,000 bytes."),
    ],
)
def test_what_a_command_gives_back(use, command, text):
    result = use("bash", command=command)
    assert (result.text, result.failed) == (text, "[exit" in text or "Not run" in text)


def test_each_command_starts_afresh_where_the_user_did(use, tmp_path):
    use("bash", command="cd /; export LEFT=over")
    assert use("bash", command="echo $PWD$LEFT").text == str(tmp_path)


@pytest.mark.parametrize("daemon", [SLEEPER, ESCAPER, "sh -c 'echo $$ > pid; exec yes'"])
def test_a_daemon_does_not_hold_the_command_and_ends_with_the_session(use, shell, tmp_path, daemon):
    assert not use("bash", command=f"{daemon} &").failed
    pid = pid_in(tmp_path / "pid")
    assert use("bash", command="kill -0 $(cat pid) && echo alive").text == "alive"
    shell.close()
    wait_until(lambda: not is_running(pid))


def test_a_command_is_killed_at_its_timeout(use):
    result = use("bash", command="sleep 600", timeout=0.1)
    assert (result.failed, result.text) == (True, "[Killed after 0.1 s. Give a longer timeout, or use background.]")


@pytest.mark.parametrize("child", [SLEEPER, ESCAPER])
def test_a_timeout_kills_the_children_too(shell, tmp_path, child):
    with shell.start(f"trap '' TERM; {child} & wait", tmp_path, 100) as job:
        pid = pid_in(tmp_path / "pid")
        job.wait(0.01)
    wait_until(lambda: not is_running(pid))


def test_long_output_keeps_its_head_and_tail_and_the_rest_in_a_file(use):
    result = use("bash", command="seq 20000")
    assert result.text.startswith("1\n2\n")
    assert result.text.endswith("19999\n20000")
    assert len(result.text) < 3300
    assert output_file(result).read_text().split() == [str(number) for number in range(1, 20001)]


def test_endless_output_is_stopped(use):
    result = use("bash", command="yes 😀")
    assert "Killed after 32 MiB of output" in result.text
    assert len(result.text.encode()) < 3400
    assert output_file(result).stat().st_size <= MAX_FILE_BYTES + 2**20


def test_a_background_job_logs_to_a_file(use, tmp_path):
    result = use("bash", command="echo up; until [ -e stop ]; do sleep 0.05; done; echo down; exit 7", background=True)
    assert "Running as process" in result.text
    (tmp_path / "stop").touch()
    wait_until(lambda: output_file(result).read_text() == "up\ndown\n\n[exited with 7]\n")


@pytest.mark.parametrize("backend", ["auto", "none"])
def test_the_shell_outlives_a_command_that_kills_its_parent(use):
    use("bash", command="kill -9 $PPID")
    assert use("bash", command="echo back").text == "back"


def test_a_background_job_ends_with_the_run(pit):
    pids = []
    outcome = pit.work(bash(SLEEPER, background=True), lambda _: pids.append(pid_in(pit.root / "pid")) or DONE)
    assert outcome.changed == ["pid"]
    assert not is_running(pids[0])


def test_provider_keys_reach_no_command_check_or_log(pit, server, monkeypatch):
    for name in ("LAB_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "dummy-secret")
    monkeypatch.setenv("ORDINARY", "kept")
    pit.configure(api_key_env="LAB_KEY")
    pit.work(bash("env"), DONE, checks=["env"])
    assert "ORDINARY=kept" in server.requests[1].last
    assert b"dummy-secret" not in pit.log_path().read_bytes()
