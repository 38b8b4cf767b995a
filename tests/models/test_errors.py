"""Errors in the providers' own words, sorted by kind."""

import time
from email.utils import formatdate

import pytest

from hames.models.errors import ProviderError
from tests.models.support import chat_stream, chunk
from tests.scripted import Fail, Raw

WINDOW = "This model's maximum context length is 8192 tokens."


def error(message, **fields):
    return {"error": {"message": message, **fields}}


def failure(conversation, server, step):
    server.script(step)
    with pytest.raises(ProviderError) as raised:
        conversation.ask()
    return raised.value


@pytest.mark.parametrize(
    ("kind", "status", "body"),
    [
        *[("transient", status, None) for status in (408, 409, 429, 500, 502, 503)],
        ("transient", 529, error("Overloaded", type="overloaded_error")),
        ("quota", 429, error("Insufficient balance or no resource package.", code="1113")),
        ("quota", 429, error("余额不足", code="1113")),
        ("quota", 429, error("You exceeded your current quota.", code="insufficient_quota")),
        ("quota", 402, error("This request requires more credits, or fewer max_tokens.", code=402)),
        ("quota", 400, error("Your credit balance is too low to access the Anthropic API.")),
        ("auth", 401, None),
        ("auth", 403, "Forbidden"),
        ("auth", 400, [error("API key not valid. Please pass a valid API key.", code=400)]),
        ("overflow", 400, error("prompt is too long: 210000 tokens > 200000 maximum")),
        ("overflow", 400, error("Too long.", code="context_length_exceeded")),
        ("overflow", 400, error("Your input exceeds the context window of this model.")),
        ("overflow", 400, error(f"{WINDOW} However, your request has 9000 input tokens.")),
        ("overflow", 400, error(f"{WINDOW} However, you requested 9100 tokens (9000 in the messages, 100 in the")),
        ("overflow", 400, [error("The input token count (1200000) exceeds the maximum number of tokens allowed")]),
        ("overflow", 500, error("", type="exceed_context_size_error", n_prompt_tokens=9000, n_ctx=8192)),
        ("overflow", 500, error("no user query found in messages")),
        ("overflow", 400, ""),
        ("overflow", 413, ""),
        ("output_cap", 400, error(f"{WINDOW} However, you requested 9000 tokens (1000 in the messages, 8000 in the")),
        ("output_cap", 400, error("max_tokens=32000 cannot be greater than max_model_len=8192.")),
        ("output_cap", 400, error("max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens")),
        ("output_cap", 400, error("input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000")),
        ("output_cap", 400, error("max_tokens is too large: 32000. This model supports at most 16384")),
        ("output_cap", 400, error("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]")),
        ("invalid", 400, error("Unsupported parameter: 'max_tokens' is not supported with this model.")),
        ("invalid", 404, error("The model `x` does not exist.")),
        ("unreachable", 407, ""),
    ],
)
def test_an_error_is_sorted_by_its_body_and_then_its_status(talk, server, kind, status, body):
    found = failure(talk(), server, Fail(status, body))

    assert (found.kind, found.billed) == (kind, False)


@pytest.mark.parametrize(
    ("status", "headers", "kind", "wait"),
    [
        (429, {"Retry-After": "7"}, "transient", 7),
        (429, {"Retry-After": "7", "retry-after-ms": "1500"}, "transient", 1.5),
        (429, {"Retry-After": formatdate(0, usegmt=True)}, "transient", 0),
        (429, {"Retry-After": "soon"}, "transient", None),
        (429, {"Retry-After": "Fri, 01 Jan 99999 00:00:00 GMT"}, "transient", None),
        (402, {"Retry-After": "2"}, "transient", 2),
        (400, {"x-should-retry": "true"}, "transient", None),
        (500, {"x-should-retry": "false"}, "invalid", None),
    ],
)
def test_headers_say_whether_and_when_to_retry(talk, server, status, headers, kind, wait):
    found = failure(talk(), server, Fail(status, headers=headers))

    assert (found.kind, found.retry_after) == (kind, wait)


def test_retry_after_may_be_a_date(talk, server):
    step = Fail(503, headers={"Retry-After": formatdate(time.time() + 100, usegmt=True)})

    assert 70 < failure(talk(), server, step).retry_after <= 100


def failed(details):
    return Raw({"type": "response.failed", "response": {"error": details}})


@pytest.mark.parametrize(
    ("wire", "stream", "kind", "message"),
    [
        ("chat", Raw(chunk({"content": "Hi"}), error("Model down", code=502)), "transient", "Model down"),
        ("chat", Raw({"choices": [error("No credit", code=402)]}), "quota", "No credit"),
        ("chat", chat_stream(finish="network_error"), "transient", "the reply ended with 'network_error'"),
        ("chat", Raw(b'{"error": "Invalid API key"}'), "auth", "Invalid API key"),
        ("chat", Raw(b'[{"error": {"code": 400, "message": "Bad"}}]'), "invalid", "Bad"),
        ("chat", Raw(b"Running"), "invalid", "the answer is not an event stream: Running"),
        ("chat", Raw(b'{"id": 1}'), "invalid", 'the answer is not an event stream: {"id": 1}'),
        ("responses", failed({"code": "context_length_exceeded", "message": "Long"}), "overflow", "Long"),
        ("responses", failed(None), "transient", "an error with no details"),
        ("responses", Raw({"type": "error", "code": "invalid_prompt", "message": "Bad"}), "invalid", "Bad"),
        ("messages", Raw({"type": "error", **error("Busy", type="overloaded_error")}), "transient", "Busy"),
    ],
)
def test_a_200_can_carry_an_error(talk, server, wire, stream, kind, message):
    found = failure(talk(wire=wire), server, stream)

    assert (found.kind, found.message) == (kind, message)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ([error("Two\nlines \ud83d")], "Two lines \ufffd"),
        ({"detail": "Not Found"}, "Not Found"),
        ("<!DOCTYPE html>\n<html><head><title>Sign in</title></head></html>", "a web page, 'Sign in'"),
        ("x" * 100_000, "x" * 389 + "…"),
    ],
    ids=["array", "detail", "page", "huge"],
)
def test_a_message_is_one_short_line(talk, server, body, message):
    assert failure(talk(), server, Fail(404, body)).message == f"HTTP 404: {message}"


@pytest.mark.parametrize("padding", [0, 375])
def test_a_quoted_key_is_hidden_even_where_the_message_is_cut(talk, server, padding):
    key = "sk-secret-0123456789abcdef"

    found = failure(talk(api_key=key), server, Fail(401, error("x" * padding + key)))

    assert found.message.endswith("[key]")
    assert "sk-secret" not in repr(found)


def test_a_placeholder_key_does_not_garble_the_message(talk, server):
    assert failure(talk(api_key="x"), server, Fail(400, error("max context"))).message == "HTTP 400: max context"
