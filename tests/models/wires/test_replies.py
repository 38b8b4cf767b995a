"""What is made of a stream: text, stop reason and usage."""

import msgspec
import pytest

from hames.core.usage import Usage
from hames.models.errors import ProviderError
from tests import scripted
from tests.models.support import DONE, chat_stream, chunk, messages_stream, responses_stream
from tests.scripted import Call, Raw, Turn, say

HI = {"content": "Hi."}
HI_BLOCK = [{"type": "text", "text": "Hi."}]
HI_ITEM = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hi."}]}
COUNTS = {"prompt_tokens": 100, "completion_tokens": 10}


def test_text_streams_in_pieces_and_keeps_unusual_line_breaks(talk, server, wire):
    text = "one\u2028two\u2029three\x85four\r\n😀"
    server.script(say(text, reasoning="Thinking."))
    conversation = talk(wire=wire)

    assert conversation.ask().text == text
    pieces = [delta.text for delta in conversation.deltas if not delta.thinking]
    assert len(pieces) > 1
    assert "".join(pieces) == text
    assert "".join(delta.text for delta in conversation.deltas if delta.thinking) == "Thinking."


@pytest.mark.parametrize(
    ("sent", "kept"),
    [("\ud83d\ude00!", "😀!"), ("a\ud83db", "a\ufffdb"), ("\ude00\ud83d", "\ufffd\ufffd")],
    ids=["split between events", "lone", "reversed"],
)
def test_half_characters_are_joined_or_replaced(talk, server, wire, sent, kept):
    escaped = sent.encode(errors="backslashreplace").decode()
    server.script(Turn(sent, [Call("read", f'{{"path":"{text}"}}') for text in (sent, escaped)]), say("Done."))
    conversation = talk(wire=wire)

    reply = conversation.ask()

    assert [reply.text, *(call.arguments["path"] for call in reply.calls)] == [kept] * 3
    assert kept.encode() in msgspec.json.encode(reply)
    assert conversation.ask().text == "Done."


@pytest.mark.parametrize("text", ['{"path": "a', '{"path": "a"}}', "[1]", '{"n": NaN}', '{"n": 1e999}'])
def test_arguments_are_parsed_strictly(talk, server, wire, text):
    server.script(Turn(calls=[Call("read", text)]), say("Done."))
    conversation = talk(wire=wire)

    assert conversation.ask().calls[0].arguments is None
    assert conversation.ask().text == "Done."


@pytest.mark.parametrize(
    ("wire", "stream"),
    [
        ("chat", chat_stream(HI)),
        ("responses", responses_stream(HI_ITEM, {"type": "novel_item"})),
        ("messages", messages_stream(HI_BLOCK)),
    ],
)
def test_comments_and_unknown_events_are_skipped(talk, server, wire, stream):
    server.script(Raw(b": OPENROUTER PROCESSING\n\n", {"type": "novel"}, b"data:\n\n", *stream.chunks))

    assert talk(wire=wire).ask().text == "Hi."


def incomplete(reason):
    return responses_stream(HI_ITEM, status="incomplete", incomplete_details={"reason": reason})


@pytest.mark.parametrize(
    ("wire", "stream", "stop"),
    [
        ("chat", chat_stream(HI, finish="novel"), "end"),
        ("chat", Raw(chunk(HI), DONE), "end"),
        ("chat", Raw(chunk(HI, "stop")), "end"),
        ("chat", Raw(chunk(HI, "stop"), b'data: {"usa', then="close"), "end"),
        ("chat", chat_stream(HI, finish="length"), "length"),
        ("chat", chat_stream(HI, finish="content_filter"), "refusal"),
        ("chat", chat_stream(HI, finish="sensitive"), "refusal"),
        ("chat", chat_stream({"refusal": "Hi."}), "refusal"),
        ("chat", chat_stream(HI, finish="model_context_window_exceeded"), "context"),
        ("responses", responses_stream(output=[HI_ITEM]), "end"),
        ("responses", responses_stream({"type": "reasoning"}, output=[{"type": "reasoning"}, HI_ITEM]), "end"),
        ("responses", incomplete("max_output_tokens"), "length"),
        ("responses", incomplete("novel"), "length"),
        ("responses", incomplete("content_filter"), "refusal"),
        ("responses", responses_stream(HI_ITEM | {"content": [{"type": "refusal", "refusal": "Hi."}]}), "refusal"),
        ("messages", messages_stream(HI_BLOCK, stop="novel"), "end"),
        ("messages", messages_stream(HI_BLOCK, stop="stop_sequence"), "end"),
        ("messages", messages_stream(HI_BLOCK, stop="max_tokens"), "length"),
        ("messages", messages_stream(HI_BLOCK, stop="pause_turn"), "length"),
        ("messages", messages_stream(HI_BLOCK, stop="schema_enforcement_failed"), "length"),
        ("messages", messages_stream(HI_BLOCK, stop="refusal"), "refusal"),
        ("messages", messages_stream(HI_BLOCK, stop="model_context_window_exceeded"), "context"),
    ],
)
def test_how_a_reply_stopped(talk, server, wire, stream, stop):
    server.script(stream)

    reply = talk(wire=wire).ask()

    assert (reply.text, reply.stop) == ("Hi.", stop)


@pytest.mark.parametrize(("output", "stop"), [(299, "end"), (300, "length")])
def test_a_reply_that_fills_the_cap_was_cut_whatever_the_server_says(talk, server, output, stop):
    server.script(Turn(calls=[Call("read", {})], usage=scripted.Usage(output=output)))

    assert talk().ask(max_output=300).stop == stop


@pytest.mark.parametrize(
    "stream",
    [Raw(), Raw(DONE), Raw(b": ping\n\n"), Raw(b"data: {oops\n\n"), Raw(b"data: [1]\n\n"), say("Hello.", cut_at=0.6)],
    ids=["empty", "only the end mark", "only a comment", "not JSON", "not an object", "cut"],
)
def test_a_stream_without_a_whole_reply_is_worth_retrying(talk, server, wire, stream):
    server.script(stream)

    with pytest.raises(ProviderError) as failure:
        talk(wire=wire).ask()
    assert (failure.value.kind, failure.value.billed) == ("transient", True)


def test_usage_buckets_are_disjoint_on_every_wire(talk, server, wire):
    server.script(say("Hi.", usage=scripted.Usage(700, 2000, 300, 60, 40)), say("Hi.", usage=None))
    conversation = talk(wire=wire)

    assert [conversation.ask().usage, conversation.ask().usage] == [Usage(700, 2000, 300, 60, 40), None]


@pytest.mark.parametrize(
    ("stream", "usage"),
    [
        (chat_stream(HI, usage=COUNTS), Usage(input=100, output=10)),
        (Raw({"choices": [{"finish_reason": "stop", "usage": COUNTS}]}, DONE), Usage(input=100, output=10)),
        (chat_stream(HI, usage=COUNTS | {"prompt_cache_hit_tokens": 64}), Usage(input=36, cache_read=64, output=10)),
        (chat_stream(HI, usage=COUNTS | {"total_tokens": 150}), Usage(input=100, output=50)),
        (chat_stream(HI, usage=COUNTS | {"prompt_tokens_details": None}), Usage(input=100, output=10)),
        (chat_stream(HI, usage={"prompt_tokens": 0, "completion_tokens": 0}), None),
        (chat_stream(HI, usage={"prompt_tokens": 100}), None),
        (Raw(chunk(HI, "stop"), then="close"), None),
    ],
    ids=["on the finish", "in the choice", "DeepSeek", "thinking left out", "null", "zeros", "half", "never sent"],
)
def test_chat_usage_is_found_or_unknown(talk, server, stream, usage):
    server.script(stream)

    assert talk().ask().usage == usage


@pytest.mark.parametrize(
    ("last", "usage"),
    [
        ({"output_tokens": 9, "input_tokens": None}, Usage(input=5, cache_read=70, output=9)),
        ({"output_tokens": 9, "input_tokens": 6}, Usage(input=6, cache_read=70, output=9)),
        (None, None),
    ],
)
def test_anthropic_usage_is_a_running_total(talk, server, last, usage):
    first = {"input_tokens": 5, "cache_read_input_tokens": 70, "output_tokens": 1}
    server.script(messages_stream(HI_BLOCK, opening_usage=first, usage=last))

    assert talk(wire="messages").ask().usage == usage
