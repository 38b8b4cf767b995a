from itertools import pairwise, repeat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hames.models.errors import ProviderError
from hames.models.sse import event_data

LINE = st.text(st.sampled_from("ab :{\u2028\u2029\x85\x0b\x0c\x1e😀"), max_size=8)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    events=st.lists(st.lists(LINE, min_size=1, max_size=3), max_size=4),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    cuts=st.lists(st.integers(0, 150), max_size=30),
)
def test_events_survive_any_line_end_and_any_split(events, end, cuts):
    lines = []
    for event in events:
        lines += [": still working", "", "event: delta", *(f"data: {line}" for line in event), ""]
    stream = "".join(line + end for line in lines).encode()
    chunks = [stream[start:stop] for start, stop in pairwise([0, *sorted(cuts), None])]

    assert list(event_data(chunks)) == ["\n".join(event).encode() for event in events]


@pytest.mark.parametrize(
    "stream",
    [b"data:one\n\n", b"data: one", b"\xef\xbb\xbfdata: one\n\n", b"id: 1\nretry: 5\ndata: one\n\n"],
    ids=["no space", "no last line end", "byte order mark", "other fields"],
)
def test_loose_framing_is_read(stream):
    assert list(event_data([stream])) == [b"one"]


def test_an_endless_line_is_refused():
    with pytest.raises(ProviderError) as refusal:
        list(event_data(repeat(b"x" * 65536)))
    assert refusal.value.message == "the server sent a line of over 32 MiB"
