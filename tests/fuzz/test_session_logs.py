"""Whatever has happened to a log, each of its readers gives an answer or a named error."""

from contextlib import closing, suppress

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hames.console.trajectory.reading import trajectory_of
from hames.core.errors import HamesError
from hames.core.events import Reply, ToolResult
from hames.core.seat import Seat
from hames.models.client import WIRES
from hames.models.request import Request
from hames.sessions import catalogue
from hames.sessions.session import Session
from hames.upkeep.status.runs import last_run
from tests.fuzz.damage import damaged_lines, fuzz
from tests.scripted import call
from tests.support import CHECK, DONE, FIX


@pytest.fixture
def lines(pit, wire):
    pit.configure(wire=wire)
    pit.work(call("read", path="calc.py"), DONE, FIX, DONE, checks=[CHECK])
    return pit.log_path().read_bytes().splitlines()


@fuzz(80)
@given(data=st.data())
def test_a_damaged_log_is_read_and_resumed_with_every_call_answered(pit, wire, lines, data):
    log, damaged = pit.log_path(), damaged_lines(data, lines)
    log.write_bytes(damaged)

    assert catalogue.overview(log).session == log.stem
    with suppress(HamesError):
        assert all(isinstance(text, str) for _, text in catalogue.transcript(log))
        assert last_run(log).session == log.stem
        assert trajectory_of(log).strip
        with closing(Session.resume(log, lambda event: None)) as session:
            prefix = session.conversation.prefix
            messages = session.conversation.for_request() if prefix else []
        calls = [one.id for message in messages if isinstance(message, Reply) for one in message.calls]
        assert calls == [message.call_id for message in messages if isinstance(message, ToolResult)]
        if messages:  # a run that resumes with none tells its task again
            seat = Seat(name="test", model="test-model", wire=wire)
            assert msgspec.json.encode(WIRES[wire].body(seat, Request(prefix, messages, "session", None, None)))
    assert log.read_bytes().startswith(damaged)
