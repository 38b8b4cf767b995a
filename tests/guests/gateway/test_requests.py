"""Requests that are malformed, too large or oddly framed."""

import gzip
import json

import pytest

from hames.guests.gateway.server import MAX_REQUEST_BYTES
from tests.guests.gateway.support import body_for
from tests.scripted import say

BODY = json.dumps(body_for("chat")).encode()
CHUNKED = "transfer-encoding: chunked"
MALFORMED = [
    *(b"", b"{", b"[]", b"null", b'{"a": NaN}', b'{"a": "\xff"}', b'{"a":' + b"[" * 100_000),
    *(b'{"max_tokens": "9"}', b'{"max_tokens": 1%b}' % (b"0" * 400), b'{"tools": 1}', b'{"n": "2"}', b'{"stream": 1}'),
    *(b'{"tool_choice": 1e999}', b'{"reasoning": {"effort": 1e999}}', b'{"output_config": [1e999]}'),
]


@pytest.mark.parametrize("max_usd", [None, 1])
def test_a_malformed_body_is_refused_and_the_connection_goes_on(open_gateway, server, pit, wire, max_usd):
    gate = open_gateway(max_usd=max_usd)
    connection = gate.connect()

    for body in MALFORMED:
        response = gate.send(wire, body, connection)
        assert (response.status, json.load(response)["error"]["message"][:31]) == (
            400,
            "hames: The request is not valid",
        ), body[:40]

    assert (server.requests, pit.ledger()) == ([], [])
    server.script(say("Hi"))
    assert gate.send(wire, json.dumps(body_for(wire)), connection).status == 200


@pytest.mark.parametrize("messages", [None, 7, "text", [7, None, {"role": 7, "content": [7]}], {"a": 1}])
def test_a_history_of_any_shape_is_the_providers_to_judge(open_gateway, server, wire, messages):
    server.script(say("Hi"))
    gate = open_gateway(max_usd=1)

    assert gate.ask(wire, messages=messages)[0] == 200
    assert len(gate.events("reply")) == 1


def test_half_an_emoji_is_mended(gate, server):
    server.script(say("Hi"))

    assert gate.ask(messages=[{"role": "user", "content": "a \ud83d"}])[0] == 200
    assert server.requests[0].body["messages"][0]["content"] == "a \ufffd"


@pytest.mark.parametrize(
    ("head", "body", "status"),
    [
        (f"content-length: {MAX_REQUEST_BYTES + 1}", b"{" * 500_000, 413),
        (CHUNKED, b"1\r\n{\r\n%x\r\n" % MAX_REQUEST_BYTES, 413),
        ("accept: */*", BODY, 400),
        ("content-length: -1", BODY, 400),
        ("content-length: many", BODY, 400),
        (f"content-length: {len(BODY) + 1}", BODY, 400),
        (CHUNKED, b"zz\r\n", 400),
        (CHUNKED, b"1\r\n{}}\r\n0\r\n\r\n", 400),
        (CHUNKED, b"2\r\n{}\r\n", 400),
        ("content-encoding: gzip\r\ncontent-length: 9", gzip.compress(BODY), 415),
    ],
    ids=lambda value: "body" if isinstance(value, bytes) else None,
)
def test_a_request_that_is_too_large_or_badly_framed_is_refused(gate, server, head, body, status):
    answer = gate.raw(head, body)

    assert answer.startswith(b"HTTP/1.1 %d " % status)
    assert json.loads(answer.partition(b"\r\n\r\n")[2])["error"]["message"].startswith("hames: ")
    assert server.requests == []


def test_a_chunked_request_passes_with_its_extensions_and_trailers(gate, server):
    server.script(say("Hi"))
    chunks = b"9;a=b\r\n%b\r\n%x\r\n%b\r\n0\r\nchecksum: 1\r\n\r\n" % (BODY[:9], len(BODY) - 9, BODY[9:])

    answer = gate.raw(CHUNKED, chunks)

    assert answer.startswith(b"HTTP/1.1 200 ")
    assert answer.endswith(b"\r\n0\r\n\r\n")
    assert server.requests[0].body == body_for("chat", model="test-model")
