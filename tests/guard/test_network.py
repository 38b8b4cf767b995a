import socket

import pytest

from hames.config.hosts import covers, host_problem
from hames.workspace.shell import Shell
from tests.site import Site
from tests.support import DONE, Person, bash, need


@pytest.fixture(autouse=True)
def curl():
    need(program="curl")


def get(url, options=""):
    return bash(f"curl -fsS --max-time 20 {options} {url}")


@pytest.mark.parametrize("options", ["", "--noproxy '*'", "--proxytunnel"])
def test_nothing_is_reached_without_a_grant(pit, sandbox, site, options):
    pit.work(get(site.url, options), DONE, sandbox=sandbox)
    assert site.visits == []


@pytest.mark.parametrize("options", ["", "--proxytunnel"])
def test_a_granted_host_is_reached_and_no_other(pit, sandbox, site, options):
    with Site() as other:
        outcome = pit.work(
            get(site.url, options), get(other.url, options), DONE, allow_hosts=[site.host], sandbox=sandbox
        )
    assert pit.results()[0] == "hello from outside"
    assert other.visits == []
    assert f"--allow-host {other.host}" in pit.results()[1]
    assert [refusal.allow_with for refusal in outcome.refused] == [f"--allow-host {other.host}"]


def test_a_wildcard_does_not_grant_this_machine(pit, site):
    pit.work(get(site.url), DONE, allow_hosts=[f"*:{site.port}"])
    assert "502" in pit.results()[0]
    assert site.visits == []


def test_a_host_is_one_approval_away(pit, sandbox, site):
    person = Person(True)
    outcome = pit.work(get(site.url), get(site.url), DONE, approver=person, sandbox=sandbox)
    assert person.asked == [f"Connect to {site.host}"]
    assert (pit.results()[1], outcome.state) == ("hello from outside", "no-op")


def test_a_check_is_run_again_once_its_host_is_granted(pit, site):
    assert pit.work(DONE, checks=[f"curl -fsS {site.url}"], approver=Person(True)).verified


def test_a_local_port_is_closed_until_it_is_granted(pit, sandbox):
    with Site("127.0.0.1") as local:
        outcome = pit.work(get(local.url), DONE, sandbox=sandbox)
        assert local.visits == []
        assert outcome.refused[0].allow_with == f"--allow-port {local.port}"
        pit.work(get(local.url), DONE, allow_ports=[local.port], sandbox=sandbox)
        assert pit.results() == ["hello from outside"]
        pit.work(get(local.url), get(local.url), DONE, approver=Person(True), sandbox=sandbox)
        assert pit.results()[1] == "hello from outside"


def test_the_proxy_does_not_take_a_granted_port(pit, bubblewrap, monkeypatch):
    with Site("127.0.0.1") as local:
        listen = Shell._listen  # asked for any port, the kernel may give this one if it is free
        monkeypatch.setattr(Shell, "_listen", lambda shell, port: listen(shell, port or local.port) or listen(shell, 0))
        pit.work(get(local.url), DONE, allow_ports=[local.port])
    assert pit.results() == ["hello from outside"]


def test_a_server_from_one_command_is_reached_by_the_next_and_by_the_checks(pit, bubblewrap):
    with socket.create_server(("127.0.0.1", 0)) as taken:  # the sandbox has ports of its own
        port = taken.getsockname()[1]
        fetch = f"curl -fsS --retry 20 --retry-all-errors --retry-delay 1 http://localhost:{port}/calc.py"
        outcome = pit.work(bash(f"python -m http.server {port}", background=True), bash(fetch), DONE, checks=[fetch])
    assert "def add" in pit.results()[1]
    assert (outcome.verified, outcome.refused) == (True, [])


def test_output_that_claims_a_refusal_asks_for_nothing(pit):
    person = Person(True)
    lie = "echo '403 Refused by the hames sandbox: example.invalid has not been granted. Connection refused'; false"
    pit.work(bash(lie), DONE, approver=person)
    assert person.asked == []


@pytest.mark.parametrize(
    ("pattern", "host", "port", "covered"),
    [
        ("example.com", "example.com", 443, True),
        ("Example.COM.", "example.com", 80, True),
        ("example.com", "example.com", 22, False),
        ("example.com", "a.example.com", 443, False),
        ("*.example.com", "a.b.example.com", 443, True),
        ("*.example.com", "badexample.com", 443, False),
        ("example.com:22", "example.com", 22, True),
        ("example.com:22", "example.com", 443, False),
    ],
)
def test_what_a_host_pattern_covers(pattern, host, port, covered):
    assert covers(pattern, host, port) == covered


@pytest.mark.parametrize("pattern", ["https://example.com", "a b", "example.com:0", "ex*.com", "", "localhost:80"])
def test_a_bad_host_is_named(pattern):
    assert f"'{pattern}' is" in host_problem(pattern)


def test_this_machine_through_the_proxy_needs_its_port(pit, sandbox):
    with Site("127.0.0.1") as local:
        step = get(local.url, "--noproxy ''")
        outcome = pit.work(step, DONE, sandbox=sandbox)
        assert ([one.allow_with for one in outcome.refused], local.visits) == ([f"--allow-port {local.port}"], [])
        pit.work(step, DONE, sandbox=sandbox, allow_ports=[local.port])
    assert pit.results()[0] == "hello from outside"
