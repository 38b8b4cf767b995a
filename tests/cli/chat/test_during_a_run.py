"""Steering, interrupting, answering and leaving."""

import signal
import socket
import termios
import threading

import pytest

from tests.scripted import call, say
from tests.support import DONE, bash, is_running, pid_in, side_by_side, use, wait_until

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
    terminal.press("use tabs\r/cost\r")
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
    terminal.press("y\r")
    terminal.see("touch two`")
    terminal.see(CHOICES)
    terminal.enter("no, any other way", "success")
    assert "The reason given: any other way" in server.requests[-1].last
    terminal.press("again\r")
    terminal.see(CHOICES)
    terminal.press("a\r")
    terminal.see("success", times=2)
    made = {path.name for path in pit.root.iterdir()}
    assert made == {".git", "calc.py", "one", "three", "four"}


def asked_in_mid_draft(pit, server, chat, draft, *later):
    pit.configure(ASKS)
    released, step = held_back(bash("touch one"))
    server.script(step, *later)
    terminal = chat()
    terminal.press("go\r")
    terminal.see("waiting for the model")
    terminal.press(draft)
    terminal.see_input(draft)
    released.set()
    terminal.see("To answer, press Tab")
    return terminal


@pytest.mark.parametrize(("draft", "rest"), [("and then", " add tests"), ("take plan ", "a"), ("tr", "y"), ("y", "")])
def test_going_on_with_a_draft_is_no_answer(pit, server, chat, draft, rest):
    terminal = asked_in_mid_draft(pit, server, chat, draft, DONE)
    terminal.press(f"{rest}\r")
    terminal.see(CHOICES)
    terminal.press("also yes\r")
    terminal.see_input("")
    terminal.press("x")
    terminal.see("To answer, press Tab")
    terminal.press("\t")
    terminal.see(CHOICES)
    terminal.press("n\r")
    terminal.see("blocked")
    assert f"{draft}{rest}" in server.requests[1].text
    assert "also yes" in server.requests[1].last
    assert not (pit.root / "one").exists()


def test_a_draft_that_was_set_aside_comes_back_and_esc_says_no(pit, server, chat):
    terminal = asked_in_mid_draft(pit, server, chat, "yay", bash("touch two"))
    terminal.press("\t")
    terminal.see(CHOICES)
    terminal.press("y\r")
    terminal.see("touch two`")
    terminal.see("To answer, press Tab")
    terminal.see_input("yay")
    terminal.press("\t")
    terminal.see(CHOICES)
    terminal.press("n half a reas")
    terminal.see_input("n half a reas")
    terminal.press("\x1b")
    terminal.see("blocked: Interrupted.")
    terminal.see_input("yay", "n half a reas")
    assert [event["granted"] for event in pit.events("ask")] == [True, False]


def test_a_question_is_repeated_below_later_output(pit, server, chat):
    pit.configure(ASKS)
    server.script(bash("touch one"), DONE)
    terminal = chat()
    terminal.press("go\r")
    terminal.see(CHOICES)
    terminal.press("\x16")
    terminal.see("set images = true. Run `touch one`")
    terminal.enter("y", "success")


@pytest.mark.parametrize("command", ["/plan", "/clear"])
def test_a_message_waits_behind_a_command(pit, server, chat, command):
    released, step = held_back(call("read", path="calc.py"))
    server.script(step, DONE, say("Second."))
    terminal = chat("--check", "until [ -e .git/go ]; do sleep 0.05; done")
    terminal.press("look\r")
    terminal.see("waiting for the model")
    terminal.press(f"{command}\rmend add\r")
    terminal.see(f"afterwards: {command} afterwards: mend add")
    released.set()
    terminal.see("running check")
    server.forget()  # another role has other tools
    pit.write(".git/go", "")
    terminal.see("Second.")
    assert "mend add" not in server.requests[1].text
    assert " · plan · " in terminal.status if command == "/plan" else server.requests[2].results == []


def test_trust_is_asked_for_at_the_start(pit, server, chat):
    pit.write(".hames/config.toml", 'checks = ["true"]\n')
    server.script(bash("echo > new"), DONE)
    terminal = chat(ready=False)
    terminal.see("Trust this config, now and in later runs? y yes n no")
    assert '+checks = ["true"]' in terminal.lines
    terminal.press("y\r")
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


def test_a_childs_question_can_be_answered_after_another_childs_output(pit, server, chat):
    pit.configure(ASKS)
    released, step = held_back(bash("echo meanwhile"))
    tasks = [{"task": "ONE", "scope": ["one"], "role": "implement"}, {"task": "TWO", "scope": ["."]}]
    server.script(use("delegate", tasks=tasks), *side_by_side(ONE=[bash("touch one"), DONE], TWO=[step, DONE]), DONE)
    terminal = chat()
    terminal.press("go\r")
    terminal.see(CHOICES)
    released.set()
    terminal.see("[explore 2] no-op")
    terminal.see(CHOICES)
    terminal.enter("y", "2 tasks: 1 success, 1 no-op.")
    assert (pit.root / "one").exists()
