"""Steering, interrupting, answering and leaving."""

import signal
import socket
import termios
import threading

import pytest

from tests.scripted import call, say
from tests.support import DONE, bash, is_running, pid_in, wait_until

ASKS = '[permissions]\nask = ["touch"]'
CHOICES = "y yes, once a always in this project: --allow"


def held_back(step):
    """A step that the server keeps until the event is set."""
    released = threading.Event()
    return released, lambda request: released.wait(60) and step


def test_typing_ahead_steers_and_commands_wait(server, chat):
    released, step = held_back(call("read", path="calc.py"))
    server.script(step, DONE)
    terminal = chat()
    terminal.press("look\r")
    terminal.see("waiting for the model")
    terminal.press("/cost\ruse tabs\r")
    terminal.see("at the next step: use tabs afterwards: /cost")
    released.set()
    terminal.see("This session: $")
    assert server.requests[1].last == "use tabs"
    assert terminal.text.count("use tabs") == 1
    assert terminal.text.index("> use tabs") < terminal.text.index("no-op") < terminal.text.index("> /cost")


def test_words_that_came_too_late_are_the_next_message(pit, server, chat):
    server.script(DONE, say("Second."))
    terminal = chat("--check", "until [ -e .git/go ]; do sleep 0.05; done")
    terminal.press("first\r")
    terminal.see("running check")
    terminal.press("too late\r")
    terminal.see("at the next step: too late")
    pit.write(".git/go", "")
    terminal.see("no-op", times=2)
    assert server.requests[1].last.startswith("too late")


@pytest.mark.parametrize("key", ["\x1b", "\x03"], ids=["esc", "ctrl-c"])
def test_an_interrupt_ends_the_command_and_gives_back_what_was_typed(pit, server, chat, key):
    server.script(bash("echo $$ > pid; exec sleep 600"), say("Fine."))
    terminal = chat()
    terminal.press("wait\r")
    process = pid_in(pit.root / "pid")
    terminal.press("never mind\r")
    terminal.see("at the next step")
    terminal.press(key)
    terminal.see("blocked: Interrupted.")
    terminal.see_input("never mind")
    wait_until(lambda: not is_running(process))
    terminal.enter("", "Fine.")
    assert server.requests[1].last == "never mind"


def test_once_no_with_a_reason_and_always(pit, server, chat):
    pit.configure(ASKS)
    server.script(bash("touch one"), bash("touch two"), DONE, bash("touch three"), bash("touch four"), DONE)
    terminal = chat()
    terminal.press("go\r")
    terminal.see(CHOICES)
    terminal.press("y")
    terminal.see("touch two`")
    terminal.see(CHOICES)
    terminal.press("n")
    terminal.see("Why not?")
    terminal.enter("any other way", "success")
    assert "The reason given: any other way" in server.requests[-1].last
    terminal.press("again\r")
    terminal.see(CHOICES)
    terminal.press("a")
    terminal.see("success", times=2)
    made = {path.name for path in pit.root.iterdir()}
    assert made == {".git", "calc.py", "one", "three", "four"}


def test_typing_is_no_answer_the_draft_survives_and_esc_says_no(pit, server, chat):
    pit.configure(ASKS)
    released, step = held_back(bash("touch one"))
    server.script(step)
    terminal = chat()
    terminal.press("go\r")
    terminal.see("waiting for the model")
    terminal.press("yay")
    terminal.see_input("yay")
    released.set()
    terminal.see(CHOICES)
    terminal.press(" many")  # only the first key after a pause can be an answer
    terminal.see_input("yay many")
    terminal.see(CHOICES)
    terminal.press("nhalf a reas")
    terminal.see_input("half a reas")
    terminal.press("\x1b")
    terminal.see("blocked: Interrupted.")
    terminal.see_input("yay many")
    assert [event["granted"] for event in pit.events("ask")] == [False]
    assert not (pit.root / "one").exists()


def test_trust_is_asked_for_at_the_start(pit, server, chat):
    pit.write(".hames/config.toml", 'checks = ["true"]\n')
    server.script(bash("echo > new"), DONE)
    terminal = chat(ready=False)
    terminal.see("Trust this config, now and in later runs? y yes n no")
    assert '+checks = ["true"]' in terminal.lines
    terminal.press("y")
    terminal.rest()
    terminal.enter("go", "success (verified)")


@pytest.mark.parametrize("how", ["term", "hang up", "ctrl-d"])
def test_leaving_in_mid_run_leaves_nothing_behind(pit, server, chat, how):
    server.script(bash("echo $$ > pid; exec sleep 600"))
    terminal = chat()
    terminal.press("wait\r")
    process = pid_in(pit.root / "pid")
    if how == "hang up":
        terminal.process.ptyproc.fileobj.close()
        assert terminal.process.wait() == 0
    else:
        terminal.press("\x04") if how == "ctrl-d" else terminal.process.kill(signal.SIGTERM)
        assert terminal.exit_code() == 0
        assert terminal.lines[-1] == f"To go on: hames --resume {pit.log_path().stem}"
        assert termios.tcgetattr(terminal.process.child_fd)[3] & termios.ICANON
        assert terminal.raw.rindex("\x1b[?2004l") > terminal.raw.rindex("\x1b[?2004h")
    assert not is_running(process)
    assert pit.events()[-1]["outcome"]["cause"] == "interrupted"


def test_a_download_that_hangs_can_be_interrupted_and_left(chat, monkeypatch):
    pytest.importorskip("xllamacpp")
    with socket.create_server(("127.0.0.1", 0)) as silent_hub:
        silent_hub.settimeout(60)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{silent_hub.getsockname()[1]}")
        terminal = chat("--seat", "local")
        terminal.press("hello\r")
        with silent_hub.accept()[0]:
            terminal.press("\x1b")
            terminal.see("The model goes on loading")
            terminal.see_input("hello")
            terminal.process.kill(signal.SIGTERM)
            assert terminal.exit_code() == 0
