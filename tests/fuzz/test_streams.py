"""A provider's stream gives a reply that can be logged, priced and sent back, or a named failure."""

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from hames.core.events import Prefix, Reply, UserMessage
from hames.core.seat import Seat
from hames.models.client import WIRES, read_reply
from hames.models.errors import ProviderError
from hames.models.request import Request
from hames.models.wires.base import MAX_NESTING, parse_arguments
from tests.fuzz.damage import damaged_bytes, damaged_records, fuzz
from tests.scripted import Call, Turn, Usage, exchange
from tests.scripted.wires import WIRES as SCRIPTED

TURN = Turn("Look.", [Call("read", {"path": "a"})], reasoning="Hm.", usage=Usage(100, 50, 10, 20, 5))
LARGEST_IN_SQLITE = 2**63 - 1


@fuzz(250)
@given(data=st.data())
def test_a_damaged_stream_is_a_sound_reply_or_a_provider_error(wire, data):
    served = exchange.Reply(TURN, {"model": "m", "stream_options": {"include_usage": True}}, "0")
    events = [event for event in SCRIPTED[wire].events(served) if isinstance(event, dict)]
    stream = b"".join(b"data: %b\n\n" % event for event in damaged_records(data, events)) + b"data: [DONE]\n\n"
    if data.draw(st.integers(0, 4)) == 0:
        stream = damaged_bytes(data, stream)
    seat, deltas = Seat(name="test", model="m", wire=wire), []

    try:
        reply = read_reply(WIRES[wire].Reader(seat, lambda *delta, **_: deltas.append(delta)), iter([stream]))
    except ProviderError as error:
        assert error.message.encode()  # noqa: PT017 - either ending is right
        return

    logged = msgspec.json.decode(msgspec.json.encode(reply), type=Reply)
    assert (logged.text, logged.calls, logged.usage) == (reply.text, reply.calls, reply.usage)
    tokens = msgspec.structs.astuple(reply.usage) if reply.usage else ()
    assert all(0 <= count <= LARGEST_IN_SQLITE // 10**6 for count in tokens)
    request = Request(Prefix("Work.", []), [UserMessage("Go.", "user"), logged], "session", None, None)
    assert msgspec.json.encode(WIRES[wire].body(seat, request))


def test_arguments_that_are_nested_too_deep_are_no_arguments():
    def nested(depth):
        return parse_arguments('{"a":' * depth + "1" + "}" * depth)

    assert (bool(nested(MAX_NESTING)), nested(MAX_NESTING + 1)) == (True, None)
