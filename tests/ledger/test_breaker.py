import json

import pytest

from hames.ledger import breaker
from tests.scripted import Fail
from tests.support import DONE


@pytest.fixture
def failing(pit):
    pit.configure(retries=0)
    return lambda times, status=503: [pit.work(Fail(status)).cause for _ in range(times)]


def test_three_failures_open_it_for_every_process_until_it_is_reset(pit, server, failing):
    assert failing(3) == ["provider_down"] * 3

    refused = pit.run("fix it")
    shown = json.loads(pit.hames("breaker", "--json").stdout)["breakers"]

    assert (refused["cause"], refused["exit"], len(server.requests)) == ("breaker_open", 3, 3)
    assert "hames breaker --reset" in refused["reason"]
    assert [(state["seat"], state["open"], state["failures"]) for state in shown] == [("test", True, 3)]
    assert pit.hames("breaker").stdout.startswith("test: open until ")
    assert pit.hames("breaker", "other", "--reset").returncode == 1
    assert pit.hames("breaker", "test", "--reset").stdout.startswith("test: reset")
    assert pit.hames("breaker").stdout == "No seat is failing.\n"
    assert pit.work(DONE).state == "no-op"


def test_a_success_forgets_the_failures(pit, failing):
    failing(2)
    pit.work(DONE)

    assert failing(3) == ["provider_down"] * 3


def test_a_refused_request_is_not_the_providers_failure(failing):
    assert failing(4, status=401) == ["provider_refused"] * 4


def test_after_the_pause_one_call_is_tried_and_its_failure_opens_it_again(pit, failing, monkeypatch):
    failing(3)
    with monkeypatch.context() as patch:
        patch.setattr(breaker, "OPEN_SECONDS", 0)
        assert failing(1) == ["provider_down"]

    assert pit.work().cause == "breaker_open"


def test_another_model_is_not_held_up(pit, failing):
    failing(3)
    pit.configure(model="other-model")

    assert pit.work(DONE).state == "no-op"
