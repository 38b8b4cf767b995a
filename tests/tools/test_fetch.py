"""The fetch tool, which is on the shelf and needs the same grants as a command."""

import gzip

import pytest

from tests.scripted import call
from tests.site import Handler, Site
from tests.support import DONE, Person, tool_names, use

PAGE = (
    b"<html><script>evil()</script><h1>Caf\xc3\xa9</h1><p>Use <code>a_b</code>, see <a href='/x'>this</a>.</p></html>"
)


def test_it_is_found_on_demand_and_gives_markdown(pit, server, site):
    site.pages["/docs?q=a%20b"] = PAGE

    pit.work(
        call("find_tool", query="web page"), use("fetch", url=f"{site.url}/docs?q=a b"), DONE, allow_hosts=[site.host]
    )

    assert "fetch" not in tool_names(server.requests[0])
    assert pit.results()[0].startswith("fetch: ")
    assert pit.results()[1] == "# Café\n\nUse `a_b`, see [this](/x)."


@pytest.mark.parametrize("backend", ["auto", "none"])
def test_a_host_needs_a_grant(pit, site, backend):
    outcome = pit.work(use("fetch", url=site.url), DONE, sandbox=backend)
    assert (outcome.cause, site.visits) == ("permission_refused", [])
    assert outcome.refused[0].allow_with == f"--allow-host {site.host}"

    person = Person(True)
    pit.work(use("fetch", url=site.url), use("fetch", url=f"{site.url}/gone"), DONE, approver=person, sandbox=backend)
    assert pit.results() == ["hello from outside", "[HTTP 404]\n"]
    assert len(person.asked) == 1


def test_a_redirect_is_judged_afresh(pit, site):
    with Site("127.0.0.1") as local:
        site.redirects = {"/in": "/", "/out": local.url, "/loop": "/loop"}
        steps = [use("fetch", url=site.url + path) for path in site.redirects]
        outcome = pit.work(*steps, DONE, allow_hosts=[site.host])

    inside, out, loop = pit.results()
    assert (inside, local.visits) == ("hello from outside", [])
    assert out.startswith("Refused")
    assert "redirects more than" in loop
    assert outcome.refused[0].allow_with == f"--allow-port {local.port}"


def test_a_wildcard_does_not_reach_this_machine_and_a_rule_can_forbid_it(pit, site):
    pit.work(use("fetch", url=site.url), DONE, allow_hosts=[f"*:{site.port}"])
    assert "local address" in pit.results()[0]

    pit.configure('[permissions]\ndeny = ["fetch"]')
    pit.work(use("fetch", url=site.url), DONE, allow_hosts=[site.host])
    assert "forbidden" in pit.results()[0]
    assert site.visits == []


def test_what_cannot_be_fetched_is_explained(pit, site):
    site.pages |= {"/big": b"x" * (5 * 2**20 + 1), "/zip": b"PK\0\0", "/long": b"word " * 20_000}
    cases = {
        "file:///etc/hostname": "must start with http",
        "http://[": "not a valid URL",
        "http://*/": "not a host's name",
        f"{site.url}/big": "over 5 MiB",
        f"{site.url}/zip": "not text",
        f"{site.url}/long": "bytes cut; all of it is in",
    }
    pit.work(*(use("fetch", url=url) for url in cases), DONE, allow_hosts=[site.host])
    for result, said in zip(pit.results(), cases.values(), strict=True):
        assert said in result


def test_a_bad_header_fails_the_call_and_not_the_run(pit, site):
    class NamingACharset(Handler):
        def send_header(self, name, value):
            super().send_header(name, f"text/plain; charset={self.path[1:]}" if name == "Content-Type" else value)

    site.RequestHandlerClass = NamingACharset
    site.redirects["/away"] = "http://["
    site.pages = {"/klingon": b"Hi.", "/undefined": b"Hi."}
    steps = [use("fetch", url=site.url + path) for path in ("/away", "/klingon", "/undefined")]
    pit.work(*steps, DONE, allow_hosts=[site.host])
    assert pit.results() == [
        f"{site.url}/away redirects to http://[, which is not a valid URL.",
        "The text is in an unknown encoding, klingon.",
        "The text is in an unknown encoding, undefined.",
    ]


def test_loose_html_and_its_own_charset_are_understood(pit, site):
    site.pages["/"] = '<meta charset="iso-8859-1"><ol><li>café<li>two</ol>'.encode("latin-1")
    pit.work(use("fetch", url=site.url), DONE, allow_hosts=[site.host])
    assert pit.results() == ["1. café\n2. two"]


def test_a_page_that_is_compressed_unasked_is_read_within_the_limit(pit, site):
    site.pages = {"/gzip": gzip.compress(b"<p>Hi."), "/huge-gzip": gzip.compress(b"x" * 2**24), "/not-gzip": b"Hi."}
    pit.work(*(use("fetch", url=site.url + path) for path in site.pages), DONE, allow_hosts=[site.host])
    small, huge, broken = pit.results()
    assert (small, "over 5 MiB" in huge, broken.startswith("Can't fetch")) == ("Hi.", True, True)
