import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hames.tools.edit import replace_once
from tests.scripted import Call, Turn
from tests.support import DONE, contents

BOM = b"\xef\xbb\xbf"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "b", "B", b"a\r\nB\r\nc\r\n"),
        (b"a\r\nb\r\nc\r\n", "a\nb\n", "a\nx\ny\n", b"a\r\nx\r\ny\r\nc\r\n"),
        (b"a\r\nb\r\nc\r\n", "b\n", "", b"a\r\nc\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "a\r\nx\r\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\nb\r\nc\nd\r\n", "a\nb\nc\nd", "a\nb\nC\nd", b"a\nb\r\nC\nd\r\n"),
        (b"a\rb\r", "b", "B", b"a\rB\r"),
        (BOM + b"a\n", "a", "x\na", BOM + b"x\na\n"),
        (b"caf\xe9\nx = 1\n\x93", "x = 1", "x = 2", b"caf\xe9\nx = 2\n\x93"),
        (b"caf\xe9 = 1\n", "caf\ufffd = 1", "caf\ufffd = 2", b"caf\xe9 = 2\n"),
        (b"a\nb", "a", "A", b"A\nb"),
        ("“a”\u00a0 \t\nb \n".encode(), "b", "é", "“a”\u00a0 \t\né \n".encode()),
    ],
)
def test_bytes_outside_the_span_stay(use, tmp_path, before, old, new, after):
    (tmp_path / "f").write_bytes(before)
    assert not use("edit", path="f", old=old, new=new).failed
    assert contents(tmp_path) == {tmp_path / "f": after}


SURROUNDINGS = st.lists(st.sampled_from([b"a", b"\n", b"\r\n", b"\r", b"\xe9", "é".encode(), BOM])).map(b"".join)
SPANS = st.text("xy\n", max_size=6)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(SURROUNDINGS, SPANS, SPANS, SURROUNDINGS, st.sampled_from(["\n", "\r\n"]))
def test_any_edit_changes_only_its_span(head, old, new, tail, line_end):
    def file_with(span):
        return (head + f"<{span}>\n".replace("\n", line_end).encode() + tail).decode("utf-8", "surrogateescape")

    assert replace_once(file_with(old), f"<{old}>", f"<{new}!>")[0] == file_with(f"{new}!")


def test_the_mode_and_a_link_survive(use, tmp_path):
    (tmp_path / "run.sh").write_text("old")
    (tmp_path / "run.sh").chmod(0o750)
    (tmp_path / "link").symlink_to("run.sh")
    use("edit", path="link", old="old", new="new")
    assert (tmp_path / "link").is_symlink()
    assert ((tmp_path / "run.sh").read_text(), (tmp_path / "run.sh").stat().st_mode & 0o777) == ("new", 0o750)


@pytest.mark.parametrize(
    ("before", "old", "new", "said"),
    [
        (b"x\ny\nx\n", "x", "z", "more than once, first at lines 1 and 3"),
        (b"aaa", "aa", "b", "more than once"),
        (b"a\r\nb a\nb", "a\nb", "c", "more than once"),
        (b"one\ndef f(a):\n\treturn a\ntwo\n", "def f(a):\n  return a", "", "line 2:\ndef f(a):\n\treturn a"),
        ("it’s\n".encode(), "it's", "it is", "line 1:\nit’s"),  # noqa: RUF001
        (b"", "x", "y", "not in the file"),
        (b"x", "", "y", "old is empty"),
        (b"x", "x", "x", "the same"),
        (b"caf\xe9 x", "x", "é", "not UTF-8"),
        ("word".encode("utf-16"), "word", "other", "UTF-16"),
        ("a = 1\n".encode("utf-16"), "1", "22", "UTF-16"),
    ],
)
def test_a_refused_edit_says_why_and_changes_nothing(use, tmp_path, before, old, new, said):
    (tmp_path / "f").write_bytes(before)
    result = use("edit", path="f", old=old, new=new)
    assert result.failed
    assert said in result.text
    assert (tmp_path / "f").read_bytes() == before


def test_edits_in_one_reply_run_in_order_and_each_has_its_own_result(pit, server):
    pit.write("f", "a\nb\n")
    edits = [Call("edit", {"path": "f", "old": old, "new": new}) for old, new in ["aA", "zZ", "bB", "AÄ"]]
    pit.work(Turn(calls=edits), DONE)
    assert pit.read("f") == "Ä\nB\n"
    assert [result.startswith("Edited") for result in server.requests[1].results] == [True, False, True, True]
