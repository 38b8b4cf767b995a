"""What each provider wants on the chat wire."""

import pytest

from hames.core.events import Shape
from tests.models.support import PATH_SCHEMA, chat_stream, work
from tests.scripted import call, say

KEPT_THINKING = {"tool_stream": True, "thinking": {"type": "enabled", "clear_thinking": False}}
A_CALL = {"index": 0, "id": "1", "type": "function", "function": {"name": "read", "arguments": '{"path":"a"}'}}


@pytest.mark.parametrize(
    ("provider", "settings", "expected"),
    [
        ("openai", {"wire": "chat", "max_output": 500}, {"max_completion_tokens": 500}),
        ("deepseek", {"effort": "max"}, {"max_tokens": 32_000, "reasoning_effort": "max"}),
        ("deepseek", {"effort": "none"}, {"max_tokens": 32_000, "thinking": {"type": "disabled"}}),
        ("zai", {}, {"max_tokens": 32_000, **KEPT_THINKING}),
        ("zai", {"effort": "none"}, {"max_tokens": 32_000, "tool_stream": True, "thinking": {"type": "disabled"}}),
        ("openrouter", {"effort": "low"}, {"max_tokens": 32_000, "reasoning": {"effort": "low"}}),
        ("openrouter", {"model": "anthropic/x"}, {"max_tokens": 32_000, "cache_control": {"type": "ephemeral"}}),
        ("gemini", {}, {}),
        ("ollama", {}, {}),
        ("ollama", {"max_output": 500}, {"max_tokens": 500}),
    ],
)
def test_a_provider_brings_its_dialect_to_any_base_url(pit, server, monkeypatch, provider, settings, expected):
    monkeypatch.setenv("TEST_KEY", "dummy")
    pit.configure(provider=provider, api_key_env="TEST_KEY", **settings)
    server.script(say("Hi."))
    work(pit)

    usual = ("model", "messages", "tools", "stream", "stream_options")
    assert {key: value for key, value in server.requests[0].body.items() if key not in usual} == expected


@pytest.mark.parametrize("provider", ["deepseek", "zai"])
def test_a_provider_that_refuses_schemas_is_asked_for_any_object(talk, server, provider):
    server.script(say("{}"))
    talk(provider=provider).ask(shape=Shape(schema=PATH_SCHEMA))

    assert server.requests[0].body["response_format"] == {"type": "json_object"}


def replayed(conversation, server, step):
    server.script(step, say("Done."))
    conversation.ask()
    conversation.ask()
    return server.requests[1].messages[2]


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_reasoning_is_shown_as_thinking_and_goes_back_in_its_own_field(talk, server, field):
    conversation = talk()
    stream = chat_stream({field: "", "content": None}, {field: "Let me "}, {field: "look."}, {"tool_calls": [A_CALL]})

    message = replayed(conversation, server, stream)

    assert (message[field], message["content"]) == ("Let me look.", "")
    assert [delta.text for delta in conversation.deltas if delta.thinking] == ["Let me ", "look."]


def test_deepseek_gets_a_reasoning_field_on_a_turn_that_had_none(talk, server):
    assert replayed(talk(provider="deepseek"), server, call("read", path="a"))["reasoning_content"] == ""


def test_openrouter_gets_its_reasoning_blocks_back_whole(talk, server):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "index": 1, "data": "xyz"}
    pieces = [text | {"text": "Let me "}, text | {"text": "look."}, text | {"signature": "sig"}, sealed]
    stream = chat_stream(*({"reasoning_details": [piece]} for piece in pieces), {"tool_calls": [A_CALL]})

    message = replayed(talk(provider="openrouter"), server, stream)

    assert message["reasoning_details"] == [text | {"text": "Let me look.", "signature": "sig"}, sealed]


@pytest.mark.parametrize("vendor", ["google", "vertex"])
def test_gemini_gets_its_signatures_back(talk, server, vendor):
    extra = {"extra_content": {vendor: {"thought_signature": "sig"}}}

    message = replayed(talk(provider="gemini"), server, chat_stream({"tool_calls": [A_CALL | extra], **extra}))

    assert message["tool_calls"][0]["extra_content"] == message["extra_content"] == extra["extra_content"]


@pytest.mark.parametrize(
    ("provider", "field", "expected"),
    [
        ("deepseek", "reasoning_content", "''"),
        ("gemini", "extra_content", "{'google': {'thought_signature': 'skip_thought_signature_validator'}}"),
    ],
)
def test_another_models_call_gets_what_the_provider_insists_on(talk, server, provider, field, expected):
    server.script(call("read", path="a"), say("Done."))
    before, after = talk(wire="messages"), talk(provider=provider)
    before.ask()
    after.messages = before.messages
    after.ask()

    assert f"'{field}': {expected}" in str(server.requests[1].messages[2])
