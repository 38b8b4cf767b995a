"""The vendors' SDKs can read the scripted server, and its connections behave as scripted."""

import http.client
import json
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

import anthropic
import openai
import pytest
from anthropic.types import ErrorResponse, RawMessageStreamEvent
from openai.types import ErrorObject
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from tests.scripted import Call, Fail, Raw, ScriptedServer, Turn, Usage, call, say
from tests.scripted.client import Client, connect
from tests.scripted.referee import check_request
from tests.scripted.wires import WIRES

HELLO = [{"role": "user", "content": "Hello"}]
FULL_TURN = Turn(
    text="Two at once:\u2028caf\u00e9",
    reasoning="Both are needed.",
    calls=[Call("read", {"path": "a.py"}), Call("bash", {"command": 'echo "hi"'}), Call("list", {})],
    usage=Usage(input=100, cache_read=2000, cache_write=300, output=50, reasoning=7),
)
EVENT_TYPES = {
    "chat": TypeAdapter(ChatCompletionChunk),
    "responses": TypeAdapter(ResponseStreamEvent),
    "messages": TypeAdapter(RawMessageStreamEvent),
}
WHOLE_TYPES = {"chat": ChatCompletion, "responses": Response, "messages": anthropic.types.Message}

every_wire = pytest.mark.parametrize("wire", WIRES)


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@dataclass
class Read:
    """What an SDK made of a reply, and the messages that replay it and answer its calls."""

    turn: Turn
    replay: list[dict]


def openai_buckets(prompt, cache, output, reasoning):
    fresh = prompt - cache.cached_tokens - cache.cache_write_tokens
    return Usage(fresh, cache.cached_tokens, cache.cache_write_tokens, output, reasoning.reasoning_tokens)


def read_chat(server, messages):
    with (
        openai.OpenAI(base_url=server.url, api_key="dummy", max_retries=0) as sdk,
        sdk.chat.completions.stream(model="m", messages=messages, stream_options={"include_usage": True}) as stream,
    ):
        final = stream.get_final_completion()
    message, used = final.choices[0].message, final.usage
    calls = message.tool_calls or []
    turn = Turn(
        message.content,
        [Call(c.function.name, json.loads(c.function.arguments)) for c in calls],
        getattr(message, "reasoning_content", ""),
        openai_buckets(
            used.prompt_tokens, used.prompt_tokens_details, used.completion_tokens, used.completion_tokens_details
        ),
    )
    results = [{"role": "tool", "tool_call_id": c.id, "content": c.function.name} for c in calls]
    return Read(turn, [message.model_dump(exclude_none=True), *results])


def read_responses(server, messages):
    with (
        openai.OpenAI(base_url=server.url, api_key="dummy", max_retries=0) as sdk,
        sdk.responses.stream(model="m", input=messages, store=False) as stream,
    ):
        final = stream.get_final_response()
    calls, used = [item for item in final.output if item.type == "function_call"], final.usage
    turn = Turn(
        final.output_text,
        [Call(c.name, json.loads(c.arguments)) for c in calls],
        "".join(item.summary[0].text for item in final.output if item.type == "reasoning"),
        openai_buckets(used.input_tokens, used.input_tokens_details, used.output_tokens, used.output_tokens_details),
    )
    results = [{"type": "function_call_output", "call_id": c.call_id, "output": c.name} for c in calls]
    return Read(turn, [*(item.model_dump(exclude_none=True) for item in final.output), *results])


def read_messages(server, messages):
    with (
        anthropic.Anthropic(base_url=server.url.removesuffix("/v1"), api_key="dummy", max_retries=0) as sdk,
        sdk.messages.stream(model="m", messages=messages, max_tokens=100) as stream,
    ):
        final = stream.get_final_message()
    calls, used = [block for block in final.content if block.type == "tool_use"], final.usage
    cache = used.cache_read_input_tokens, used.cache_creation_input_tokens
    turn = Turn(
        "".join(block.text for block in final.content if block.type == "text"),
        [Call(c.name, c.input) for c in calls],
        "".join(block.thinking for block in final.content if block.type == "thinking"),
        Usage(used.input_tokens, *cache, used.output_tokens, used.output_tokens_details.thinking_tokens),
    )
    blocks = [block.model_dump(exclude_none=True) for block in final.content]
    results = [{"type": "tool_result", "tool_use_id": c.id, "content": c.name} for c in calls]
    return Read(turn, [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}])


SDK_READERS = {"chat": read_chat, "responses": read_responses, "messages": read_messages}


def data_events(stream: bytes) -> list[dict]:
    return [json.loads(line[6:]) for line in stream.split(b"\n") if line.startswith(b"data: {")]


@every_wire
def test_the_sdk_reads_a_turn_and_replays_it(server, wire):
    server.script(FULL_TURN, say("Done."))
    first = SDK_READERS[wire](server, HELLO)
    second = SDK_READERS[wire](server, HELLO + first.replay)

    assert (first.turn, second.turn) == (FULL_TURN, say("Done."))
    received = server.requests[1]
    assert (received.wire, received.headers["content-type"]) == (wire, "application/json")
    assert (received.results, received.last) == (["read", "bash", "list"], "list")
    assert received.text == "Hello\nread\nbash\nlist"
    assert server.requests[0].answered_at < received.received_at < received.answered_at
    check_request(received)


@every_wire
@pytest.mark.parametrize(
    "turn", [FULL_TURN, Turn(), say("No.", stop="refusal"), Turn(calls=[Call("bash", '{"comm')], stop="length")]
)
def test_every_event_and_whole_reply_fits_the_sdk_models(server, wire, turn):
    server.script(turn, turn)
    client = Client(server, wire)
    events = [event for event in data_events(client.post(stream=True).read()) if event.get("type") != "ping"]

    assert len(events) >= 3
    for event in events:
        EVENT_TYPES[wire].validate_python(event, strict=True)
    WHOLE_TYPES[wire].model_validate_json(client.post().read(), strict=True)


@pytest.mark.parametrize(
    ("wire", "stop", "sign"),
    [
        ("chat", "length", b'"finish_reason":"length"'),
        ("chat", "refusal", b'"finish_reason":"content_filter"'),
        ("responses", "length", b'"reason":"max_output_tokens"'),
        ("responses", "refusal", b"event: response.incomplete"),
        ("messages", "length", b'"stop_reason":"max_tokens"'),
        ("messages", "refusal", b'"stop_reason":"refusal"'),
    ],
)
def test_stop_reasons_use_the_words_of_the_wire(server, wire, stop, sign):
    server.script(say("Part", stop=stop))
    assert sign in Client(server, wire).post(stream=True).read()


@every_wire
def test_a_turn_may_have_no_usage(server, wire):
    server.script(say("Free", usage=None))
    assert b"_tokens" not in Client(server, wire).post(stream=True).read()


def test_chat_streams_usage_only_when_asked(server):
    server.script(say("Hi"))
    assert b"usage" not in Client(server, "chat").post(stream=True, stream_options=None).read()


def test_string_arguments_stream_verbatim_in_fragments(server):
    server.script(Turn(calls=[Call("bash", '{"command": "l')]))
    events = data_events(Client(server, "responses").post(stream=True).read())
    pieces = [event["delta"] for event in events if "delta" in event]
    assert len(pieces) > 1
    assert "".join(pieces) == '{"command": "l'


def test_encrypted_content_is_whole_only_when_done(server):
    server.script(say("Hi", reasoning="Hm"))
    events = data_events(Client(server, "responses").post(stream=True).read())
    added, done = (e["item"]["encrypted_content"] for e in events if e.get("item", {}).get("type") == "reasoning")
    assert added != done


@every_wire
def test_the_sdk_reads_errors(server, wire):
    sdk = anthropic if wire == "messages" else openai
    server.script(Fail(429, headers={"Retry-After": "3"}))
    with pytest.raises(sdk.RateLimitError) as limited:
        SDK_READERS[wire](server, HELLO)
    with pytest.raises(sdk.BadRequestError, match="the script ran out") as refused:
        SDK_READERS[wire](server, HELLO)

    assert limited.value.response.headers["retry-after"] == "3"
    assert server.refusals == ["the script ran out"]
    for caught in (limited, refused):
        (ErrorResponse if wire == "messages" else ErrorObject).model_validate(caught.value.body, strict=True)


@pytest.mark.parametrize(("body", "sent"), [("", b""), ("<html>", b"<html>"), ([{"error": 1}], b'[{"error":1}]')])
def test_a_failure_may_bring_its_own_body(server, body, sent):
    server.script(Fail(502, body))
    response = Client(server, "chat").post()
    assert (response.status, response.read()) == (502, sent)


def test_raw_chunks_go_as_given(server):
    server.script(Raw(b": wait\n\n", {"type": "ping"}, {"text": "\ud800"}))
    sent = Client(server, "messages").post().read()
    assert sent == b': wait\n\nevent: ping\ndata: {"type":"ping"}\n\ndata: {"text":"\\ud800"}\n\n'


@every_wire
def test_a_cut_stream_breaks_off(server, wire):
    server.script(FULL_TURN, Turn(FULL_TURN.text, FULL_TURN.calls, FULL_TURN.reasoning, cut_at=0.5))
    client = Client(server, wire)
    whole = client.post(stream=True).read().count(b"\n\n")
    with pytest.raises(http.client.IncompleteRead) as cut:
        client.post(stream=True).read()
    assert cut.value.partial.count(b"\n\n") == whole // 2


@pytest.mark.parametrize("step", [say("Hi", cut_at=0, then="hang"), Raw(then="hang")])
def test_a_hang_lasts_until_the_server_closes(step):
    with ThreadPoolExecutor() as pool:
        with ScriptedServer() as server:
            server.script(step)
            reading = pool.submit(Client(server, "chat").post(stream=True).read)
            with pytest.raises(TimeoutError):
                reading.result(timeout=0.1)
        assert isinstance(reading.exception(timeout=5), http.client.IncompleteRead)


def test_a_delay_holds_the_reply_back(server):
    server.script(say("Hi", delay=0.05))
    started = time.monotonic()
    Client(server, "chat").post().read()
    assert time.monotonic() - started >= 0.05


def test_one_connection_serves_many_requests(server):
    server.script(say("One"), Fail(500), say("Two"))
    client, seen = Client(server, "chat"), []
    with closing(connect(server)) as connection:
        for _ in range(3):
            response = client.post(connection, stream=True)
            response.read()
            seen.append((response.status, connection.sock.getsockname()))
    assert seen == [(status, seen[0][1]) for status in (200, 500, 200)]
    assert server.most_at_once == 1


def test_steps_that_are_functions_run_side_by_side(server):
    together = threading.Barrier(3, timeout=5)

    def echo(received):
        together.wait()
        return say(received.last)

    server.script(echo, echo, echo)
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda task: Client(server, "chat", task).post().read(), "abc"))
    assert [json.loads(reply)["choices"][0]["message"]["content"] for reply in replies] == ["a", "b", "c"]
    assert server.most_at_once == 3


def test_a_step_that_raises_is_a_refusal(server):
    server.script(lambda received: call("read", path=received.results[0]))
    assert Client(server, "chat").post().status == 400
    assert server.refusals == ["a step raised IndexError('list index out of range')"]


def test_tls_outlives_a_client_that_distrusts_it(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    with ScriptedServer(ssl_context=context) as server:
        server.script(say("Hi"))
        client = Client(server, "chat")
        with pytest.raises(ssl.SSLCertVerificationError):
            client.post(connect(server, ssl.create_default_context()))
        with closing(connect(server, ssl.create_default_context(cafile=certificate))) as trusting:
            assert b"Hi" in client.post(trusting).read()
    assert server.url.startswith("https://")
