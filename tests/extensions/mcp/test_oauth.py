"""Logging in against a real authorisation server, with the test as the browser, and what later runs do with that."""

import json
import sys
import time

import pytest
import urllib3
from mcp.shared.auth import OAuthClientInformationFull

from hames.extensions.mcp.servers import ServerError
from tests.extensions.mcp.web import Authority, free_port, web_server
from tests.support import contents, toml_value, wait_until


@pytest.fixture
def authority():
    return Authority()


@pytest.fixture
def table(authority, pit):
    with web_server(authority) as url:
        pit.configure(f"mcp.notes = {toml_value({'url': url})}")
        yield {"url": url}


def log_in(pit):
    process = pit.start("mcp", "login", "notes", "--no-browser", "--json")
    assert "open this" in process.stderr.readline()
    page = process.stderr.readline().strip()
    assert "/authorize?" in page
    urllib3.request("GET", page)
    return json.loads(process.communicate(timeout=60)[0])


def test_a_login_serves_that_url_alone_until_logout(pit, connect, authority, table):
    assert connect(notes=table).error().message == "The MCP server 'notes' needs a login. Run: hames mcp login notes"
    assert not authority.clients
    assert log_in(pit) == {"server": "notes", "logged_in": True}
    [stored] = pit.home.glob("mcp/*.json")
    assert (stored.stat().st_mode & 0o777, stored.parent.stat().st_mode & 0o777) == (0o600, 0o700)

    one = connect(renamed=table)
    assert one.call("add", a=1, b=2).text == "3"
    assert {one.secrets.redact(token) for token in (*authority.access, *authority.refresh)} == {"[secret removed]"}
    with web_server(authority) as other_url:  # which would accept the token, if it were sent
        assert "needs a login" in connect(notes={"url": other_url}).error().message

    assert pit.hames("mcp", "logout", "notes").stdout == "Logged out of notes.\n"
    assert (authority.refresh, stored.exists()) == ({}, False)
    with pytest.raises(ServerError, match="hames mcp login renamed"):
        one.call("add", a=1, b=2)


def test_tokens_are_refreshed_when_they_expire_or_are_refused(pit, connect, authority, table):
    authority.lifetime = 1
    log_in(pit)
    authority.lifetime, expiry = 3600, time.time() + 1
    wait_until(lambda: time.time() > expiry)
    one = connect(notes=table)
    assert (one.call("add", a=1, b=2).text, authority.refreshes) == ("3", 1)
    authority.access.clear()
    assert (one.call("add", a=2, b=2).text, authority.refreshes) == ("4", 2)
    authority.access.clear()
    authority.refresh.clear()
    assert "hames mcp login notes" in connect(notes=table).error().message

    [stored] = pit.home.glob("mcp/*.json")
    stored.write_text('{"version": 2}')
    assert "format version 2" in connect(notes=table).error().message
    stored.write_text("{cut of")
    assert "needs a login" in connect(notes=table).error().message


def test_a_registered_client_logs_in_through_the_browser(pit, connect, authority, tmp_path, monkeypatch):
    port, browser = free_port(), tmp_path / "browser"
    browser.write_text(f"#!{sys.executable}\nimport sys, urllib.request as r\nprint(r.urlopen(sys.argv[1]).read())\n")
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    monkeypatch.setenv("NOTES_CLIENT", "cl1ent-secret")
    authority.clients["ours"] = OAuthClientInformationFull(
        client_id="ours",
        client_secret="cl1ent-secret",
        token_endpoint_auth_method="client_secret_post",
        redirect_uris=[f"http://localhost:{port}/callback"],
        scope="use more",
    )
    with web_server(authority, registers=False) as url:
        pit.configure(f"mcp.notes = {toml_value({'url': url})}")
        assert "set its oauth.client_id" in pit.hames("mcp", "login", "notes").stderr
        oauth = {"client_id": "ours", "client_secret_env": "NOTES_CLIENT", "callback_port": port, "scopes": "use more"}
        pit.configure(f"mcp.notes = {toml_value({'url': url, 'oauth': oauth})}")
        assert pit.hames("mcp", "login", "notes").stdout == "Logged in to notes.\n"
        assert authority.access.popitem()[1].scopes == ["use", "more"]
        assert connect(notes={"url": url, "oauth": oauth}).call("add", a=1, b=2).text == "3"
    assert not any(b"cl1ent-secret" in data for data in contents(pit.home).values())


def test_a_login_that_is_declined_or_left_fails(pit, authority, table):
    authority.declines = True
    assert "access_denied" in log_in(pit)["error"]["message"]
    left = pit.hames("mcp", "login", "notes", "--no-browser", "--max-seconds", "1")
    assert left.returncode == 1
    assert "Timed out" in left.stderr


def test_a_refused_header_is_not_mistaken_for_a_missing_login(connect, table):
    message = connect(notes=table | {"headers": {"Authorization": "Bearer wr0ng-token"}}).error().message
    assert "HTTP 401 Unauthorized. Check the credentials in its headers" in message
