import base64
import json
import os
import re

import pytest

from tests.scripted import call
from tests.scripted.referee import check_request
from tests.support import DONE

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(40)) + b"IEND"


@pytest.mark.parametrize(
    ("content", "arguments", "shown"),
    [
        (b"a\nb\nc\n", {}, "a\nb\nc\n"),
        (b"a\nb\nc\n", {"offset": 2, "limit": 1}, "b\n[Lines 2-2. There is more: use offset=3.]"),
        (b"a\nb\nc", {"offset": "2", "limit": 2}, "b\nc"),
        (b"\xef\xbb\xbfa\r\ncaf\xe9\r\n", {"offset": 0, "limit": None}, "a\ncaf\ufffd\n"),
        (b"", {}, "(empty, or only white space)"),
        (b"x" * 5000 + b"\nb\n", {}, "x" * 2000 + "[… 3,000 more bytes on this line]\nb\n"),
        (b"x" * 1999 + b"\r\nb", {}, "x" * 1999 + "\nb"),
    ],
    ids=["whole", "page", "last page", "windows", "empty", "long line", "line end at the limit"],
)
def test_what_is_shown(use, tmp_path, content, arguments, shown):
    (tmp_path / "f").write_bytes(content)
    assert use("read", path="f", **arguments).text == shown


def test_the_pages_of_a_long_file_add_up_to_it(use, tmp_path):
    text = "".join(f"line {number}\n" for number in range(2000))
    (tmp_path / "f").write_text(text)
    pages = [use("read", path="f").text]
    while more := re.search(r"\[Lines .* offset=(\d+)\.\]$", pages[-1]):
        pages[-1:] = [pages[-1][: more.start()], use("read", path="f", offset=int(more[1])).text]
    assert "".join(pages) == text
    assert max(map(len, pages)) <= 3000


def test_a_folder_is_listed(use, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "a.py").touch()
    (tmp_path / "loop").symlink_to("loop")
    assert use("read", path=".").text == "a.py\nloop\nsrc/\n"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"path": "missing"}, "missing: No such file or directory."),
        ({"path": "pipe"}, "not a regular file"),
        ({"path": "/dev/zero"}, "outside the project"),
        ({"path": "binary"}, "binary"),
        ({"path": "image"}, "does not take images"),
        ({"path": "text", "offset": 9}, "only 1 line."),
    ],
)
def test_what_cannot_be_read_says_why(use, tmp_path, arguments, said):
    os.mkfifo(tmp_path / "pipe")
    for name, content in {"binary": b"\0\1", "image": PNG, "text": b"a\n"}.items():
        (tmp_path / name).write_bytes(content)
    result = use("read", **arguments)
    assert result.failed
    assert said in result.text


def test_an_image_reaches_a_seat_that_takes_images(pit, server, wire):
    pit.configure(wire=wire, images=True)
    pit.write("shot.png", PNG)
    pit.write("huge.png", PNG + bytes(4_000_000))
    pit.work(call("read", path="shot.png"), call("read", path="huge.png"), DONE)
    assert base64.b64encode(PNG).decode() in json.dumps(server.requests[1].body)
    assert "Make a smaller copy" in server.requests[2].last
    check_request(server.requests[2])


def test_an_image_that_is_cut_short_is_not_sent(pit, server):
    pit.configure(images=True)
    pit.write("half.png", PNG[:-10])

    pit.work(call("read", path="half.png"), DONE)

    assert server.requests[1].last == "half.png is an image that is cut short."
