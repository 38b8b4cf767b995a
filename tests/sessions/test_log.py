"""The log is the truth, and no damage to it costs the session."""

import json

import msgspec
import pytest

from hames.core.errors import HamesError
from hames.core.events import Reply, RequestStarted, ToolResult, UserMessage
from hames.core.seat import Seat
from hames.models.client import WIRES
from hames.models.request import Request
from hames.sessions.conversation import Conversation
from hames.sessions.log import read_events
from hames.sessions.session import Session
from tests.scripted import Call, Turn, call, say
from tests.support import CHECK, DONE, FIX, bash

THREE_READS = Turn(calls=[Call("read", {"path": path}) for path in ("calc.py", ".", "missing")], reasoning="Look.")
ANSWER = say("It subtracts 😀", reasoning="Plain.")


def recorded(pit, wire):
    pit.configure(wire=wire)
    pit.work(THREE_READS, ANSWER, task="explain calc")
    return pit.log_path().read_bytes().splitlines(keepends=True)


def kind_of(line):
    return json.loads(line)["event"]["type"]


def first(lines, kind):
    return [kind_of(line) for line in lines].index(kind)


def resume_from(pit, log):
    """The history may differ from what the server last saw, but only once."""
    pit.log_path().write_bytes(log)
    pit.server.forget()
    assert pit.resume(ANSWER).state == "no-op"
    assert pit.log_path().read_bytes().startswith(log)


def test_the_log_is_on_disk_before_each_request_and_each_side_effect(pit, server):
    def last_event(_):
        return say(pit.events()[-1]["type"])

    last_line = f"tail -1 {pit.home}/sessions/*/*.jsonl"
    outcome = pit.work(bash(last_line), last_event, checks=[last_line], sandbox="none")
    assert outcome.answer == "request"
    assert kind_of(server.requests[1].last) == "tool"
    assert kind_of(pit.events("check_result")[0]["output"]) == "check"


def test_every_request_can_be_rebuilt_from_the_log(pit, server, wire):
    pit.configure(wire=wire, max_output=500)
    session = pit.work(THREE_READS, DONE, FIX, DONE, checks=[CHECK]).session
    pit.resume(ANSWER, task="why?")

    seat, conversation, rebuilt = Seat(name="test", model="test-model", wire=wire), Conversation(), []
    for event in read_events(pit.log_path()):
        conversation.apply(event)
        if isinstance(event, RequestStarted):
            request = Request(conversation.prefix, conversation.for_request(), session, event.max_output, event.shape)
            rebuilt.append(msgspec.json.decode(msgspec.json.encode(WIRES[wire].body(seat, request))))
    assert rebuilt == [request.body for request in server.requests]


def test_a_log_cut_at_any_record_can_be_continued(pit, server, wire):
    lines = recorded(pit, wire)
    for cut in range(first(lines, "run") + 1, len(lines) + 1):
        resume_from(pit, b"".join(lines[:cut]))
        assert server.requests[-1].text.count("explain calc") == 1


def test_a_new_task_that_the_model_never_saw_is_sent_on_continue(pit, server):
    before = recorded(pit, "chat")
    pit.resume(DONE, task="now the README")
    added = pit.log_path().read_bytes().splitlines(keepends=True)[len(before) :]
    resume_from(pit, b"".join(before + added[: first(added, "run") + 1]))
    assert server.requests[-1].last == "now the README"


def test_a_log_cut_at_any_byte_of_its_last_record_loses_only_that_record(pit):
    lines = recorded(pit, "chat")
    *whole, last = lines[: first(lines, "result") + 1]
    path = pit.log_path()
    for cut in range(len(last) + 1):
        path.write_bytes(b"".join(whole) + last[:cut])
        for _ in range(2):
            session = Session.resume(path, lambda event: None)
            session.close()
            messages = session.conversation.for_request()
            assert [type(message) for message in messages] == [UserMessage, Reply, *[ToolResult] * 3]
            assert ("def add" if cut >= len(last) - 1 else "effect is unknown") in messages[2].text
        assert list(read_events(path)).count(None) == (0 < cut < len(last) - 1)


DAMAGE = {
    "prefix": lambda line: b'{"event": 1}\n',
    "user": lambda line: b"\xff\xfe not text\n",
    "reply": lambda line: line[:40] + b"\n",
    "result": lambda line: b"\0" * len(line),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_in_the_middle_is_reported_once_and_later_records_are_kept(pit, server, wire, kind):
    lines = recorded(pit, wire)
    lines[first(lines, kind)] = DAMAGE[kind](lines[first(lines, kind)])
    pit.log_path().write_bytes(b"".join(lines))
    server.forget()
    shown = []

    for _ in range(2):
        assert pit.resume(ANSWER, show=shown.append).state == "no-op"

    sent = json.dumps(server.requests[-1].body)
    assert (sent.count("It subtracts"), "explain calc" in sent) == (2, True)
    assert sum("Skipped 1 damaged record" in repr(event) for event in shown) == 1


def test_damage_to_a_part_that_was_whole_at_an_earlier_resume_is_mended_too(pit):
    lines = recorded(pit, "messages")
    pit.resume(ANSWER)
    result = lines[first(lines, "result")]
    resume_from(pit, pit.log_path().read_bytes().replace(result, b"\0" * len(result)))
    assert pit.resume(ANSWER).state == "no-op"


def test_a_session_has_one_writer(pit):
    pit.work(DONE)
    holder = Session.resume(pit.log_path(), lambda event: None)
    before = pit.log_path().read_bytes()
    with pytest.raises(HamesError, match="open in another hames"):
        pit.resume()
    assert pit.log_path().read_bytes() == before
    holder.close()
    assert pit.resume(call("blocked", reason="Here.")).reason == "Here."


def test_a_newer_log_is_refused_by_name_and_left_alone(pit):
    pit.work(DONE)
    newer = b'{"event":{"type":"opened","version":2}}\n'
    pit.log_path().write_bytes(newer)
    with pytest.raises(HamesError, match=r"\.jsonl has format version 2"):
        pit.resume()
    assert pit.log_path().read_bytes() == newer


def test_a_first_line_that_is_nested_too_deep_is_damage(tmp_path):
    log = tmp_path / "deep.jsonl"
    log.write_text('{"more":' + "[" * 100_000 + "\n")
    assert list(read_events(log)) == [None]


@pytest.mark.parametrize("time", [-1, 2**63])
def test_a_time_that_is_no_date_is_damage(tmp_path, time):
    log = tmp_path / "late.jsonl"
    log.write_text("".join(json.dumps({"time": one, "event": {"type": "request"}}) + "\n" for one in (0, time)))
    assert [event is None for event in read_events(log)] == [False, True]
