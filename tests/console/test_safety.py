"""Who is let in, and what an address can reach."""

import json
import socket
from urllib.parse import urlsplit

import pytest
import urllib3

from hames.console.server import listen
from hames.core.project import Project
from tests.console.browsing import console
from tests.scripted import Turn, call
from tests.support import DONE, bash, wait_until


def ask(url, method="GET", body=None, **headers):
    return urllib3.request(method, url, body=body, headers=headers, retries=False, timeout=60)


def origin_of(url):
    return f"http://{urlsplit(url).netloc}"


def test_only_its_own_pages_with_the_token_are_answered(pit):
    with console(pit) as url:
        own, start = origin_of(url), f"{url}projects/{Project.around(pit.root).key}/start"
        port = urlsplit(url).port
        refused = [
            *(ask(own + path) for path in ("/", "/static/console.css", "/wrong/", urlsplit(url).path[:-2] + "/")),
            ask(url, Host=f"rebound.invalid:{port}"),
            ask(url, Origin="http://other.invalid"),
            ask(start, "POST", "text=go"),
            *(ask(start, "POST", "text=go", Origin=one) for one in ("null", "http://127.0.0.1:1", f"{own}.invalid")),
        ]
        assert [answer.status for answer in refused] == [403] * len(refused)
        assert (ask(f"{start}?text=go").status, pit.server.requests) == (405, [])
        page = ask(url, Host=f"localhost:{port}")
        assert (page.status, "set-cookie" in page.headers, "unsafe" in str(page.headers)) == (200, False, False)
        assert page.headers["content-security-policy"].startswith("default-src 'none'")
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.2", port))
        assert json.loads(pit.hames("console", "--port", str(port), "--json").stdout)["error"]["code"] == "port_in_use"


def test_an_answer_is_sent_without_waiting_for_an_acknowledgement():
    with listen(0) as listener, socket.create_connection(listener.getsockname()), listener.accept()[0] as accepted:
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_bad_addresses_and_forms_get_their_cause(pit, install):
    install(panels="[Panel(title='Files', files=['.env', '../outside', 'link', 'calc.py'])]")
    install(name="broken", panels="1 / 0")
    pit.write(".env", "KEY=private words")
    pit.write("../outside", "private words")
    (pit.root / "link").symlink_to(pit.root.parent / "outside")
    session = pit.work(call("write", path="page.html", content="<script>1</script>"), DONE).session
    last, project = len(pit.events()) - 1, f"projects/{Project.around(pit.root).key}"
    with pit.log_path().open("a") as log:
        log.write('damaged\n{"time": 1, "event": {"type": "notice", "text": "after it"}}\n{"time": 2, "ev')
    pit.log_path().with_stem("0" * 12).write_text('{"time": 1, "event": {"type": "session", "version": 99}}\n')
    with console(pit) as url:
        expected = {
            "": (200, "format version 99"),
            "sessions": (200, "0" * 12),
            f"sessions/{'0' * 12}": (400, "format version 99"),
            f"sessions/{session}": (200, "This record can&#39;t be read"),
            f"sessions/{session}/records/{last}/files/0": (200, "<script>"),
            f"sessions/{session}/records/{last}/files/1": (404, "no such file"),
            f"sessions/{session}/records/9999": (404, "no record 9999"),
            f"sessions/{session}?record=-1": (400, "whole number"),
            "sessions/*": (404, "no session"),
            "spend?by=time": (400, "is one of"),
            "spend/sessions?since=soon": (400, "2026-09-02"),
            "projects/etc": (404, "no such project"),
            project: (200, "ZeroDivisionError"),
            f"{project}/tasks/none": (404, "no task"),
            **{f"{project}/panels/1/{place}": (404, "") for place in (0, 1, 2, 4)},
            f"{project}/panels/1/3": (200, "def add"),
            "bench/..": (404, ""),
        }
        for path, (status, words) in expected.items():
            answer = ask(url + path.replace("..", "%2E%2E"))
            text = answer.data.decode()
            assert (path, answer.status, words in text, "private words" in text) == (path, status, True, False)
        file = ask(f"{url}sessions/{session}/records/{last}/files/0")
        assert file.headers["content-security-policy"].startswith("sandbox; default-src 'none'")
        for path, form, code in (
            (f"{project}/start", "text=", "bad_usage"),
            (f"{project}/start", "text=go&max_usd=lots", "bad_usage"),
            (f"{project}/start", "text=go&max_usd=nan", "bad_usage"),
            (f"{project}/lanes/design/pick", "direction=1", "unknown_direction"),
            (f"sessions/{session}/stop", "", "not_running"),
            ("questions/config.toml", "answer=yes", "not_asking"),
        ):
            assert ask(url + path, "POST", form, Origin=origin_of(url)).json()["error"]["code"] == code


def test_a_question_arrives_unanswerable_and_says_if_it_is_long(pit):
    pit.configure("permissions.ask = ['touch']")
    pit.server.script(bash("echo\n" * 40 + "touch x"))
    with console(pit) as url:
        start = f"{url}projects/{Project.around(pit.root).key}/start"
        page = origin_of(url) + ask(start, "POST", "text=go", Origin=origin_of(url)).json()["next"]
        wait_until(lambda: pit.events("asking"))
        text = ask(page).data.decode()
    assert ('value="yes" disabled' in text, "41 lines" in text, "waits for you" in text) == (True, True, True)


def test_ending_the_console_ends_its_runs_in_a_named_state(pit):
    pit.server.script(Turn("Thinking", cut_at=0.5, then="hang"))
    with console(pit) as url:
        ask(f"{url}projects/{Project.around(pit.root).key}/start", "POST", "text=go", Origin=origin_of(url))
        wait_until(lambda: pit.server.requests)
    assert pit.events()[-1]["outcome"]["cause"] == "interrupted"
