"""Typing, pasting, completing and remembering."""

import base64
import json
import os

from tests.scripted import say

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20) + b"IEND"


def program(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return str(folder / name)


def test_lines_are_added_by_keys_pastes_and_the_editor(server, chat, tmp_path, monkeypatch):
    monkeypatch.setenv("EDITOR", program(tmp_path, "editor", 'echo " edited" >> "$1"'))
    server.script(say("Read."))
    terminal = chat()
    terminal.press("a\x1b\rb\nc\x1b[13;2ud\x1b[27;2;13~e\\\r")
    terminal.paste("f\r\ng\rh")
    terminal.see_input(*"abcdefgh")
    terminal.press("\x07")
    terminal.see_input(*"abcdefg", "h edited")
    assert server.requests == []
    terminal.enter("", "no-op")
    assert server.requests[0].last == "a\nb\nc\nd\ne\nf\ng\nh edited"


def test_history_outlives_the_chat_without_its_secrets(pit, chat, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "t0ps3cret-value")
    first = chat()
    first.enter("!echo t0ps3cret-value | wc -c", "16")
    first.enter("6*7", "42")
    first.press("\x04")
    assert first.exit_code() == 0
    (file,) = pit.home.glob("typed/*.jsonl")
    assert file.stat().st_mode & 0o777 == 0o600
    assert "t0ps3cret" not in file.read_text()
    second = chat()
    second.press("\x1b[A")
    second.see_input("6*7")
    second.press("\x03")
    second.see_input("")
    second.press("\x12wc")
    second.see("> !echo [secret removed] | wc -c")


def test_files_commands_and_arguments_complete(pit, server, chat):
    pit.write("docs/release notes.md", "The launch is on Tuesday.\n")
    pit.write("build/release.log", "")
    pit.write(".gitignore", "build\n")
    server.script(say("Tuesday."))
    terminal = chat()
    terminal.press("read @rls")
    terminal.see("docs/release notes.md")
    assert "release.log" not in terminal.text
    terminal.press("\t")
    terminal.see_input('read @"docs/release notes.md"')
    terminal.enter("", "no-op")
    assert "The launch is on Tuesday." in server.requests[0].last
    terminal.press("/ro")
    terminal.see("List the roles")
    terminal.press("\texp")
    terminal.see("explore")
    terminal.press("\t")
    terminal.enter("", "The role is now explore")
    assert " · explore · " in terminal.status


def test_images_come_from_a_dropped_path_and_the_clipboard(pit, server, chat, tmp_path, monkeypatch):
    pit.configure(f'[seats.blind]\nmodel = "m"\nbase_url = "{server.url}"', images=True)
    (tmp_path / "a shot.png").write_bytes(PNG)
    (tmp_path / "copied").write_bytes(PNG + b"2")
    (tmp_path / "bin").mkdir()
    program(tmp_path / "bin", "wl-paste", f"cat {tmp_path}/copied")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    server.script(say("Two pictures."))
    terminal = chat()
    terminal.paste(f"{tmp_path}/a\\ shot.png ")
    terminal.press("\x16")
    terminal.see_input("[image 1] [image 2]")
    terminal.enter("compare", "no-op")
    for data in (PNG, PNG + b"2"):
        assert f'base64,{base64.b64encode(data).decode()}"' in json.dumps(server.requests[0].body)
    terminal.enter("/seat blind", "The seat is now")
    terminal.press("\x16")
    terminal.see("Seat 'blind' takes no images")
    terminal.see_input("")
    terminal.enter("and [image 1]?", "takes no images")
    terminal.see_input("and [image 1]?")


def test_a_shell_command_runs_outside_the_sandbox_and_the_model_is_told(server, chat, outside):
    server.script(say("Seen."))
    terminal = chat()
    terminal.enter(f"!cat {outside}/diary; exit 3", "[exit 3]")
    terminal.enter("!!echo hush$((1+1))", "hush2")
    terminal.press("!echo tick$((1+1)); sleep 600\r")
    terminal.see("tick2")
    terminal.press("\x1b")
    terminal.see("[stopped]")
    terminal.enter("what happened?", "no-op")
    told = server.requests[0].text
    assert "(exit 3):\nprivate words" in told
    assert "tick2" in told
    assert "hush" not in told


def test_enter_completes_an_unfinished_word_and_sends_a_whole_one(pit, server, chat):
    pit.write(".claude/commands/commit.md", "---\nargument-hint: <scope>\n---\nRecord the work.")
    pit.write("calc.pyi", "")
    server.script(say("One."), say("Two."))
    terminal = chat()
    terminal.press("look at @cal")
    terminal.see("calc.pyi")
    terminal.press("\r")
    terminal.see_input("look at @calc.py")
    terminal.press("and @calc.py")
    terminal.see("calc.pyi")
    terminal.enter("", "One.")
    terminal.press("/comm")
    terminal.see("/commit <scope> Record the work.")
    terminal.press("\r")
    terminal.see_input("/commit")
    terminal.enter("", "Two.")
    assert server.requests[1].last.startswith("Record the work.")


def test_a_long_paste_is_a_marker_until_it_is_sent(server, chat):
    pasted = "\n".join(f"line\t{number}" for number in range(300))
    server.script(say("Read."))
    terminal = chat()
    terminal.paste("a\tb ")
    terminal.paste(pasted)
    terminal.see_input("a   b [paste 1: 300 lines]")
    terminal.enter("", "no-op")
    assert server.requests[0].last == f"a\tb {pasted}"
