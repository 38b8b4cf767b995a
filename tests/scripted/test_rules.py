"""Each of the server's rules refuses what it should, and so does the referee."""

import json

import pytest

from tests.scripted import Call, Received, ScriptedServer, Turn, call, say
from tests.scripted.client import Client, connect
from tests.scripted.referee import check_request
from tests.scripted.wires import WIRES

ASIDE = {"role": "user", "content": "By the way"}
MARKER = {"cache_control": {"type": "ephemeral"}}
THOUGHTFUL_CALL = Turn(reasoning="Look first.", calls=[Call("read", {"path": "a.py"})])
THOUGHTFUL_ANSWER = say("Yes.", reasoning="Look first.")

every_wire = pytest.mark.parametrize("wire", WIRES)


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


def after(server, wire, *turns):
    """A client that has taken these turns. Every later request gets a plain answer."""
    server.script(*turns, *[say("Fine.")] * 5)
    client = Client(server, wire)
    for _ in turns:
        client.take_turn()
    return client


def refusal(client, body=None, **fields):
    """The reason given for refusing this request, or "" if it was accepted."""
    response = client.post_bytes(body) if body else client.post(**fields)
    reply = json.load(response)
    if response.status == 200:
        return ""
    assert (response.status, reply["error"]["message"]) == (400, client.server.refusals[-1])
    return reply["error"]["message"]


def text_block(text, **extra):
    return {"type": "text", "text": text, **extra}


def drop_reasoning(client):
    if client.wire == "chat":
        del client.messages[1]["reasoning_content"]
    elif client.wire == "responses":
        del client.messages[1]
    else:
        del client.messages[1]["content"][0]


@every_wire
def test_a_call_needs_its_result(server, wire):
    client = after(server, wire, call("read"))
    client.messages.pop()
    assert "tool call without its result" in refusal(client)


@every_wire
def test_a_result_needs_its_call(server, wire):
    client = after(server, wire, call("read"))
    del client.messages[1]
    assert "tool result without its call" in refusal(client)


@every_wire
def test_a_call_has_one_result(server, wire):
    client = after(server, wire, call("read"))
    client.messages.append(client.messages[-1])
    assert "tool result without its call" in refusal(client)


@every_wire
def test_only_responses_lets_a_message_come_between_call_and_result(server, wire):
    client = after(server, wire, call("read"))
    client.messages.insert(2, ASIDE)
    assert bool(refusal(client)) == (wire != "responses")


@every_wire
def test_call_ids_are_unique(server, wire):
    client = after(server, wire, call("read"))
    client.messages += client.messages[1:]
    assert "duplicate call ids" in refusal(client)


@every_wire
def test_earlier_messages_are_repeated(server, wire):
    client = after(server, wire, say("One"), say("Two"))
    client.messages[2]["content"] = "Stop"
    assert "rewritten history: entry 2" in refusal(client)
    del client.messages[1:]
    assert "rewritten history: entry 1" in refusal(client)
    server.forget()
    assert refusal(client) == ""


@pytest.mark.parametrize(
    ("wire", "key", "value"),
    [
        ("chat", "tools", [{"type": "function", "function": {"name": "read"}}]),
        ("responses", "instructions", "Be brief."),
        ("messages", "system", "Be brief."),
    ],
)
def test_tools_and_system_are_repeated(server, wire, key, value):
    assert refusal(after(server, wire, say("One")), **{key: value}) == f"rewritten history: {key}"


@every_wire
def test_markers_and_the_form_of_text_are_no_rewrite(server, wire):
    client = after(server, wire, say("One"), say("Two"))
    client.messages[2]["content"] = [text_block("Go on", **MARKER)]
    assert refusal(client) == ""


def test_a_block_added_to_the_last_message_is_no_rewrite(server):
    client = after(server, "messages", call("read"))
    assert refusal(client) == ""
    client.messages[-1]["content"].append(text_block("Also this"))
    assert refusal(client) == ""
    assert (server.requests[-1].results, server.requests[-1].last) == (["ok"], "Also this")


@every_wire
def test_conversations_interleave_and_retry(server, wire):
    server.script(*[THOUGHTFUL_CALL] * 6)
    one, other = Client(server, wire, "One"), Client(server, wire, "Other")
    for client in (one, other, one, other):
        client.take_turn()
    assert (refusal(one), refusal(one)) == ("", "")


def test_a_refused_request_takes_no_step(server):
    server.script(say("Kept"))
    client = Client(server, "responses")
    assert refusal(client, store=True)
    assert b"Kept" in client.post().read()
    assert len(server.requests) == 2


@every_wire
@pytest.mark.parametrize("turn", [THOUGHTFUL_CALL, THOUGHTFUL_ANSWER])
def test_reasoning_comes_back_to_the_model_that_wrote_it(server, wire, turn):
    client = after(server, wire, turn)
    drop_reasoning(client)
    assert refusal(client) == "reasoning is missing from a replayed turn"
    assert refusal(client, model="another") == ""


@pytest.mark.parametrize(
    ("wire", "part"),
    [*((wire, "Look first") for wire in WIRES), ("responses", "sealed"), ("messages", "sealed")],
)
def test_reasoning_comes_back_unchanged(server, wire, part):
    client = after(server, wire, THOUGHTFUL_CALL)
    assert refusal(client, json.dumps(client.body).replace(part, "other").encode()) == "reasoning came back changed"


@every_wire
def test_a_turn_may_be_thrown_away_whole(server, wire):
    client = after(server, wire, THOUGHTFUL_CALL)
    client.messages[1:] = [ASIDE]
    assert refusal(client) == ""


def test_a_new_history_drops_its_thinking_blocks(server):
    client = after(server, "messages", THOUGHTFUL_CALL)
    client.messages[0]["content"] = "A summary"
    assert refusal(client) == "a thinking block is bound to a different history"
    drop_reasoning(client)
    assert refusal(client) == ""


def test_a_reasoning_item_keeps_the_item_after_it(server):
    client = after(server, "responses", THOUGHTFUL_ANSWER)
    del client.messages[2]
    assert "reasoning item without the item that followed it" in refusal(client)


def test_replayed_chat_arguments_are_json(server):
    client = after(server, "chat", Turn(calls=[Call("read", '{"pa')], stop="length"))
    assert "not valid JSON" in refusal(client)


def test_responses_are_not_stored(server):
    client = after(server, "responses")
    del client.body["store"]
    assert refusal(client) == "store must be false"


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"max_tokens": None}, "max_tokens is required"),
        ({"temperature": 1}, "does not take ['temperature']"),
        ({"messages": []}, "no messages"),
        ({"messages": [{"role": "user", "content": []}]}, "empty content"),
        ({"messages": [{"role": "user", "content": ""}]}, "empty content"),
        ({"messages": [{"role": "user", "content": [text_block(" ")]}]}, "a text block is empty"),
        ({"messages": [{"role": "user"}]}, "malformed request"),
        ({"system": [text_block("")]}, "a text block is empty"),
        ({"system": [text_block("Rule", **MARKER)] * 4, **MARKER}, "5 cache markers"),
    ],
)
def test_messages_refuses(server, fields, reason):
    assert reason in refusal(after(server, "messages"), **fields)


def test_messages_takes_four_markers_and_sampling_under_the_old_version(server):
    client = after(server, "messages")
    client.headers["anthropic-version"] = "2023-06-01"
    assert refusal(client, system=[text_block("Rule", **MARKER)] * 4, temperature=0) == ""
    client.headers.clear()
    assert "anthropic-version" in refusal(client)


def test_messages_tool_blocks_are_well_formed(server):
    client = after(server, "messages", call("read"))
    body = json.dumps(client.body)
    assert "bad characters" in refusal(client, body.replace("call_", "call.").encode())
    assert "not an object" in refusal(client, body.replace('"input": {}', '"input": "{}"').encode())
    client.messages[-1]["content"].insert(0, text_block("First"))
    assert "must come first" in refusal(client)


@every_wire
@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b'{"model": ', "not valid UTF-8 JSON"),
        (b'{"model": "\xff"}', "not valid UTF-8 JSON"),
        (b'{"model": NaN}', "not valid UTF-8 JSON"),
        (b'{"model": "\\ud800"}', "lone surrogate"),
        (b"[]", "not a JSON object"),
        (b"{}", "model is required"),
    ],
)
def test_the_body_is_clean_json(server, wire, body, reason):
    assert reason in refusal(after(server, wire), body)


def test_an_unknown_path_is_refused(server):
    connection = connect(server)
    connection.request("POST", "/v1/completions", b"{}")
    assert connection.getresponse().status == 404
    connection.close()
    assert server.refusals == ["no such endpoint: POST /v1/completions"]


@every_wire
def test_the_referee_passes_a_faithful_replay_and_names_an_unknown_key(server, wire):
    client = after(server, wire, THOUGHTFUL_CALL, THOUGHTFUL_ANSWER)
    assert refusal(client) == ""
    check_request(server.requests[-1])
    assert refusal(client, max_tokns=5) == ""
    with pytest.raises(AssertionError, match="max_tokns"):
        check_request(server.requests[-1])


@pytest.mark.parametrize(
    ("wire", "fields", "named"),
    [
        ("chat", {"max_tokens": "5"}, "max_tokens"),
        ("chat", {"messages": [{"role": "tool", "content": "ok"}]}, "tool_call_id"),
        ("chat", {"messages": [{"role": "assistant", "tool_calls": [{"id": "a", "type": "function"}]}]}, "function"),
        ("chat", {"tools": {}}, "tools"),
        ("responses", {"tools": [{"type": "function", "name": "read", "parameters": {}}]}, "strict"),
        ("responses", {"input": [{"role": "user", "content": [text_block("Hi")]}]}, "input"),
        ("messages", {"tools": [{"name": "read", "parameters": {}}]}, "input_schema"),
        ("messages", {"messages": [{"role": "user", "content": [{"type": "tool_result"}]}]}, "tool_use_id"),
        ("messages", {"system": [text_block("Rule", cache_control={"type": "forever"})]}, "cache_control"),
    ],
)
def test_the_referee_rejects(server, wire, fields, named):
    with pytest.raises(AssertionError, match=named):
        check_request(Received("", wire, {}, Client(server, wire).body | fields | {"stream": True}, 0.0))
