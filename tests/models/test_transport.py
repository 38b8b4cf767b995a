"""Connections, deadlines and proxies."""

import base64
import contextlib
import http.client
import select
import socket
import socketserver
import ssl
import subprocess
import time
from urllib.parse import urlsplit

import pytest

from hames.core.errors import UsageError
from hames.core.events import UserMessage
from hames.core.outcome import Ending
from hames.models.errors import ProviderError
from tests.models.support import listening
from tests.scripted import Fail, ScriptedServer, say
from tests.support import need

HOST = "model.test"
WHOLE_REPLY = b'data: {"choices":[{"delta":{"content":"Hi."},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n'


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    """The names that were looked up. None is resolved, so nothing can leave this machine."""
    names, resolve = [], socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host == "127.0.0.1":
            return resolve(host, *arguments, **options)
        names.append(host)
        raise socket.gaierror(socket.EAI_NONAME, "Name not known")

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    return names


@contextlib.contextmanager
def proxy_to(server, refusal=None):
    """Sends everything to `server`. Yields its address, and the head of the first request on each connection."""
    heads = []

    class Proxy(socketserver.StreamRequestHandler):
        rbufsize = 0

        def handle(self):
            head = b"".join(iter(self.rfile.readline, b"\r\n")) + b"\r\n"
            heads.append(head.decode())
            if refusal:
                self.wfile.write(b"HTTP/1.1 %b\r\n\r\n" % refusal)
                return
            with (
                socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as far,
                contextlib.suppress(OSError),
            ):
                if head.startswith(b"CONNECT"):
                    self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                else:
                    far.sendall(head)
                other = {far: self.connection, self.connection: far}
                while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    with listening(Proxy) as address:
        yield address, heads


def trickling(opening):
    class Trickle(socketserver.StreamRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                self.wfile.write(opening)
                while True:
                    self.wfile.write(b":")
                    time.sleep(0.02)

    return listening(Trickle)


@pytest.fixture
def secure(tmp_path, monkeypatch):
    """A scripted server with a certificate for HOST, which is trusted."""
    need(program="openssl")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=DNS:{HOST}"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with ScriptedServer(ssl_context=context) as scripted:
        yield scripted


def unreachable(conversation):
    with pytest.raises(ProviderError) as raised:
        conversation.ask()
    assert (raised.value.kind, raised.value.billed) == ("unreachable", False)
    return raised.value.message


def test_one_connection_serves_every_turn(talk, server, wire):
    server.script(say("One."), Fail(503), say("Two."), say("Three."))
    with proxy_to(server) as (address, connections):
        conversation = talk(f"http://{address}/v1", wire=wire)
        conversation.ask()
        with pytest.raises(ProviderError):
            conversation.ask()
        conversation.ask(seconds=60)

        assert (conversation.ask().text, len(connections)) == ("Three.", 1)


def test_a_connection_that_llama_cpp_is_about_to_drop_is_not_used_again(talk):
    class HangsUpLate(socketserver.StreamRequestHandler):
        def handle(self):
            self.rfile.readline()
            self.rfile.read(int(http.client.parse_headers(self.rfile)["content-length"]))
            self.wfile.write(b"HTTP/1.1 200 OK\r\nServer: llama.cpp\r\nTransfer-Encoding: chunked\r\n\r\n")
            self.wfile.write(b"%x\r\n%b\r\n0\r\n\r\n" % (len(WHOLE_REPLY), WHOLE_REPLY))
            with contextlib.suppress(OSError):
                self.rfile.read(1)

    with listening(HangsUpLate) as address:
        conversation = talk(f"http://{address}")

        assert [conversation.ask().text, conversation.ask().text] == ["Hi.", "Hi."]


def answering(answer, heads, reads_the_body=True):
    """Hangs up after each answer, without saying that it will."""

    class Answers(socketserver.StreamRequestHandler):
        def handle(self):
            heads.append(self.rfile.readline())
            self.rfile.read(int(http.client.parse_headers(self.rfile)["content-length"]) if reads_the_body else 0)
            self.wfile.write(answer)
            if reads_the_body:
                self.connection.shutdown(socket.SHUT_RDWR)
                heads.append("closed")

    return listening(Answers)


def sized(body, head=b"200 OK", length=None):
    return b"HTTP/1.1 %b\r\ncontent-length: %d\r\n\r\n%b" % (head, length or len(body), body)


def test_a_connection_that_the_server_dropped_while_idle_is_replaced(talk):
    with answering(sized(WHOLE_REPLY), heads := []) as address:
        conversation = talk(f"http://{address}")
        conversation.ask()
        while "closed" not in heads:
            time.sleep(0.01)

        assert conversation.ask().text == "Hi."


def test_an_address_is_escaped_once(talk):
    with answering(sized(WHOLE_REPLY), heads := []) as address:
        talk(f"http://{address}/é/a%20b?k=ü").ask()

    assert heads[0] == b"POST /%C3%A9/a%20b/chat/completions?k=%C3%BC HTTP/1.1\r\n"


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (sized(b"data: {", length=20), "the connection broke: 13 bytes of the answer did not come"),
        (sized(b"\x1f\x8b", b"200 OK\r\nContent-Encoding: gzip"), "compressed with gzip"),
        (b"SSH-2.0\r\n", "the connection broke: SSH-2.0"),
        (b"", "the connection broke: Remote end closed connection"),
    ],
    ids=["cut", "compressed", "not HTTP", "nothing"],
)
def test_an_answer_that_cannot_be_read_is_named(talk, answer, problem):
    with answering(answer, []) as address, pytest.raises(ProviderError) as raised:
        talk(f"http://{address}").ask()

    assert problem in raised.value.message


def test_a_refusal_is_heard_though_the_server_did_not_read_the_whole_request(talk):
    with answering(sized(b"Wrong key", b"401 Unauthorized"), [], reads_the_body=False) as address:
        conversation = talk(f"http://{address}")
        conversation.messages = [UserMessage("x" * 32 * 2**20, "user")]
        with pytest.raises(ProviderError) as raised:
            conversation.ask()

    assert raised.value.message == "HTTP 401: Wrong key"


def test_a_redirect_is_reported_and_not_followed(talk, server):
    with ScriptedServer() as elsewhere:
        server.script(Fail(307, "", {"Location": f"{elsewhere.url}/chat/completions"}))
        with pytest.raises(ProviderError) as raised:
            talk(api_key="dummy-key").ask()

    assert (raised.value.message, elsewhere.requests) == (f"HTTP 307: {elsewhere.url}/chat/completions", [])


@pytest.mark.parametrize(
    "opening",
    [
        b"HTTP/1.1 200 OK\r\n\r\n",
        b"HTTP/1.1 500 Oops\r\n\r\n",
        b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n",
    ],
    ids=["in a stream", "in an error", "in a chunk's head"],
)
def test_the_deadline_holds_against_a_trickle(talk, opening):
    with trickling(opening) as address, pytest.raises(Ending) as ending:
        talk(f"http://{address}").ask(seconds=0.3)

    assert ending.value.cause == "time_limit"


def test_a_server_that_goes_on_after_its_reply_is_left(talk):
    with trickling(b"HTTP/1.1 200 OK\r\n\r\n" + WHOLE_REPLY) as address:
        assert talk(f"http://{address}").ask().text == "Hi."


@pytest.mark.parametrize(("variable", "scheme"), [("HTTP_PROXY", "http://"), ("http_proxy", ""), ("ALL_PROXY", "")])
def test_plain_requests_go_through_the_proxy(talk, server, monkeypatch, lookups, variable, scheme):
    server.script(say("Hi."))
    with proxy_to(server) as (address, heads):
        monkeypatch.setenv(variable, f"{scheme}me:p%40ss@{address}")

        assert talk(f"http://{HOST}/v1").ask().text == "Hi."

    assert heads[0].startswith(f"POST http://{HOST}/v1/chat/completions ")
    assert server.requests[0].headers["proxy-authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    assert lookups == []


def test_a_tunnel_keeps_the_key_from_the_proxy_and_its_password_from_the_server(talk, secure, monkeypatch):
    secure.script(say("One."), say("Two."))
    with proxy_to(secure) as (address, heads):
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:pass@{address}")
        conversation = talk(f"https://{HOST}/v1", api_key="dummy-key")

        assert [conversation.ask().text, conversation.ask().text] == ["One.", "Two."]

    [head] = heads
    assert head.startswith(f"CONNECT {HOST}:443 ")
    assert base64.b64encode(b"me:pass").decode() in head
    assert "dummy-key" not in head
    assert "proxy-authorization" not in secure.requests[0].headers


def test_a_certificate_for_another_name_is_refused(talk, secure):
    assert "certificate is not trusted" in unreachable(talk(secure.url))
    assert secure.requests == []


def test_https_to_a_plain_server_says_so(talk):
    with trickling(b"HTTP/1.1 400 Bad Request\r\n\r\n") as address:
        assert "try http://" in unreachable(talk(f"https://{address}"))


def test_a_proxy_that_refuses_is_named_without_its_password(talk, server, monkeypatch):
    with proxy_to(server, refusal=b"407 Proxy Authentication Required") as (address, _):
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:hunter2@{address}")
        message = unreachable(talk(f"https://{HOST}/v1"))

    assert message == "the proxy failed: Tunnel connection failed: 407 Proxy Authentication Required"


def test_no_proxy_and_loopback_go_direct(talk, server, monkeypatch, lookups):
    server.script(say("Hi."))
    with proxy_to(server) as (address, heads):
        monkeypatch.setenv("HTTP_PROXY", address)
        monkeypatch.setenv("NO_PROXY", "other.invalid,.test")

        assert talk().ask().text == "Hi."
        assert unreachable(talk(f"http://{HOST}/v1")) == "Name not known"

    assert (heads, lookups) == ([], [HOST])


@pytest.mark.parametrize("proxy", ["socks5://proxy.test:1080", "https://proxy.test", "http://proxy.test:port"])
def test_a_proxy_that_cannot_be_used_is_bad_usage(talk, monkeypatch, proxy):
    monkeypatch.setenv("ALL_PROXY", proxy)

    with pytest.raises(UsageError, match="must be an http:// address"):
        talk(f"https://{HOST}/v1")
