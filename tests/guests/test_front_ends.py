"""A guest in chat, and in an editor."""

from tests.acp.conftest import launch  # noqa: F401
from tests.cli.chat.conftest import chat  # noqa: F401
from tests.scripted import say
from tests.support import FIXED, bash

MEND = bash("sed -i s/-/+/ calc.py")


def test_chat_works_with_a_guest_and_hands_over(pit, server, install, logged_in, chat):  # noqa: F811
    install()
    pit.configure('agent = "mender"')
    server.script(say("It subtracts."), MEND, say("Mended."))
    terminal = chat()
    assert terminal.status.startswith("mender · implement · context -")

    terminal.enter("what is wrong?", "It subtracts.")
    assert "$0" not in terminal.status
    terminal.enter("/agent", "* mender")
    terminal.enter("/seat", "test-model")
    terminal.enter("/compact", "compacts its own conversation")
    terminal.enter("/agent mender nowhere", "nowhere")
    terminal.enter("/agent mender test", "From now on, the work is done by mender on seat test.")
    terminal.enter("/prefix", "times what hames's implement sends")
    terminal.enter("mend it", "success")
    assert (pit.read("calc.py"), server.requests[-1].body["model"]) == (FIXED, "test-model")
    assert "It subtracts." in server.requests[-1].text

    terminal.enter("/clear", "new session")
    assert terminal.status.startswith("mender on test · ")
    terminal.enter("/agent hames", "on seat test")
    terminal.enter("/clear", "new session")
    server.forget()
    server.script(say("Ours again."))
    terminal.enter("who are you?", "Ours again.")
    assert pit.ledger()[-1]["agent"] == "hames"


def test_an_editor_is_offered_no_seat_for_a_guest_on_its_own_login(pit, install, logged_in, launch):  # noqa: F811
    install()
    editor = launch("--agent", "mender")
    editor.new()

    editor.prompt("fix it", steps=[MEND, say("Mended.")])

    assert [option.id for option in editor.opened.config_options] == ["role"]
    assert pit.read("calc.py") == FIXED
    assert "Mended." in editor.text()
