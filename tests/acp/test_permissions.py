from tests.acp.editor import outcome_of, refused
from tests.mcp_servers import quick_server
from tests.scripted import call
from tests.support import CHECK, DONE, FIX, bash, toml_value, wait_until


def test_each_answer_is_obeyed_and_a_cancel_ends_an_open_question(pit, launch):
    pit.configure('[permissions]\nask = ["touch", "mkdir"]')
    editor = launch()
    editor.new()
    editor.answers = ["allow_once", "reject_once"]
    response = editor.prompt("go", steps=[bash("touch once && echo made"), bash("touch refused"), DONE])
    question, options = editor.questions[0]
    assert "`touch once`" in question.title
    assert "touch once && echo made" in question.content[0].content.text
    assert [option.kind for option in options] == ["allow_once", "allow_always", "reject_once"]
    assert len(outcome_of(response)["refused"]) == 1
    assert "Allow it with --allow" in editor.text()

    editor.answers = ["error"]
    editor.prompt("again", steps=[bash("touch unasked"), DONE])
    assert "counts as a no" in editor.text()

    editor.answers = ["allow_always"]
    editor.prompt("again", steps=[bash("touch kept"), bash("touch kept too"), DONE])
    assert len(editor.questions) == 4
    assert {path.name for path in pit.root.glob("[!.]*")} == {"calc.py", "once", "kept", "too"}

    editor.received.clear()
    editor.questions.clear()
    running = editor.begin("go", steps=[bash("mkdir never")])
    wait_until(lambda: editor.questions)
    editor.call("cancel", session_id=editor.session)
    assert running.result(60).stop_reason == "cancelled"
    assert [card["status"] for card in editor.cards().values()] == ["failed", "failed"]
    assert not (pit.root / "never").exists()
    assert editor.prompt("go on", steps=[DONE]).stop_reason == "end_turn"


def test_trust_is_asked_at_the_first_prompt_and_then_holds_for_the_whole_config(pit, launch):
    seat = {"model": "their-model", "base_url": pit.server.url}
    tables = f"seats.theirs = {toml_value(seat)}\nmcp.theirs = {toml_value(quick_server())}"
    pit.write(".hames/config.toml", f"checks = {toml_value([CHECK])}\n{tables}\n")
    editor = launch()
    editor.new()
    assert editor.questions == []
    editor.answers = ["reject_once"]
    assert outcome_of(editor.prompt("fix it"))["cause"] == "untrusted_checks"
    question, options = editor.questions.pop()
    assert "+checks = " in question.content[0].content.text
    assert [option.kind for option in options] == ["allow_once", "reject_once"]

    session = editor.new()
    editor.call("set_session_mode", session_id=session, mode_id="plan")
    with refused("no seat 'theirs'"):
        editor.call("set_config_option", session_id=session, config_id="seat", value="theirs")
    running = editor.begin("fix it")
    wait_until(lambda: editor.questions)
    editor.call("cancel", session_id=session)
    assert running.result(60).stop_reason == "cancelled"

    editor.answers = ["allow_once"]
    editor.prompt("plan it", steps=[call("mcp__theirs__look", text="seen"), DONE])
    assert [result.splitlines()[0] for result in pit.results()] == ['{"text": "seen"}']
    roles, seats = editor.updates("config_option_update")[0]["configOptions"]
    assert (roles["currentValue"], [one["value"] for one in seats["options"]]) == ("plan", ["test", "theirs"])
    editor.call("set_session_mode", session_id=session, mode_id="implement")
    pit.server.forget()
    outcome = outcome_of(editor.prompt("fix it", steps=[FIX, DONE]))
    assert (outcome["verified"], outcome["session"]) == (True, session)
