"""The seat costs $1 a million tokens in, and $2 out."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.guests.gateway.support import CAP
from tests.scripted import Usage, say


def dearest(request):
    """A token for each byte of the prompt, and a reply that runs to its cap."""
    prompt = len(json.dumps(request.body, separators=(",", ":")))
    return say("Hi", usage=Usage(input=prompt, output=request.body[CAP[request.wire]]), delay=0.01)


def spent(pit):
    return sum(row["cost_usd"] for row in pit.ledger())


def test_the_worst_case_is_reserved_before_the_provider_is_asked(open_gateway, server, pit, wire):
    seen = []
    server.script(lambda request: seen.extend(pit.ledger()) or dearest(request))

    open_gateway(max_usd=1).ask(wire)

    assert [row["status"] for row in seen] == ["open"]
    assert seen[0]["reserved_usd"] >= spent(pit) > 0.002


def test_a_refusal_names_the_gateways_budget_since_there_is_no_run(open_gateway):
    status, body = open_gateway(max_usd=0.2).ask(messages=[{"role": "user", "content": "x" * 300_000}])

    assert status == 400
    assert "$0.20 of this gateway's $0.20 is left" in json.loads(body)["error"]["message"]


def test_a_count_from_one_wire_is_no_bound_for_another(open_gateway, server, pit):
    server.script(dearest, dearest)
    gate = open_gateway(max_usd=1)

    for wire in ("messages", "responses"):
        gate.ask(wire)

    assert [row["reserved_usd"] >= row["cost_usd"] for row in pit.ledger()] == [True, True]


@pytest.mark.parametrize("at_once", [1, 16])
@pytest.mark.parametrize("limit", ["--max-usd", "day_usd", "month_usd"])
def test_a_budget_is_used_up_and_never_passed(open_gateway, server, pit, limit, at_once):
    server.script(*[dearest] * 32)
    gate = open_gateway(max_usd=0.02) if limit == "--max-usd" else open_gateway(f"budget.{limit} = 0.02")

    with ThreadPoolExecutor(at_once) as pool:
        answers = list(pool.map(lambda number: gate.ask(list(CAP)[number % 3]), range(32)))

    assert 0.018 < spent(pit) <= 0.02
    assert [status for status, _ in answers].count(200) == len(server.requests) == len(pit.ledger())
    assert all(limit.encode() in body for status, body in answers if status != 200)


def test_two_gateways_share_the_days_budget(open_gateway, server, pit):
    server.script(*[dearest] * 16)
    gates = [open_gateway("budget.day_usd = 0.01") for _ in range(2)]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda gate: gate.ask(), gates * 8))

    assert 0.008 < spent(pit) <= 0.01


@pytest.mark.parametrize("cap", [None, 0, -1, 10**9])
def test_a_cap_that_is_absent_or_boundless_is_fitted_to_the_budget(open_gateway, server, pit, wire, cap):
    server.script(dearest)

    open_gateway(max_usd=0.01).ask(wire, **{CAP[wire]: cap})

    assert 0.009 < spent(pit) <= 0.01


@pytest.mark.parametrize(
    ("provider", "asked", "sent"),
    [
        (None, "max_output_tokens", "max_tokens"),
        (None, "max_completion_tokens", "max_completion_tokens"),
        ("deepseek", "max_completion_tokens", "max_tokens"),
        ("openai", "max_tokens", "max_tokens"),
    ],
)
def test_the_cap_goes_in_a_field_that_the_provider_heeds(open_gateway, server, provider, asked, sent):
    server.script(say("Hi"))

    open_gateway(max_usd=1, provider=provider).ask(**{"max_tokens": None} | {asked: 300})

    assert {name: cap for name, cap in server.requests[0].body.items() if name.startswith("max_")} == {sent: 300}


@pytest.mark.parametrize(
    "field", [{"previous_response_id": "r"}, {"background": True}, {"prompt": {"id": "p"}}, {"n": 2}]
)
def test_a_request_whose_cost_has_no_bound_is_refused_under_a_budget_only(open_gateway, server, field):
    server.script(say("Hi"))

    status, body = open_gateway(max_usd=1).ask("responses", **field)

    assert (status, json.loads(body)["error"]["code"], server.requests) == (400, "cost_limit", [])
    assert open_gateway().ask("responses", **field)[0] == 200


def test_a_counted_history_reserves_its_count_and_whatever_is_new_its_size(open_gateway, server, pit):
    server.script(*[say("Hi", usage=Usage(input=10_000))] * 3)
    gate, long = open_gateway(max_usd=1), {"role": "user", "content": "word " * 10_000}
    image = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "http://example.invalid/a.png"}}]}

    for messages in ([long], [long, image], [long, long]):
        gate.ask(messages=messages)

    first, with_image, twice = (row["reserved_usd"] * 1e6 - 2000 for row in pit.ledger())
    assert (round(first, -3), round(with_image, -3)) == (51_000, 15_000)
    assert twice >= 60_000
