"""What is sent on each wire."""

import pytest

from hames.core.events import Image, Shape, ToolResult
from tests.models.support import PATH_SCHEMA
from tests.scripted import Call, Turn, call, say
from tests.scripted.referee import check_request

MARKER = {"type": "ephemeral"}
TWO_CALLS = Turn(calls=[Call("read", {"path": "a.png"}), Call("read", {"path": "b.py"})])
CAP_FIELD = {"chat": "max_tokens", "responses": "max_output_tokens", "messages": "max_tokens"}


def test_a_plain_request_has_few_fields(talk, server, wire):
    server.script(say("Hi."))
    talk(wire=wire).ask()

    assert (
        server.requests[0].body.keys() - {"model", "stream", "tools"}
        == {
            "chat": {"messages", "stream_options"},
            "responses": {"instructions", "input", "store", "include", "prompt_cache_key"},
            "messages": {"system", "messages", "max_tokens"},
        }[wire]
    )
    check_request(server.requests[0])


def test_responses_keeps_nothing_at_the_provider_and_names_its_cache(talk, server):
    server.script(say("Hi."))
    talk(wire="responses").ask()

    body = server.requests[0].body
    assert (body["store"], body["include"], body["prompt_cache_key"]) == (False, ["reasoning.encrypted_content"], "key")
    assert body["tools"][0]["strict"] is False


def test_cache_markers_sit_on_the_system_prompt_and_the_tail_alone(talk, server):
    server.script(TWO_CALLS, say("One."), say("Two."))
    conversation = talk(wire="messages")
    for _ in range(3):
        conversation.ask()

    for request in server.requests:
        *earlier, tail = [block for message in request.messages for block in message["content"]]
        assert request.body["system"][0]["cache_control"] == tail["cache_control"] == MARKER
        assert not any("cache_control" in block for block in earlier)
        check_request(request)


@pytest.mark.parametrize(
    ("wire", "effort", "expected"),
    [
        ("chat", "high", {"reasoning_effort": "high"}),
        ("responses", "high", {"reasoning": {"effort": "high"}}),
        ("messages", "high", {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}),
        ("messages", "none", {"thinking": {"type": "disabled"}}),
    ],
)
def test_effort_takes_the_form_of_its_wire(talk, server, wire, effort, expected):
    server.script(say("Hi."))
    talk(wire=wire, effort=effort).ask()

    assert server.requests[0].body.items() >= expected.items()
    check_request(server.requests[0])


def test_a_schema_is_forced(talk, server, wire):
    server.script(say('{"path": "a"}'))
    talk(wire=wire).ask(shape=Shape(schema=PATH_SCHEMA))

    named = {"name": "turn", "strict": True, "schema": PATH_SCHEMA}
    expected = {
        "chat": {"response_format": {"type": "json_schema", "json_schema": named}},
        "responses": {"text": {"format": {"type": "json_schema", **named}}},
        "messages": {"output_config": {"format": {"type": "json_schema", "schema": PATH_SCHEMA}}},
    }[wire]
    assert server.requests[0].body.items() >= expected.items()
    check_request(server.requests[0])


def test_a_grammar_is_sent_where_it_can_be_and_never_as_an_empty_schema(talk, server, wire):
    server.script(say("yes"))
    talk(wire=wire).ask(shape=Shape(grammar='root ::= "yes"'))

    body = server.requests[0].body
    assert body.get("grammar") == (None if wire == "messages" else 'root ::= "yes"')
    assert not body.keys() & {"response_format", "text", "output_config"}


@pytest.mark.parametrize("takes_images", [True, False])
def test_an_image_goes_only_to_a_seat_that_takes_it(talk, server, wire, takes_images):
    server.script(TWO_CALLS, say("A dot."), say("Done."))
    conversation = talk(wire=wire, images=takes_images)
    first = conversation.ask().calls[0]
    conversation.messages[-2] = ToolResult(first.id, "a.png", image=Image("image/png", "PIXELS"))
    conversation.ask()
    conversation.ask()

    sent = "'media_type': 'image/png', 'data': 'PIXELS'" if wire == "messages" else "data:image/png;base64,PIXELS"
    assert str(server.requests[2].body).count(sent) == takes_images
    assert server.requests[2].results == ["a.png", "x = 1"]
    check_request(server.requests[2])


def test_empty_tool_output_gets_a_placeholder(talk, server, wire):
    server.script(call("read", path="a"), say("Done."))
    conversation = talk(wire=wire)
    asked = conversation.ask().calls[0]
    conversation.messages[-1] = ToolResult(asked.id, "", failed=True)
    conversation.ask()

    assert server.requests[1].results == ["(no output)"]
    check_request(server.requests[1])


def test_a_seat_adds_fields_but_cannot_raise_the_cap(talk, server, wire):
    server.script(say("Hi."))
    talk(wire=wire, body={"service_tier": "auto", CAP_FIELD[wire]: 9000}).ask(max_output=300)

    assert server.requests[0].body.items() >= {"service_tier": "auto", CAP_FIELD[wire]: 300}.items()


@pytest.mark.parametrize(
    ("seat", "expected"),
    [
        ({}, {"authorization": "Bearer k"}),
        ({"api_key": None}, {}),
        ({"api_key_header": "Api-Key"}, {"api-key": "k"}),
        (
            {"wire": "messages", "provider": "anthropic"},
            {"authorization": "Bearer k", "anthropic-version": "2026-10-21"},
        ),
        ({"wire": "messages"}, {"authorization": "Bearer k", "x-api-key": "k", "anthropic-version": "2023-06-01"}),
        (
            {"wire": "messages", "api_key_header": "x-api-key", "headers": {"Anthropic-Version": "2030-01-01"}},
            {"x-api-key": "k", "anthropic-version": "2030-01-01"},
        ),
    ],
)
def test_the_key_and_version_headers(talk, server, seat, expected):
    server.script(say("Hi."))
    talk(**{"api_key": "k"} | seat).ask()

    usual = ("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent")
    assert {name: value for name, value in server.requests[0].headers.items() if name not in usual} == expected


@pytest.mark.parametrize(("tail", "query"), [("/", ""), ("/chat/completions", ""), ("?version=1", "?version=1")])
def test_base_url_may_be_written_loosely(talk, server, tail, query):
    server.script(say("Hi."))
    talk(server.url + tail).ask()

    assert server.requests[0].path == f"/v1/chat/completions{query}"
