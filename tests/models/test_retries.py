"""What a run does when a call goes wrong."""

import contextlib
import re
import socket

import pytest

from hames.core.deadline import Deadline
from hames.core.events import ToolResult
from hames.runner.options import Options
from hames.runner.start import perform
from tests.models.support import work
from tests.scripted import Call, Fail, Raw, ScriptedServer, Turn, Usage, call, say
from tests.support import BUGGY

WRITE = Call("write", {"path": "calc.py", "content": "print('a long file')\n" * 9})
CAP_TOO_LARGE = Fail(400, {"error": {"message": "max_tokens is too large"}})
PAGE = "<!doctype html>\n<html><head><title>Sign in</title></head>\n<body>…</body></html>"


@pytest.fixture
def waits(monkeypatch):
    """The waits between attempts, noted and skipped."""
    noted = []
    monkeypatch.setattr(Deadline, "sleep", lambda _, seconds: noted.append(seconds))
    return noted


def caps(server):
    return [request.body.get("max_tokens") for request in server.requests]


def notices(pit):
    return [event["text"] for event in pit.events("notice")]


def test_retries_back_off_and_are_bounded(pit, server, waits):
    server.script(*[Fail(503)] * 9)

    outcome = work(pit)

    assert (outcome.state, outcome.cause, len(server.requests)) == ("blocked", "provider_down", 5)
    assert "keeps failing (HTTP 503: Service Unavailable)" in outcome.reason
    assert all(0.74 * most <= wait <= most for wait, most in zip(waits, [0.5, 1, 2, 4], strict=True))
    assert [event.get("retry_in") for event in pit.events("request_failed")] == [*waits, None]


def test_a_retry_is_shown(pit, server):
    server.script(Fail(429, headers={"Retry-After": "0"}), say("Done."))

    outcome = pit.run("Do the task")

    assert outcome["answer"] == "Done."
    assert "Retrying in 0.0 s: HTTP 429: Too Many Requests\n" in outcome["stderr"]


def test_retry_after_is_obeyed_unless_it_is_too_long(pit, server, waits):
    server.script(Fail(429, headers={"Retry-After": "30"}), Fail(429, headers={"Retry-After": "3600"}))

    outcome = work(pit)

    assert (waits, outcome.cause) == ([30], "provider_down")
    assert "asks for a wait of 3600 s" in outcome.reason


def test_a_silent_stream_is_dropped_and_tried_again(pit, server, waits):
    pit.configure(idle_timeout=0.2, retries=1)
    server.script(Raw(then="hang"), say("Hello there.", cut_at=0.5, then="hang"))

    outcome = work(pit)

    assert (outcome.cause, outcome.requests) == ("provider_down", 2)
    assert "the server sent nothing for 0.2 s" in outcome.reason


@pytest.mark.parametrize("step", [Raw(then="hang"), Fail(429, headers={"Retry-After": "100"})], ids=["silence", "wait"])
def test_the_time_limit_ends_any_wait(pit, server, step):
    server.script(step)

    outcome = work(pit, max_seconds=1)

    assert (outcome.state, outcome.cause) == ("exhausted", "time_limit")


@pytest.mark.parametrize("share", [0.6, 0.85])
def test_a_stream_cut_in_a_write_is_thrown_away(pit, server, wire, waits, share):
    pit.configure(wire=wire)
    # On chat the reply is whole at its finish reason, three events from the end.
    server.script(Turn("Half a thought", [WRITE], cut_at=share - 0.1 * (wire == "chat")), say("Done."))

    outcome = work(pit)

    assert (outcome.state, outcome.answer, pit.read("calc.py")) == ("no-op", "Done.", BUGGY)
    assert server.requests[1].body == server.requests[0].body


@pytest.mark.parametrize(
    "turn",
    [
        Turn(calls=[Call("write", WRITE.arguments_text[:60])]),
        Turn(calls=[Call("write", {})]),
        Turn(calls=[WRITE], stop="length"),
        Turn(calls=[WRITE], usage=Usage(output=500)),
    ],
    ids=["cut JSON and a normal finish", "emptied", "length stop", "cap filled and a normal finish"],
)
def test_cut_arguments_are_never_run(pit, server, wire, turn):
    pit.configure(wire=wire, max_output=500)
    server.script(turn, say("Done."))

    assert (work(pit).state, pit.read("calc.py")) == ("no-op", BUGGY)
    assert re.match("Not run.*write less at once", server.requests[1].last)


@pytest.mark.parametrize(
    ("seat", "options", "first"),
    [({"max_output": 32_000}, {}, 32_000), ({"wire": "messages"}, {}, 8192), ({}, {"max_usd": 5}, 16_384)],
    ids=["the seat's", "the wire's", "the meter's"],
)
def test_a_cap_that_is_too_large_is_lowered_for_good(pit, server, seat, options, first):
    pit.configure(retries=0, **seat)
    server.script(CAP_TOO_LARGE, CAP_TOO_LARGE, call("read", path="calc.py"), say("Done."))

    assert work(pit, **options).answer == "Done."
    assert caps(server) == [first, first // 2, first // 4, first // 4]
    assert notices(pit)[-1] == f"Lowering the output cap to {first // 4:,} tokens."


def test_no_room_for_the_lowest_cap_is_a_full_context(pit, server):
    pit.configure(max_output=1000)
    server.script(*[CAP_TOO_LARGE] * 9)

    assert (work(pit).cause, caps(server)) == ("context_limit", [1000, 500, 256])


@pytest.mark.parametrize(
    ("step", "state", "words"),
    [
        (Fail(400, {"error": {"message": "prompt is too long"}}), "exhausted", "a seat with a larger context"),
        (Fail(401), "blocked", "Set the seat's api_key_env."),
        (Fail(402), "blocked", "Add credit"),
        (Fail(404, PAGE), "blocked", "a web page, 'Sign in'). Check the seat's model, base_url and wire."),
        (Raw(PAGE.encode()), "blocked", "a web page, 'Sign in'). Check the seat's model, base_url and wire."),
        (CAP_TOO_LARGE, "blocked", "Set a lower max_output"),
    ],
)
def test_what_a_retry_cannot_mend_ends_at_once_with_its_fix(pit, server, step, state, words):
    server.script(step)

    outcome = work(pit)

    assert (outcome.state, outcome.requests) == (state, 1)
    assert words in outcome.reason
    assert "\n" not in outcome.reason


def test_a_prompt_larger_than_the_context_is_not_sent(pit, server):
    pit.configure(context=2000)

    assert (work(pit, "word " * 2000).cause, server.requests) == ("context_limit", [])


def test_a_dead_server_is_named_at_once(pit):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"
        pit.configure(base_url=url)
        outcome = work(pit)

    assert outcome.reason == f"Can't reach {url}: Connection refused. Check the server and base_url."
    assert (outcome.state, outcome.requests, outcome.cost_usd) == ("blocked", 1, 0)


def test_a_server_that_goes_away_is_waited_for(pit, waits):
    with contextlib.ExitStack() as stack:
        leaving = stack.enter_context(ScriptedServer())
        pit.configure(base_url=leaving.url, retries=2)
        leaving.script(call("read", path="calc.py"))

        def stop_at_the_result(event):
            if isinstance(event, ToolResult):
                stack.close()

        outcome = perform(Options(task="Do the task", folder=pit.root), stop_at_the_result)

    assert (outcome.cause, len(waits)) == ("provider_down", 2)
    assert "Connection refused" in outcome.reason


def test_a_refused_key_is_never_shown_or_stored(pit, server, monkeypatch):
    key = "sk-dummy-0123456789"
    monkeypatch.setenv("TEST_KEY", key)
    pit.configure(api_key_env="TEST_KEY")
    server.script(Fail(401, {"error": {"message": f"Incorrect API key provided: {key}"}}))

    done = pit.hames("run", "Do the task")

    assert "(HTTP 401: Incorrect API key provided: [key]). Check TEST_KEY.\n" in done.stdout
    assert key not in done.stdout + done.stderr
    assert not [path for path in pit.home.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("counts", "warnings"),
    [([900, 1000, 1100], 0), ([900, 900, 900], 1), ([50, 150, 250], 1)],
    ids=["growing", "stuck", "far too low"],
)
def test_ollama_dropping_the_start_of_the_prompt_is_noticed_once(pit, server, counts, warnings):
    pit.configure(provider="ollama")
    calls = [[Call("read", {"path": "calc.py"})], [Call("read", {"path": "."})], []]
    server.script(*(Turn("Hm.", made, usage=Usage(input=count)) for made, count in zip(calls, counts, strict=True)))
    work(pit)

    assert sum("OLLAMA_CONTEXT_LENGTH" in text for text in notices(pit)) == warnings
