"""What passes, with the vendors' own clients as referees."""

import json

import anthropic
import openai
import pytest

from tests.guests.gateway.support import CAP, KEY, body_for, events_of
from tests.scripted import Call, Fail, Raw, Turn, Usage, say

USAGE = Usage(1000, 2000, 300, 40, 7)
BUCKETS = ("input", "cache_read", "cache_write", "output", "reasoning")
REFUSED = (openai.APIStatusError, anthropic.APIStatusError)


def heard(client, wire, streamed=False):
    """The text and the one call's arguments, as the vendor's client understands them."""
    body = body_for(wire)
    api = client.chat.completions if wire == "chat" else getattr(client, wire)
    if streamed:
        with api.stream(**body) as stream:
            final = {"chat": "completion", "responses": "response", "messages": "message"}[wire]
            reply = getattr(stream, f"get_final_{final}")()
    else:
        reply = api.create(**body)
    if wire == "chat":
        return reply.choices[0].message.content, json.loads(reply.choices[0].message.tool_calls[0].function.arguments)
    if wire == "responses":
        return reply.output_text, json.loads(reply.output[-1].arguments)
    return reply.content[0].text, reply.content[-1].input


@pytest.mark.parametrize("streamed", [True, False])
def test_a_reply_reaches_the_client_and_the_ledger(gate, pit, server, wire, streamed):
    server.script(Turn("Grüße 🙂", [Call("read", {"path": "a"})], usage=USAGE))

    assert heard(gate.client(wire), wire, streamed) == ("Grüße 🙂", {"path": "a"})

    (row,) = pit.ledger()
    assert [row[bucket] for bucket in BUCKETS] == [1000, 2000, 300, 40, 7]
    assert (row["status"], row["model"], row["agent"], row["cost_usd"]) == ("ok", "test-model", "gateway", 0.00338)


@pytest.mark.parametrize("streamed", [True, False])
def test_a_refusal_for_the_budget_is_the_wires_own_error_and_is_not_retried(open_gateway, server, wire, streamed):
    gate = open_gateway(max_usd=0)

    with pytest.raises((openai.BadRequestError, anthropic.BadRequestError), match="Raise it with --max-usd") as refusal:
        heard(gate.client(wire), wire, streamed)

    error = refusal.value.body["error"] if wire == "messages" else refusal.value.body
    assert error["type"] == "invalid_request_error"
    assert (len(gate.events("request_failed")), server.requests) == (1, [])


@pytest.mark.parametrize("token", ["wrong", KEY])
def test_nothing_passes_without_the_token(gate, pit, server, wire, token):
    with pytest.raises((openai.AuthenticationError, anthropic.AuthenticationError), match="token is missing or wrong"):
        heard(gate.client(wire, token), wire)

    assert gate.send(wire, b"{}", authorization="").status == 401
    assert (server.requests, pit.ledger()) == ([], [])


def test_a_wire_that_the_seat_lacks_is_explained(open_gateway, server):
    with pytest.raises(anthropic.BadRequestError, match="speaks chat, and not messages"):
        heard(open_gateway(wires=None).client("messages"), "messages")

    assert server.requests == []


def test_a_base_url_without_v1_passes_too(gate, server):
    server.script(say("Hi"))
    connection = gate.connect()

    connection.request("POST", "/chat/completions", json.dumps(body_for("chat")), {"x-api-key": gate.token})

    assert (connection.getresponse().status, len(server.requests)) == (200, 1)


def test_the_one_model_is_listed_and_other_paths_are_not_found(gate, server):
    assert [[model.id for model in gate.client(wire).models.list()] for wire in ("chat", "messages")] == [
        ["test-model"]
    ] * 2
    with pytest.raises(anthropic.NotFoundError) as refusal:
        gate.client("messages").messages.count_tokens(model="m", messages=[])
    assert refusal.value.body["type"] == "error"
    with pytest.raises(openai.NotFoundError, match="passes only"):
        gate.client("responses").responses.delete("resp_1")
    assert server.refusals == []


@pytest.mark.parametrize("status", [400, 401, 429, 500])
def test_a_providers_error_passes_without_the_key_and_costs_nothing(gate, pit, server, wire, status):
    headers = {"retry-after": "7", "x-seen": KEY, "set-cookie": "a=b"}
    server.script(Fail(status, {"error": {"message": f"No good: {KEY}"}}, headers))

    with pytest.raises(REFUSED, match=r"No good: \[key\]") as refusal:
        heard(gate.client(wire).with_options(max_retries=0), wire)

    returned = refusal.value.response.headers
    assert (refusal.value.status_code, returned["retry-after"], returned["x-seen"]) == (status, "7", "[key]")
    assert "set-cookie" not in returned
    assert [(row["status"], row["cost_usd"]) for row in pit.ledger()] == [("refused", 0)]
    assert KEY not in str(gate.events("request_failed"))


def test_a_key_quoted_inside_a_stream_is_hidden_however_it_is_split(open_gateway, provider):
    gate = open_gateway(base_url=provider.url, headers={"X-Api-Token": "second-secret"})
    event = b'data: {"error": {"message": "%b, second-secret"}}\n\n' % KEY.encode()

    for cut in range(1, len(event)):
        provider.answer = [event[:cut], event[cut:]].copy
        assert gate.ask(stream=True) == (200, b'data: {"error": {"message": "[key], [key]"}}\n\n')


def test_a_placeholder_key_that_the_guest_wrote_itself_comes_back(gate, server):
    server.script(say(f"key = {KEY}"))

    assert KEY.encode() in gate.ask(messages=[{"role": "user", "content": f"Set it to {KEY}"}])[1]


def test_the_provider_gets_its_key_and_the_guests_headers_but_never_the_token(gate, server, wire):
    server.script(say("Hi"))
    headers = {"anthropic-beta": "one,two", "x-goog-api-key": gate.token, "x-api-key": gate.token, "cookie": "a=b"}

    gate.send(wire, json.dumps(body_for(wire)), query="?beta=true", **headers).read()

    (seen,) = server.requests
    assert (seen.headers["authorization"], seen.headers["anthropic-beta"]) == (f"Bearer {KEY}", "one,two")
    assert seen.path.endswith("?beta=true")
    assert (gate.token in str(seen.headers), "cookie" in seen.headers) == (False, False)


def test_bytes_pass_unchanged_both_ways(open_gateway, provider, wire):
    chunks = [b": a comment\r\n\r\n", *events_of(wire, say("é")), b": and more\n\n"]
    provider.answer, provider.headers["request-id"] = chunks.copy, "req_7"
    odd = '[ {"role" :"user", "content":"\\u00e9 é \\/", "n": 1.50e0, "big": 123456789012345678901234567890} ]'
    body = f'{{"model":"test-model","messages":{odd},"unheard_of":{{"b": 1,"a":1e999}}}}'.encode()
    gate = open_gateway(base_url=provider.url)

    response = gate.send(wire, body)

    assert (response.read(), response.headers["request-id"], provider.last_body) == (b"".join(chunks), "req_7", body)
    assert len(gate.events("reply")) == 1


def test_every_call_is_pinned_to_the_seats_model_and_cap(open_gateway, server, wire):
    server.script(say("Hi"), say("Hi"))
    gate = open_gateway(max_output=500)

    gate.ask(wire, model="dearer", models=["dearest"], fallbacks=[{"model": "dearest"}])
    gate.ask(wire, **{CAP[wire]: 7})

    pinned = body_for(wire, model="test-model")
    assert [seen.body for seen in server.requests] == [pinned | {CAP[wire]: 500}, pinned | {CAP[wire]: 7}]


def test_a_chat_stream_is_made_to_say_what_it_cost(gate, pit, server):
    server.script(say("Hi"))

    gate.ask(stream=True, stream_options={"include_usage": False})

    assert pit.ledger()[0]["output"] == 20


def test_thinking_is_fitted_to_a_lowered_cap_only(open_gateway, server):
    server.script(say("Hi"), say("Hi"))
    gate = open_gateway(max_output=2000)

    for cap in (9000, 1500):
        gate.ask("messages", max_tokens=cap, thinking={"type": "enabled", "budget_tokens": 8000})

    assert [seen.body["thinking"]["budget_tokens"] for seen in server.requests] == [1999, 8000]


def test_each_wire_goes_to_its_own_address(open_gateway, server, provider):
    server.script(Raw(*events_of("chat", say("near"))))
    provider.answer = events_of("messages", say("far")).copy
    gate = open_gateway(wire_urls={"messages": provider.url})

    assert (gate.ask("chat", stream=True)[0], gate.ask("messages", stream=True)[0]) == (200, 200)
    assert [event["text"] for event in gate.events("reply")] == ["near", "far"]
