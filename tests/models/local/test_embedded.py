"""The real llama.cpp server on a real model. The model is too small to be of use, so only the plumbing is judged."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import urllib3

import hames
from hames.core.events import Prefix, Reply, Shape, ToolCall, ToolResult, UserMessage
from hames.core.seat import Seat
from hames.models.errors import ProviderError
from hames.models.local.server import embedded
from tests.models.support import work
from tests.support import BUGGY, CHECK, is_running, wait_until

pytestmark = pytest.mark.xdist_group("embedded")

CONTEXT = 2048


@pytest.fixture(scope="module")
def running(small_model):
    seat = Seat(name="small", provider="local", model="smollm2-135m", context=CONTEXT)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(small_model))
        with embedded(seat, print) as started:
            yield started


@pytest.fixture
def small(running, talk):
    return lambda **seat: talk(running.base_url, **{"model": running.model, "api_key": running.api_key} | seat)


@pytest.fixture
def local_pit(pit, small_model, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(small_model))
    return pit


def seat_small_model(pit, **seat):
    pit.configure(model="local/smollm2-135m", base_url=None, price=None, context=CONTEXT, **{"guided": False} | seat)


def reading(name):
    return Reply("", [ToolCall(name, "read", {"path": f"{name}.py"})], "end", "chat", "another model")


def servers_of(parent):
    table = subprocess.check_output(["ps", "-A", "-ww", "-o", "ppid=,pid=,args="], text=True)
    rows = [line.split(None, 2) for line in table.splitlines() if "hames.models.local.serve" in line]
    return [int(pid) for ppid, pid, _ in rows if int(ppid) == parent]


AWKWARD = 'class Q:\n\tdef add(self):\n\t\t"""Say \\ "é" ✓."""\n\t\t# `odd`\n\t\treturn [\n\t\t\t1,\n\t\t]\n'


@pytest.mark.parametrize("wire", ["chat", "responses"])
def test_llama_cpp_takes_the_grammar_of_a_guided_repair(local_pit, wire):
    local_pit.write("calc.py", BUGGY + AWKWARD)
    seat_small_model(local_pit, guided=True, wire=wire, max_output=60)

    outcome = local_pit.work(checks=[CHECK], max_turns=2)

    assert outcome.cause in ("turn_limit", "checks_passed")
    assert local_pit.events("check_result")[0]["result"]["exit_code"] == 1
    for reply in local_pit.events("reply"):
        assert reply["text"].startswith("The bug in the source code is in `add (calc.py:")
    assert {(row["status"], row["cost_usd"]) for row in local_pit.ledger()} == {("ok", 0)}


@pytest.mark.parametrize(("task", "openings"), [("What is add?", "Answer: "), ("Make b.py", ("Answer: ", "I will"))])
def test_llama_cpp_takes_the_grammar_of_a_guided_task(local_pit, task, openings):
    seat_small_model(local_pit, guided=True, max_output=12)

    local_pit.work(task=task, max_turns=1)

    assert local_pit.events("reply")[0]["text"].startswith(openings)


def test_the_demo_runs_the_real_loop_and_leaves_nothing(local_pit, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("TMPDIR", str(scratch := tmp_path_factory.mktemp("scratch")))
    seat_small_model(local_pit, guided=True, max_output=12)

    done = local_pit.hames("demo", "--seat", "test")

    assert done.returncode == 4  # twelve tokens can't hold a fix
    assert "AssertionError: 300 != 800" in done.stdout
    assert len(local_pit.ledger()) == 10
    assert list(scratch.iterdir()) == []


def test_a_whole_run_on_each_wire(local_pit, wire):
    seat_small_model(local_pit, wire=wire, max_output=16)

    outcome = local_pit.run("Say hello.", "--max-turns", "2", timeout=600)

    assert outcome["cause"] in ("no_changes", "turn_limit"), outcome
    assert outcome["answer"]
    assert outcome["usage"]["input"] > 100
    assert 0 < outcome["usage"]["output"] <= 32
    assert [(row["status"], row["cost_usd"]) for row in local_pit.ledger()] == [("ok", 0)] * outcome["requests"]


def test_a_history_with_a_call_is_read_and_its_prefix_is_cached(small, wire):
    conversation = small(wire=wire)
    conversation.messages += [reading("a"), ToolResult("a", "value = 1\n" * 30)]

    first, second = conversation.ask(max_output=8), conversation.ask(max_output=8)

    assert first.usage.prompt > 200
    assert second.usage.prompt > first.usage.prompt
    assert second.usage.cache_read > 200


def test_a_streamed_call_is_taken_back_whole_or_cut(small, wire):
    choice = {"type": "any"} if wire == "messages" else "required"
    conversation = small(wire=wire, body={"tool_choice": choice, "temperature": 0})
    conversation.messages = []
    for name in "abcd":  # "required" still lets text come first, so give it a pattern to copy
        conversation.messages += [UserMessage(f"Look at {name}.py", "user"), reading(name)]
        conversation.messages += [ToolResult(name, "ok")]
    conversation.messages += [UserMessage("Look at e.py", "user")]
    history = list(conversation.messages)

    reply = conversation.ask(max_output=60)

    assert [(call.name, list(call.arguments)) for call in reply.calls[:1]] == [("read", ["path"])], reply
    assert conversation.ask(max_output=16).usage.prompt > reply.usage.prompt

    conversation.messages = history
    assert conversation.ask(max_output=20).stop == "length"
    assert conversation.ask(max_output=1).usage.prompt > reply.usage.prompt


def test_a_cut_reply_is_known_to_be_cut(small, wire):
    assert small(wire=wire, body={"temperature": 0}).ask(max_output=2).stop == "length"


@pytest.mark.parametrize("wire", ["chat", "responses"])
def test_a_grammar_is_obeyed(small, wire):
    conversation = small(wire=wire)
    conversation.prefix = Prefix("Be brief.", [])  # llama.cpp takes a grammar or tools, not both

    assert conversation.ask(max_output=16, shape=Shape(grammar='root ::= "walrus"')).text == "walrus"


def test_an_overflow_is_recognised(small, wire):
    conversation = small(wire=wire)
    conversation.messages[0] = UserMessage("word " * CONTEXT, "user")

    with pytest.raises(ProviderError) as raised:
        conversation.ask(max_output=16)
    assert raised.value.kind == "overflow"


@pytest.mark.parametrize("key", [None, "not-the-key"])
def test_a_request_without_the_key_is_refused(small, wire, key):
    with pytest.raises(ProviderError) as raised:
        small(wire=wire, api_key=key).ask(max_output=16)
    assert raised.value.kind == "auth"


@pytest.mark.parametrize(("method", "path"), [("OPTIONS", "/chat/completions"), ("GET", "/models")])
def test_no_web_page_may_read_from_it(running, method, path):
    answer = urllib3.request(method, running.base_url + path, headers={"Origin": "https://page.test"})

    assert answer.headers.get("access-control-allow-origin") not in ("*", "https://page.test")


def test_it_listens_on_loopback_alone(running):
    port = urlsplit(running.base_url).port
    assert running.base_url == f"http://127.0.0.1:{port}/v1"
    if sys.platform == "linux":  # there a listener on every address would hold this one too
        with socket.socket() as other:
            other.bind(("127.0.0.2", port))


def test_the_server_ends_with_the_run(local_pit):
    seat_small_model(local_pit)
    before = servers_of(os.getpid())

    assert work(local_pit, max_seconds=0.2).cause == "time_limit"
    assert servers_of(os.getpid()) == before


def test_the_server_ends_when_hames_is_killed(local_pit):
    seat_small_model(local_pit, max_output=1000, body={"ignore_eos": True})
    with local_pit.start("run", "Say hello.") as process:
        try:
            assert process.stdout.read(1)
            [server] = servers_of(process.pid)
        finally:
            process.kill()

    assert wait_until(lambda: not is_running(server))


def test_a_real_overflow_is_compacted_and_the_run_goes_on(local_pit):
    """Each digit is a token, so the estimate is far too low and only the server can tell."""
    seat_small_model(local_pit, max_output=8)
    numbers = " ".join(map(str, range(1000, 1180)))
    local_pit.work(task=f"Be brief. {numbers}", role="explore", max_turns=1)

    outcome = local_pit.resume(task=f"And these: {numbers}", max_turns=2)

    assert local_pit.events("request_failed")[0]["kind"] == "overflow"
    assert (outcome.compactions, local_pit.ledger()[-1]["status"]) == (1, "ok")
    assert "Be brief." in local_pit.events("compacted")[0]["text"]


def test_a_judgment_is_read_off_its_real_log_probabilities(local_pit, monkeypatch):
    seat_small_model(local_pit)
    monkeypatch.chdir(local_pit.root)
    question = {"type": "choice", "instructions": "Which number is it?", "criteria": list(map(str, range(25)))}

    (verdict,) = hames.judge({"questions": {"number": question}}, ["seven"])

    answer = verdict["answers"]["number"]
    assert (sum(answer["probabilities"].values()), 0 < answer["outside"] < 1) == (pytest.approx(1, abs=1e-4), True)
    assert [row["output"] for row in local_pit.ledger()] == [1] * 3  # two groups, and their winners


def test_a_sweep_runs_on_the_embedded_model_with_no_budget(pit, small_model, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(small_model))
    plan = 'harnesses = ["hames"]\nladder = ["local/smollm2-135m"]\nscenarios = ["F01"]\npilot = []\n'
    pit.write("plan.toml", plan + "repetitions = 1\nmax_turns = 1\nmax_output = 60")

    swept = json.loads(pit.hames("bench", "run", "plan.toml", "--json", timeout=600).stdout)

    (record,) = map(json.loads, next(Path(swept["folder"]).glob("cells/*")).read_text().splitlines())
    assert (swept["complete"], swept["spent_usd"], record["requests"], record["conditions"]["tools"]) == (True, 0, 1, 0)
