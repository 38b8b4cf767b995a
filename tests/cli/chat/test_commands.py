"""The slash commands, and what else is answered with no model."""

import json
import socket
import subprocess
import sys
from urllib.request import urlopen

import pytest

from hames.config.schema import Config
from hames.core.project import Project
from hames.runner.lanes import Direction, Lanes
from tests.scripted import say
from tests.support import BUGGY, DONE, FIX, FIXED, bash


def test_local_answers_are_logged_and_cost_nothing(pit, server, chat):
    terminal = chat()
    answers = {
        "what is 2^10 / 4?": "256",
        "/help": "Alt-Enter",
        "/cost": "$0.0000; 0 requests",
        "/prefix": "tool bash",
        "/seat": "* test",
        "/role": "* implement",
        "/skills": "There is no skill",
        "/pick": "design: no directions",
        "/diff": "No run of this session",
        "/compact": "too little to compact",
        "/resume": "no other session",
        "/approve": "left no plan",
        "/port 70000": "from 1 to 65535",
        "/undo": "has changed anything",
        "/seat tset": "Did you mean 'test'?",
        "/mcp": "no MCP servers",
        "/output": "No tool has run",
        "/status": "This session: $",
        "/context": "The context holds",
        "/rewind": "has changed anything",
        "/lint": "There is no command /lint. /help lists them.",
        "/hepl": "Did you mean '/help'?",
    }
    for line, answer in answers.items():
        terminal.enter(line, answer)
    terminal.press("/quit\r")
    assert terminal.exit_code() == 0
    assert [event["text"] for event in pit.events("fast_path")] == [*answers, "/quit"]
    assert (server.requests, pit.ledger()) == ([], [])


@pytest.mark.parametrize("word", ["exit", "Quit"])
def test_help_and_the_words_for_leaving_need_no_slash(pit, server, chat, word):
    terminal = chat()
    terminal.enter("help", "Alt-Enter")
    terminal.press(f"{word}\r")
    assert (terminal.exit_code(), server.requests) == (0, [])


def test_a_skill_takes_arguments_and_a_path_is_a_message(pit, server, chat):
    pit.write(".agents/skills/greet/SKILL.md", "---\nname: greet\ndescription: Says hello\n---\nGreet $ARGUMENTS well.")
    server.script(say("Hello."), say("A file."))
    terminal = chat()
    terminal.enter("/skills", "/greet Says hello")
    terminal.enter("/greet Ada", "no-op")
    assert "Greet Ada well." in server.requests[0].last
    terminal.enter("/etc/hosts is what?", "no-op")
    assert server.requests[1].last.startswith("/etc/hosts is what?")


def test_a_seat_on_another_wire_keeps_the_conversation(pit, server, chat):
    seats = (
        f'[seats.{w}]\nmodel = "m-{w}"\nwire = "{w}"\nbase_url = "{server.url}"' for w in ("messages", "responses")
    )
    pit.configure("\n".join(seats))
    server.script(bash("echo heron"), say("A bird.", reasoning="Hm."), say("Grey.", reasoning="So."), say("Tall."))
    terminal = chat()
    terminal.enter("what is it?", "no-op")
    for wire in ("messages", "responses"):
        terminal.enter(f"/seat {wire}", "The seat is now")
        terminal.enter("and?", "no-op")
        request = server.requests[-1]
        assert (request.wire, request.results) == (wire, ["heron"])
        assert "A bird." in json.dumps(request.body)
        assert terminal.status.startswith(f"{wire} · ")
    terminal.enter("/clear", "This is a new session")
    assert terminal.status.startswith("responses · implement · context 0 ")


def test_a_picked_direction_is_the_next_runs_contract(pit, server, chat):
    directions = [Direction(name, f"lanes/{name}", [], f"Make it {name}.") for name in ("calm", "loud")]
    Lanes(Config(), Project.around(pit.root), pit.home).save("design", directions)
    server.script(DONE)
    terminal = chat()
    terminal.enter("/pick", "2. loud")
    terminal.enter("/pick 2", "Picked loud")
    terminal.enter("build it", "no-op")
    assert "Make it loud." in server.requests[0].text


def test_undo_and_redo(pit, server, chat):
    server.script(FIX, DONE)
    terminal = chat()
    terminal.enter("fix it", "success")
    terminal.enter("/undo", 'Undid "fix it": 1 path.')
    assert pit.read("calc.py") == BUGGY
    terminal.enter("/redo", "Redid")
    assert pit.read("calc.py") == FIXED
    pit.write("calc.py", "mine\n")
    terminal.enter("/undo", "/undo --force undoes it anyway")
    terminal.enter("/undo --force", "Undid")
    assert pit.read("calc.py") == BUGGY


def test_a_plan_is_read_only_until_it_is_approved(pit, server, chat):
    server.script(bash("echo > calc.py"), say("Flip it."), say("Flip the sign."), FIX, DONE, say("More."), DONE)
    terminal = chat()
    terminal.enter("/plan mend add", "Implement this plan?")
    assert " · plan · " in terminal.status
    assert pit.read("calc.py") == BUGGY
    terminal.enter("say more", "no-op")
    server.forget()  # another role has other tools
    terminal.enter("y", "success")
    assert "The plan is approved. Implement it.\n\nFlip the sign." in server.requests[-1].text
    assert pit.read("calc.py") == FIXED
    assert " · implement · " in terminal.status
    server.forget()
    terminal.press("\x1b[Z")
    terminal.enter("plan more", "Implement this plan?")
    terminal.enter("n", "Still planning")
    server.forget()
    terminal.enter("/approve", "no-op")
    assert "Implement it.\n\nMore." in server.requests[-1].last


def test_clear_resume_and_continue(pit, server, chat):
    server.script(say("Noted: kiwi."), say("No idea."), say("Kiwi."))
    terminal = chat()
    terminal.enter("remember kiwi", "no-op")
    first = pit.log_path().stem
    terminal.enter("/clear", f"/resume {first}")
    terminal.enter("which fruit?", "no-op")
    assert "kiwi" not in server.requests[-1].text
    second = pit.log_path()
    terminal.enter("/resume fff0", "There is no session 'fff0'")
    terminal.enter("/resume", f"1 {first}")
    assert "/resume fff0" in second.read_text()
    terminal.enter("/resume 1", f"> remember kiwi Noted: kiwi. Resumed session {first}")
    terminal.enter("and now?", "no-op")
    assert "remember kiwi" in server.requests[-1].text
    terminal.press("\x03\x03")
    assert terminal.exit_code() == 0
    chat("--continue").see(f"> and now? Kiwi. Resumed session {first}")


def test_compact(pit, server, chat):
    filler = [say(" ".join(f"fact{turn}x{number}" for number in range(150))) for turn in range(8)]
    pit.work(filler[0], task="begin")
    for step in filler[1:]:
        pit.resume(step, task="more")
    server.script(say("They listed facts."), DONE)
    terminal = chat("--continue")
    terminal.enter("/compact the numbers", "Compacted from about")
    assert "the numbers" in server.requests[-1].last
    terminal.enter("go on", "no-op")
    assert "They listed facts." in server.requests[-1].text
    assert "They listed facts." not in terminal.text


def test_a_dev_server_outlives_its_run_and_can_be_reached(pit, server, chat, bubblewrap):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    fetch = f"python -c 'import socket; socket.create_connection((\"127.0.0.1\", {port}))' 2>/dev/null"
    serve = bash(f"python -m http.server {port} --bind 127.0.0.1", background=True)
    server.script(serve, bash(f"until {fetch}; do sleep 0.1; done"), DONE, FIX, DONE)
    terminal = chat()
    terminal.enter("serve it", f"To reach it: /port {port}")
    terminal.enter("fix it", "success")
    assert terminal.text.count("To reach it") == 1
    with socket.socket() as outside:
        assert outside.connect_ex(("127.0.0.1", port))
    terminal.enter(f"/port {port}", f"http://localhost:{port}")
    assert "Nothing listens" not in terminal.text
    with urlopen(f"http://127.0.0.1:{port}/calc.py", timeout=60) as page:
        assert page.read().decode() == FIXED
    terminal.enter("/clear", "new session")
    with socket.socket() as outside:
        assert outside.connect_ex(("127.0.0.1", port))


def test_clear_stays_in_a_worktree_that_has_work(pit, server, chat):
    server.script(FIX, DONE, bash("cat calc.py"), DONE)
    terminal = chat("--worktree")
    terminal.enter("fix it", "success")
    terminal.enter("/clear", "new session")
    terminal.enter("look", "no-op")
    assert (pit.results(), pit.read("calc.py")) == ([FIXED.strip()], BUGGY)


def test_a_chat_that_cannot_begin_says_why(pit, chat):
    terminal = chat("--seat", "tset", ready=False)
    assert terminal.exit_code() == 2
    assert "hames: There is no seat 'tset'" in terminal.text
    assert "Usage: hames" in pit.hames().stdout
    assert "needs a terminal" in pit.hames("--continue").stderr


def test_a_plain_run_imports_nothing_of_the_chat(pit, server):
    server.script(DONE)
    command = [sys.executable, "-X", "importtime", "-m", "hames", "run", "go"]
    imported = subprocess.run(command, cwd=pit.root, input="", capture_output=True, text=True, check=True).stderr
    assert not any(name in imported for name in ("cli.chat", "prompt_toolkit", " rich", "runner.dialogue"))
