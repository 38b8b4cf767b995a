"""What becomes of a result's parts, and of answers that are errors or not MCP at all."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hames.core.events import Image
from hames.extensions.mcp.servers import RemoteResult
from tests.mcp_servers import quick_server

GIF = base64.b64encode(b"GIF89a and so on").decode()


@pytest.fixture
def answered(connect):
    one = connect(raw=quick_server(3, "raw") | {"env": {"API_KEY": "s3cret-value"}})
    return lambda **reply: one.call("look", reply=json.dumps(reply))


def image(data):
    return {"type": "image", "mimeType": "image/png", "data": data}


def test_the_first_sound_image_is_passed_and_other_parts_are_described(answered):
    parts = [
        {"type": "text", "text": "key s3cret-value"},
        image("not base64!"),
        image(base64.b64encode(b"<svg/>").decode()),
        image(base64.b64encode(b"GIF89a".ljust(3_750_001)).decode()),
        image(base64.b64encode(b"\x89PNG\r\n\x1a\n and no end").decode()),
        image(GIF),
        image(GIF),
        {"type": "audio", "mimeType": "audio/wav", "data": ""},
        {"type": "resource_link", "uri": "note://a", "name": "A"},
        {"type": "resource", "resource": {"uri": "note://b", "text": "inside"}},
        {"type": "resource", "resource": {"uri": "note://c", "blob": "", "mimeType": "application/zip"}},
    ]
    result = answered(result={"content": parts})
    assert (result.image, result.failed) == (Image("image/gif", GIF), False)
    assert result.text.splitlines() == [
        "key [secret removed]",
        "[An image was left out: it is not valid base64.]",
        "[An image was left out: it is not a PNG, JPEG, GIF or WebP image.]",
        "[An image was left out: it is too large: an image can be 3,750,000 bytes. Make a smaller copy.]",
        "[An image was left out: it is an image that is cut short.]",
        "[An image was left out: only the first is passed on.]",
        "[Audio (audio/wav) was left out.]",
        "[A link to the resource note://a: A]",
        "inside",
        "[The binary resource note://c (application/zip) was left out.]",
    ]


def test_structured_content_stands_in_for_missing_text(answered):
    assert answered(result={"content": [], "structuredContent": {"é": 1}}).text == '{"é": 1}'


def test_errors_and_nonsense_are_failed_results(answered):
    assert answered(result={"content": [{"type": "text", "text": "No."}], "isError": True}) == RemoteResult("No.", True)
    assert answered(error={"code": -32000, "message": "Bad s3cret-value"}) == RemoteResult("Bad [secret removed]", True)
    nonsense = answered(result={"content": 7})
    assert nonsense.failed
    assert "not valid MCP at 'content'" in nonsense.text
    undecodable = answered(result={"content": [{"type": "text", "text": "\ud800"}]})
    assert undecodable == RemoteResult("Server response contains undecodable text", True, flaw="bad_json")


@pytest.mark.parametrize(("kind", "body"), [("application/json", b'{"id'), ("text/event-stream", b'data: {"id\n\n')])
def test_bad_json_over_http_is_told_from_other_failures(connect, kind, body):
    class Garbling(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Garbling) as web:
        threading.Thread(target=web.serve_forever, args=[0.01], daemon=True).start()
        error = connect(web={"url": f"http://127.0.0.1:{web.server_port}/mcp"}).error()
        web.shutdown()

    assert error.flaw == "bad_json"


def test_a_lone_surrogate_in_the_arguments_is_replaced(connect):
    assert json.loads(connect(echo=quick_server()).call("look", text="a\ud800").text) == {"text": "a\ufffd"}
