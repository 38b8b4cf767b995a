"""The commands that look at the project's set-up, and the ways to start a chat."""

import json
import socket

from tests.mcp_servers import quick_server
from tests.scripted import say
from tests.support import DONE, FIX


def test_commands_added_during_a_chat_are_found(pit, server, chat):
    server.script(DONE)
    terminal = chat()
    terminal.enter("/skills", "There is no skill")
    pit.write(".claude/commands/ship.md", "# Ship it\nWith care.")
    terminal.enter("/ship", "no-op")
    assert "With care." in server.requests[0].last
    pit.write(".claude/commands/diff.md", "Compare.")
    terminal.enter("/skills", "/ship Ship it The built-in /diff hides yours.")


def test_mcp_lists_tools_and_failures(pit, chat):
    good = "\n".join(f"{key} = {json.dumps(value)}" for key, value in quick_server().items())
    pit.configure(f'[mcp.good]\n{good}\n[mcp.gone]\ncommand = "no-such-server"\n[mcp.off]\n{good}\nenabled = false')
    terminal = chat()
    terminal.enter("/mcp", "good: 3 tools")
    assert "no-such-server" in terminal.text
    assert "off: disabled" in terminal.text


def test_trust_accepts_new_config_and_drift(pit, server, chat):
    server.script(DONE, FIX, DONE)
    terminal = chat()
    terminal.enter("hello", "no-op")
    pit.write(".hames/config.toml", 'checks = ["true"]\n')
    pit.write("AGENTS.md", "Be brief.\n")
    for answer, result in (("n", "Nothing was recorded."), ("y", "takes effect at /clear")):
        terminal.press("/trust\r")
        terminal.see("Trust all of this? y yes n no")
        terminal.enter(answer, result)
    assert "+Be brief." in terminal.lines
    terminal.enter("/trust", "nothing new to trust")
    terminal.enter("/clear", "new session")
    terminal.enter("fix it", "success (verified)")
    assert "drifted" not in terminal.text


def test_init_asks_for_an_agents_file(server, chat):
    server.script(DONE)
    chat().enter("/init", "no-op")
    assert "write an AGENTS.md" in server.requests[0].last


def test_a_port_with_no_server_is_said_to_be_so(chat):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    chat().enter(f"/port {port}", "Nothing listens there yet.")


def test_a_score_after_a_reply_is_for_the_model(server, chat):
    server.script(say("How was it?"), say("Thank you."))
    terminal = chat()
    terminal.enter("3/8", "0.375")
    terminal.enter("hello", "How was it?")
    terminal.enter("10/10", "Thank you.")
    terminal.enter("5 / 8", "0.625")


def test_several_words_start_a_chat_and_c_goes_on_with_it(pit, server, chat):
    server.script(say("Noted."))
    terminal = chat("remember kiwi", ready=False)
    terminal.see("Noted. no-op")
    terminal.press("\x04")
    assert terminal.exit_code() == 0
    chat("-c").see("> remember kiwi Noted. Resumed session")
    assert "A task goes after run" in pit.hames("remember kiwi").stderr
