"""Bad input gets one line that names the cause and the fix."""

import gc
import json
import os
import signal
import sys
from contextlib import closing

import pytest

from hames.cli.main import main
from hames.core.version import VERSION
from hames.ledger.store import Ledger
from tests.scripted import say
from tests.support import DONE


@pytest.fixture
def command(pit, monkeypatch, capfd):
    """The command's `main` in this process. It gives the exit code, stdout and stderr."""
    monkeypatch.chdir(pit.root)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(*arguments, stdin="/dev/null"):
        monkeypatch.setattr(sys, "argv", ["hames", *arguments])
        with open(stdin) as stream:
            monkeypatch.setattr(sys, "stdin", stream)
            with pytest.raises(SystemExit) as ended:
                main()
        return ended.value.code or 0, *capfd.readouterr()

    return run


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["run"], "bad_usage", "The task is empty. Say what to do"),
        (["run", " \n"], "bad_usage", "The task is empty"),
        (["run", "fix", "the", "test"], "bad_usage", "in quotes"),
        (["run", "x", "--check", "pytest", "-q"], "bad_usage", "in quotes"),
        (["run", "x", "--chek", "true"], "bad_usage", "Did you mean '--check'?"),
        (["run", "x", "--check", " "], "bad_usage", "--check is empty"),
        (["run", "x", "--check", "true", "--no-check"], "bad_usage", "not both"),
        (["run", "--continue", "--resume", "a"], "bad_usage", "not both"),
        (["run", "x", "--max-turns", "0"], "bad_usage", "at least 1"),
        (["run", "x", "--max-turns", "many"], "bad_usage", "'many' is not a whole number"),
        (["run", "x", "--max-usd", "nan"], "bad_usage", "a number of dollars"),
        (["run", "x", "--max-seconds", "inf"], "bad_usage", "--max-seconds must be"),
        (["run", "x", "--seat", "tset"], "unknown_seat", "Did you mean 'test'?"),
        (["run", "x", "--seat", "\x1b[2J\udcff"], "unknown_seat", "There is no seat"),
        (["run", "x", "--seat", "anthropic"], "missing_key", "export ANTHROPIC_API_KEY="),
        (["run", "--continue"], "no_session", "Run without --continue"),
        (["sessions", "lst"], "bad_usage", "There is no command 'sessions lst'. Did you mean 'list'?"),
        (["schedule", "ad"], "bad_usage", "Did you mean 'add'?"),
        (["task", "close"], "bad_usage", "A task ends with `handoff --done`"),
        (["judge", "q.toml", "--unsure", "nan"], "bad_usage", "a number from 0 to 1"),
        (["mcp", "login", "x", "--max-seconds", "nan"], "bad_usage", "--max-seconds must be"),
        (["undo", "--prune", "3f2a"], "bad_usage", "Leave out the session"),
        (["rnu"], "bad_usage", "Did you mean 'run'?"),
        (["help"], "bad_usage", "Use: hames --help"),
        (["help", "run"], "bad_usage", "Use: hames run --help"),
        (["redo"], "bad_usage", "Use: hames undo --redo"),
        (["fix"], "bad_usage", "There is no command 'fix'. See hames --help."),
        (["fix", "the", "bug"], "bad_usage", "'fix'. A task goes after run, in quotes"),
        (["sesions", "list"], "bad_usage", "Did you mean 'sessions'?"),
        (["run", "fix", "--model", "lab"], "bad_usage", "There is no flag '--model'. Use --seat. See"),
        (["run", "fix", "--colour"], "bad_usage", "There is no flag '--colour'. See"),
        (["status", "--all"], "bad_usage", "There is no flag '--all'. Use --full."),
        (["console", "--port", "abc"], "bad_usage", "'abc' is not a whole number. See hames console --help."),
        (["run", "x", "--max-usd", "abc"], "bad_usage", "'abc' is not a number."),
        (["task", "handoff", "k3"], "bad_usage", "Missing --expect REVISION, --agent NAME and --summary TEXT. See"),
        (["task", "handoff", "--summary", "x"], "bad_usage", "Missing ID, --expect REVISION and --agent NAME. See"),
        (["task", "accept", "k3"], "bad_usage", "Missing option '--agent'. See"),
        (["run", "-c", "more"], "no_session", "Run without --continue"),
        (["config", "get", "seat"], "bad_usage", "hames config show"),
        (["mcp", "add", "tracker"], "bad_usage", "[mcp.NAME] in config.toml"),
        (["memory", "list"], "bad_usage", ".agents/memory/MEMORY.md"),
        (["sessions", "delete"], "bad_usage", "Give one of: list, show, export, send."),
        (["cost", "--task", "v2q"], "bad_usage", "Use --where task=TASK."),
        (["fix the test"], "bad_usage", 'hames run "TASK"'),
    ],
)
def test_bad_usage_gets_one_line_or_one_object_and_starts_nothing(command, pit, arguments, code, said):
    exit_code, out, err = command(*arguments)
    assert (exit_code, out, err.count("\n"), "\x1b" in err) == (2, "", 1, False)
    assert said in err

    exit_code, out, err = command(*arguments, "--json")
    error = json.loads(out)["error"]
    assert (exit_code, err, list(error), error["code"]) == (2, "", ["code", "message"], code)
    assert said in error["message"]
    assert [path.name for path in pit.home.iterdir()] == ["config.toml"]


@pytest.mark.parametrize(("path", "rest"), [("run", "cost --scope"), ("task new", "x --goal"), ("faults", "--since")])
def test_a_flag_without_its_value_names_its_commands_help(command, path, rest):
    assert command(*path.split(), *rest.split())[2].endswith(f"requires an argument. See hames {path} --help.\n")


def test_a_group_alone_names_its_commands(command):
    assert command("memory") == (2, "", "hames: Give a command: add, search, lint. See hames memory --help.\n")


def test_flags_before_a_command_are_put_in_their_place(command):
    said = "hames: Flags go after the command: hames run 'fix it' --seat lab\n"
    assert command("--seat", "lab", "run", "fix it") == (2, "", said)
    assert json.loads(command("--json", "status")[1])["error"]["message"].endswith(": hames status --json")
    assert "The chat needs a terminal" in command("--role", "bench")[2]


def test_missing_choices_are_listed_in_plain_words(command):
    assert "Choose from: bash, zsh, fish. See" in command("completion")[2]


def test_input_piped_to_no_command_is_not_dropped(pit):
    done = pit.hames(piped="what")
    assert (done.returncode, done.stdout, "| hames run" in done.stderr) == (2, "", True)


def test_undo_tells_a_session_that_changed_nothing_from_none(command, pit):
    assert command("undo", "lsit") == (2, "", "hames: There is no session 'lsit'. See: hames undo --list\n")
    assert "has changed anything" in command("undo", pit.work(DONE).session)[2]


def test_an_empty_listing_claims_no_more_than_was_asked(command):
    assert command("breaker", "other")[1] == "Seat 'other' is not failing.\n"
    assert "--all" not in command("sessions", "list", "--all")[1]


def test_a_home_that_is_nobodys_matches_no_project(command):
    exit_code, out, _ = command("cost", "--no-import", "--where", "project=~no-such-user/app")
    gc.enable()  # which cost turns off
    assert (exit_code, out) == (0, "No request matches.\n")


def test_a_ledger_that_fails_in_use_is_named(command, pit):
    with closing(Ledger(pit.home)) as ledger:
        ledger.execute("DROP TABLE breakers")
    exit_code, _, err = command("breaker")
    assert (exit_code, "Can't use the ledger" in err) == (1, True)


def test_a_user_with_no_name_can_send_a_message(command, pit, monkeypatch):
    session = pit.work(DONE).session
    monkeypatch.setattr(os, "getuid", lambda: 1_234_567)
    assert command("sessions", "send", session, "hello")[0] == 0


def test_a_config_typo_is_named(command, pit):
    pit.configure(top='chekcs = ["x"]')
    said = f"hames: {pit.home}/config.toml: unknown key 'chekcs'. Did you mean 'checks'?\n"
    assert command("run", "x") == (2, "", said)


def test_missing_git_is_named(command, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    assert command("run", "x")[2].endswith("Install git.\n")


def test_a_deleted_folder_is_named(command, tmp_path, monkeypatch):
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    assert "The current folder has been deleted" in command("run", "x")[2]


def test_a_state_folder_that_cannot_be_used_is_named(command, pit):
    (pit.home / "sessions").touch()
    exit_code, _, err = command("run", "x")
    assert (exit_code, err.count("\n")) == (1, 1)
    assert f"{pit.home}/sessions" in err


@pytest.mark.parametrize(
    ("task", "piped", "sent"),
    [
        (["review"], b"a diff\n", "review\n\na diff"),
        ([], b"\xef\xbb\xbfthe task", "the task"),
        (["caf\udce9"], b"caf\xe9", "caf\ufffd\n\ncaf\ufffd"),
    ],
)
def test_piped_input_joins_the_task(command, server, tmp_path, task, piped, sent):
    (tmp_path / "input").write_bytes(piped)
    server.script(DONE)
    assert command("run", *task, stdin=tmp_path / "input")[0] == 0
    assert server.requests[0].last == sent


def test_endless_piped_input_is_refused(command, tmp_path):
    (tmp_path / "input").write_text("x" * 5_000_000)
    assert "Put the text in a file" in command("run", stdin=tmp_path / "input")[2]


def test_binary_input_is_refused(command, server, tmp_path):
    (tmp_path / "input").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    exit_code, _, err = command("run", "what is this?", stdin=tmp_path / "input")
    assert (exit_code, "holds a NUL byte" in err, server.requests) == (2, True, [])


def test_the_id_of_a_task_is_not_sent_as_one(command, server):
    id = json.loads(command("task", "new", "Fix it", "--json")[1])["id"]
    assert command("run", id) == (2, "", f"hames: {id} is the id of a task. To work it: hames run --task {id}\n")
    server.script(DONE)
    assert command("run", id[:3])[0] == 0
    assert [request.last for request in server.requests] == [id[:3]]


def test_json_is_alone_on_stdout(pit, server):
    server.script(say("Looks safe 😀"))
    done = pit.hames("run", "is it safe?", "--json", piped="a diff")
    assert json.loads(done.stdout)["answer"] == "Looks safe 😀"
    assert "Looks safe" in done.stderr
    assert server.requests[0].last == "is it safe?\n\na diff"


def test_a_seat_that_hames_chose_is_announced(command, pit, server):
    (pit.home / "config.toml").write_text(f'[seats.lab]\nmodel = "m"\nbase_url = "{server.url}"')
    server.script(DONE)
    assert command("run", "x")[2] == "Using seat 'lab' (m): it is the only seat in the config.\n"


def test_help_and_version(command):
    assert command("--version") == (0, f"hames {VERSION}\n", "")
    assert "Work a task in this project" in command()[1]
    assert "--require-verified" in command("run", "-h")[1]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_result_that_cannot_be_written_is_a_failure(pit):
    pit.server.script(DONE)
    with open("/dev/full", "w") as full:
        process = pit.start("run", "why?", "--json", stdout=full)
    assert "Can't write the result: No space left" in process.communicate()[1]
    assert process.returncode == 1
