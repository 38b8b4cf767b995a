"""The ways in which servers stream tool calls on the chat wire."""

import pytest

from tests.models.support import chat_stream
from tests.scripted import say

HEAD, A, B = '{"path":', '"a"}', '"b"}'
BOTH = [("1", "a"), ("2", "b")]


def part(arguments, name=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


def opens(arguments, **fields):
    return part(arguments, "read", **fields)


STREAMS = {
    "interleaved": (
        [opens(HEAD, index=0, id="1"), opens(HEAD, index=1, id="2"), part(A, index=0), part(B, index=1)],
        BOTH,
    ),
    "all at index 0": ([opens(HEAD + A, index=0, id="1"), opens(HEAD + B, index=0, id="2")], BOTH),
    "no index": ([opens(HEAD, id="1"), part(A), opens(HEAD, id="2"), part(B)], BOTH),
    "no index, interleaved by id": ([opens(HEAD, id="1"), opens(HEAD, id="2"), part(A, id="1"), part(B, id="2")], BOTH),
    "a new id on every fragment": ([opens(HEAD, index=0, id="1"), part(A, "", index=0, id="9")], BOTH[:1]),
    "the name repeated": ([opens(HEAD, index=0, id="1"), opens(A, index=0)], BOTH[:1]),
    "the name and id repeated": ([opens(HEAD, index=0, id="1"), opens(A, index=0, id="1")], BOTH[:1]),
    "an empty id later": ([opens(HEAD, index=0, id="1"), part(A, index=0, id="")], BOTH[:1]),
    "continued under a new index": ([opens(HEAD, index=0, id="1"), part(A, index=1)], BOTH[:1]),
    "a placeholder first": ([opens("{}", index=0, id="1"), part(HEAD, index=0), part(A, index=0)], BOTH[:1]),
    "arguments as an object": ([opens({"path": "a"}, index=0, id="1")], BOTH[:1]),
}


@pytest.mark.parametrize("finish", ["tool_calls", "stop"])
@pytest.mark.parametrize(("fragments", "expected"), STREAMS.values(), ids=STREAMS)
def test_fragments_become_whole_calls(talk, server, fragments, expected, finish):
    server.script(chat_stream(*fragments, finish=finish))

    reply = talk().ask()

    assert [(c.id, c.name, c.arguments) for c in reply.calls] == [(i, "read", {"path": path}) for i, path in expected]
    assert reply.stop == "end"


@pytest.mark.parametrize(
    "fragments",
    [
        [opens(HEAD + A), opens(HEAD + B)],
        [opens(HEAD + A, index=0), opens(HEAD + B, index=1)],
        [opens(HEAD + A, index=0, id="same"), opens(HEAD + B, index=1, id="same")],
    ],
    ids=["no id or index", "no id", "one id for both"],
)
def test_calls_without_ids_of_their_own_get_them(talk, server, fragments):
    server.script(chat_stream(*fragments), say("Done."))
    conversation = talk()

    first, second = conversation.ask().calls

    assert (first.arguments, second.arguments) == ({"path": "a"}, {"path": "b"})
    assert len({first.id, second.id} - {""}) == 2
    assert conversation.ask().text == "Done."
