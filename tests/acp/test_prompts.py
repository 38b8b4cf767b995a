"""What goes into a prompt, and what the editor sees of the run."""

import base64
import json

from acp import schema

from hames.acp.wording import plain
from tests.acp.editor import outcome_of, output_of, refused
from tests.extensions.mcp.web import web_server
from tests.mcp_servers import quick_server
from tests.scripted import Fail, call, say
from tests.support import BUGGY, CHECK, DONE, FIX, FIXED, bash

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n pixels IEND").decode()


def image(data):
    return schema.ImageContentBlock(data=data, mime_type="image/png")


def embedded(resource):
    return schema.EmbeddedResourceContentBlock(resource=resource)


def test_a_run_is_shown_step_by_step_and_ends_with_its_outcome(pit, launch):
    pit.configure(context=50_000)
    editor, path = launch("--check", CHECK), str(pit.root / "calc.py")
    editor.new()
    steps = [
        call("read", path="calc.py", offset=2),
        bash(r"printf '```\n\033[31mred'; exit 3"),
        call("edit", path="calc.py", old="a - b", new="a + b"),
        call("write", path="new/note.txt", content="hello\n"),
        say("It adds now.", reasoning="The sign was wrong."),
    ]
    response = editor.prompt("fix it", steps=steps)

    outcome = outcome_of(response)
    assert (response.stop_reason, outcome["state"], outcome["session"]) == ("end_turn", "success", editor.session)
    assert "stopReason" in editor.received[-1]["result"]
    read, shell, edit, write, check, changes = editor.cards().values()
    assert (read["kind"], read["status"], read["locations"]) == ("read", "completed", [{"path": path, "line": 2}])
    assert (shell["kind"], shell["status"]) == ("execute", "failed")
    assert output_of(shell).startswith("````\n```\nred")
    assert edit["content"][0] == {"type": "diff", "path": path, "oldText": BUGGY, "newText": FIXED}
    assert write["content"][0] == {"type": "diff", "path": str(pit.root / "new/note.txt"), "newText": "hello\n"}
    assert (check["title"], check["status"]) == (f"check {CHECK}", "completed")
    assert "+    return a + b" in output_of(changes)
    assert editor.text("agent_thought_chunk") == "The sign was wrong."
    assert "It adds now.\n\n**success (verified):** " in editor.text()
    assert "$0.000700; 5 requests" in editor.updates("agent_message_chunk")[-1]["content"]["text"]
    usage = editor.updates("usage_update")[-1]
    assert (usage["size"], usage["cost"]) == (50_000, {"amount": 0.0007, "currency": "USD"})
    assert usage["used"] > 0


def test_images_links_and_resources_reach_the_model_and_bad_ones_do_not(pit, launch):
    pit.configure(images=True)
    linked, secret = pit.write("my notes.txt", "from the disk"), pit.write(".env", "NAME=kept-from-the-model")
    editor = launch()
    editor.new()
    archive = schema.BlobResourceContents(uri="file:///a.zip", blob=base64.b64encode(b"PK\0").decode())
    for block, words in [
        (image("not base64!"), "not valid base64"),
        (image(PNG[:16]), "cut short"),
        (embedded(archive), "neither text nor an image"),
        (schema.AudioContentBlock(data="", mime_type="audio/wav"), "no audio"),
        (" ", "empty"),
        ("x" * 1_000_001, "over 1,000,000"),
    ]:
        with refused(words):
            editor.prompt(block)
    assert pit.server.requests == []

    addresses = (linked.as_uri(), secret.as_uri(), "https://example.invalid/page")
    links = [schema.ResourceContentBlock(name="link", uri=uri) for uri in addresses]
    buffer = schema.TextResourceContents(uri=f"{(pit.root / 'calc.py').as_uri()}#L1:2", text="unsaved\n@calc.py")
    editor.prompt("compare ", *links, " with ", embedded(buffer), image(PNG), steps=[DONE])
    request = pit.server.requests[-1]
    assert "from the disk" in request.last
    assert "https://example.invalid/page with calc.py#L1:2\n\n# calc.py#L1:2\n```\nunsaved" in request.last
    assert BUGGY not in request.last
    assert PNG in json.dumps(request.body)
    assert "kept-from-the-model" not in request.text
    assert "@.env was not attached" in editor.text()


def test_each_ending_has_a_fitting_stop_reason(pit, launch):
    pit.configure(price=None)
    editor = launch("--max-turns", "3")
    for steps, reason, cause in [
        ([bash(f"echo {number}") for number in range(3)], "max_turn_requests", "turn_limit"),
        ([say("And", stop="length")] * 3, "max_tokens", "output_limit"),
        ([say("No.", stop="refusal")], "refusal", "provider_refused"),
        ([Fail(401)], "end_turn", "provider_refused"),
    ]:
        pit.server.forget()
        editor.new()
        response = editor.prompt("go", steps=steps)
        assert (response.stop_reason, outcome_of(response)["cause"]) == (reason, cause)
        assert ("$0.0000" if isinstance(steps[0], Fail) else "cost unknown") in editor.text()


def test_children_and_the_reviewer_have_cards_that_all_end(pit, launch):
    editor = launch("--review")
    editor.new()
    delegation = call("delegate", tasks=[{"task": "Find the bug", "scope": ["calc.py"]}])
    child, reviewer = [call("read", path="calc.py"), say("A minus.")], [bash("cat calc.py"), say("VERDICT: PASS")]
    editor.prompt("fix it", steps=[delegation, *child, FIX, DONE, *reviewer])
    cards = editor.cards()
    assert "A minus." in output_of(cards["[explore 1] Find the bug"])
    assert {"[explore 1] read calc.py", "bash cat calc.py", "review, on seat test"} < set(cards)
    assert {card["status"] for card in cards.values()} == {"completed"}
    assert "return a + b" in output_of(cards["bash cat calc.py"])
    assert "A minus." not in editor.text()


def test_a_mistyped_command_costs_nothing_and_a_path_or_a_new_command_goes_through(pit, launch):
    editor = launch()
    editor.new()
    for typed, hint in [("/undoo", "Did you mean '/undo'"), ("/cots now", "mean '/cost'"), ("/xyzzy", "Type / to")]:
        with refused(hint):
            editor.prompt(typed)
    assert pit.server.requests == []

    pit.write(".claude/commands/mend.md", "Mend it.")
    for typed in ("/tmp is full", "/src/calc.py is wrong", "/mend"):
        editor.prompt(typed, steps=[DONE])
    assert [request.last for request in pit.server.requests] == ["/tmp is full", "/src/calc.py is wrong", "Mend it."]


def test_commands_and_arithmetic(pit, launch):
    pit.write(".claude/commands/mend.md", "---\ndescription: Mend a file\n---\nMend $ARGUMENTS with care.")
    editor = launch()
    editor.new()
    editor.call("list_sessions")
    offered = editor.updates("available_commands_update")[0]["availableCommands"]
    assert [command["name"] for command in offered] == ["compact", "cost", "mend", "undo"]
    assert [message.get("method") for message in editor.received[:2]] == [None, None]  # the id came first

    def answer(text, *steps):
        assert editor.prompt(text, steps=steps).stop_reason == "end_turn"
        return editor.text()

    assert answer("6 * 7") == "42"
    assert answer("/compact") == "There is too little to compact."
    answer("/mend calc.py", FIX, bash("seq 3000"), bash("seq 3001"), bash("seq 3002"), DONE)
    assert pit.server.requests[0].last == "Mend calc.py with care."
    assert "$0.000700; 5 requests" in answer("/cost")
    assert "1 path. calc.py" in answer("/undo")
    assert pit.read("calc.py") == BUGGY
    with refused("takes --redo"):
        answer("/undo everything")
    answer("/undo --redo")
    assert pit.read("calc.py") == FIXED
    assert "Compacted from about" in answer("/compact the sign", say("The sign was mended."))
    logged = [event["text"] for event in pit.events("fast_path")]
    assert logged == ["6 * 7", "/compact", "/cost", "/undo", "/undo --redo", "/compact the sign"]


def test_the_editors_mcp_servers_are_the_sessions(pit, launch):
    editor = launch(capabilities=schema.ClientCapabilities(session={"notices": {}}))
    with web_server() as url:
        local = schema.McpServerStdio(name="local", env=[], **quick_server())
        gone = schema.McpServerStdio(name="gone", command="no-such-program", args=[], env=[])
        editor.new([local, gone, schema.HttpMcpServer(name="web", url=url, headers=[])])
        steps = [call("mcp__local__look", text="here"), call("mcp__web__add", a=2, b=3), call("mcp__gone__any"), DONE]
        editor.prompt("use them", steps=steps)
        editor.call("close_session", session_id=editor.session)
    assert [result.splitlines()[0] for result in pit.results()[:2]] == ['{"text": "here"}', "5"]
    assert any("no-such-program" in notice["title"] for notice in editor.updates("notice"))
    assert "no-such-program" not in editor.text()
    with refused("needs a command or a url"):
        editor.new([schema.SseMcpServer(name="blank", url=" ", headers=[])])


def test_quoted_text_is_not_markup():
    assert plain("![a](b) <i> `x[0]` \x1b[31m`") == r"!\[a\](b) \<i\> `x[0]` \`"
