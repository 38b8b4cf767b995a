"""A reply goes back unchanged to the model that made it, and in a plain form to any other."""

import re
from itertools import product

import pytest

from tests.models.support import chat_stream, messages_stream, responses_stream, work
from tests.scripted import Call, Turn, say
from tests.scripted.referee import check_request

WIRES = ["chat", "responses", "messages"]
THOUGHT = Turn("Looking.", [Call("read", {"path": "calc.py"})], reasoning="A private thought.")


def calls_on(wire, *calls):
    """A stream of these (id, name) calls, with no arguments."""
    if wire == "chat":
        parts = [{"index": n, "id": id_, "function": {"name": name}} for n, (id_, name) in enumerate(calls)]
        return chat_stream({"tool_calls": parts})
    if wire == "responses":
        return responses_stream(*({"type": "function_call", "call_id": id_, "name": name} for id_, name in calls))
    return messages_stream(*([{"type": "tool_use", "id": id_, "name": name, "input": {}}] for id_, name in calls))


def test_reasoning_and_its_seal_go_back_across_turns_and_a_resume(pit, server, wire):
    pit.configure(wire=wire)
    server.script(THOUGHT, say("It subtracts.", reasoning="Another."), say("Yes."))

    work(pit, "And now?", resume=work(pit).session)

    sent = str(server.requests[2].body)
    assert "A private thought." in sent
    assert "Another." in sent
    assert sent.count("/==") == (0 if wire == "chat" else 2)
    assert re.findall(r"'phase': '(\w+)'", sent) == (["commentary", "final_answer"] if wire == "responses" else [])
    for request in server.requests:
        check_request(request)


@pytest.mark.parametrize(("first", "second"), list(product(WIRES, WIRES)))
def test_another_seat_takes_over_without_the_reasoning(pit, server, first, second):
    pit.configure(f'[seats.other]\nmodel = "other"\nbase_url = "{server.url}"\nwire = "{second}"', wire=first)
    server.script(THOUGHT, say("It subtracts.", reasoning="A private thought."), THOUGHT, say("Yes."), say("Back."))

    session = work(pit).session
    taken_over = work(pit, "Sure?", resume=session, seat="other")
    handed_back = work(pit, "Again?", resume=session, seat="test")

    assert (taken_over.answer, handed_back.answer) == ("Yes.", "Back.")
    sent = str(server.requests[2].body)
    assert all(text in sent for text in ("Looking.", "return a - b", "It subtracts."))
    assert not re.search("private|sealed", sent)
    for request in server.requests:
        check_request(request)


def test_foreign_ids_are_made_portable_and_unique(talk, server, wire):
    odd = calls_on("responses", ("functions.read:0", "read"), ("x" * 70, "read"))
    server.script(odd, say("One."), say("Two."))
    before, after = talk(wire="responses", model="before"), talk(wire=wire)
    before.ask()
    after.messages = before.messages + before.messages[1:]  # as from a server that counts from 0 on every turn
    after.ask()
    after.ask()

    ids = set(re.findall(r"'(?:id|call_id|tool_call_id|tool_use_id)': '(.*?)'", str(server.requests[1].body)))
    assert len(ids) == 4
    assert all(re.fullmatch(r"[\w-]{1,40}", call_id) for call_id in ids)


def test_a_repeated_id_and_a_wild_name_do_not_spoil_the_history(talk, server, wire):
    server.script(calls_on(wire, ("same", "tools.read file"), ("same", "r" * 100)), say("Done."))
    conversation = talk(wire=wire)

    calls = conversation.ask().calls

    assert [(call.name, call.arguments) for call in calls] == [("tools_read_file", {}), ("r" * 64, {})]
    assert conversation.ask().text == "Done."
    assert "tools.read" not in str(server.requests[1].body)


def test_arguments_go_back_byte_for_byte(talk, server):
    spaced = '{ "path" :  "caf\\u00e9" }'
    server.script(*[Turn(calls=[Call("read", spaced)]), say("Done.")] * 2)
    for conversation in (talk(wire="chat"), talk(wire="responses")):
        conversation.ask()
        conversation.ask()

    assert server.requests[1].messages[2]["tool_calls"][0]["function"]["arguments"] == spaced
    assert server.requests[3].messages[1]["arguments"] == spaced


@pytest.mark.parametrize(
    "turn", [Turn(), Turn(" \n"), Turn(reasoning="Hm", stop="length")], ids=["empty", "blank", "only reasoning"]
)
def test_a_reply_with_nothing_in_it_can_be_sent_back(talk, server, wire, turn):
    server.script(turn, say("Done."))
    conversation = talk(wire=wire)
    conversation.ask()
    server.forget()  # reasoning that led to nothing may not come back

    assert conversation.ask().text == "Done."
    check_request(server.requests[1])


def test_anthropic_blocks_go_back_whole_and_in_order(talk, server):
    citation = {"type": "char_location", "cited_text": "x"}
    redacted, novel = {"type": "redacted_thinking", "data": "xyz"}, {"type": "novel", "payload": 1}
    stream = messages_stream(
        [{"type": "thinking", "thinking": ""}, {"type": "signature_delta", "signature": "sig"}],
        [redacted],
        [novel, {"type": "novel_delta"}],
        [{"type": "text", "text": "Hi.", "extra": 1}, {"type": "citations_delta", "citation": citation}],
    )
    server.script(stream, say("Done."))
    conversation = talk(wire="messages")
    conversation.ask()
    conversation.ask()

    assert server.requests[1].messages[1]["content"] == [
        {"type": "thinking", "thinking": "", "signature": "sig"},
        redacted,
        novel,
        {"type": "text", "text": "Hi.", "extra": 1, "citations": [citation]},
    ]
