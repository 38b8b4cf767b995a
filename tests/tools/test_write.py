import os

import pytest

from tests.support import contents


def test_a_read_only_file_is_refused(use, tmp_path):
    (tmp_path / "f").touch(0o444)
    if os.access(tmp_path / "f", os.W_OK):
        pytest.skip("root can write any file")
    assert use("write", path="f", content="x").text == "f is read-only."


def test_a_new_file_gets_its_folders(use, tmp_path):
    assert use("write", path="a/b/é.txt", content="one\ntwo").text == "Created a/b/é.txt (2 lines)."
    assert contents(tmp_path) == {tmp_path / "a/b/é.txt": b"one\ntwo"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"old\n", b"a\nb\n"),
        (b"old\r\n", b"a\r\nb\r\n"),
        (b"one\r\ntwo\nthree\n", b"a\nb\n"),
        (b"\xef\xbb\xbfold\n", b"\xef\xbb\xbfa\nb\n"),
    ],
)
def test_a_replaced_file_keeps_its_line_ends_mark_and_mode(use, tmp_path, before, after):
    path = tmp_path / "f"
    path.write_bytes(before)
    path.chmod(0o700)
    use("write", path="f", content="a\nb\n")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (after, 0o700)


@pytest.mark.parametrize(
    ("path", "said"),
    [
        (".", "is a folder"),
        ("new/", "is a folder"),
        ("pipe", "not a regular file"),
        ("legacy/x", "Not a directory"),
        ("legacy", "not UTF-8"),
        ("x" * 5000, "too long"),
        ("a\0b", "NUL"),
    ],
    ids=["folder", "folder name", "pipe", "under a file", "legacy encoding", "long name", "nul"],
)
def test_a_refused_write_says_why_and_changes_nothing(use, tmp_path, path, said):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "legacy").write_bytes(b"caf\xe9")
    result = use("write", path=path, content="caf\ufffd")
    assert result.failed
    assert said in result.text
    assert contents(tmp_path) == {tmp_path / "legacy": b"caf\xe9"}


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_a_rewrite_does_not_change_the_encoding(use, tmp_path, encoding):
    (tmp_path / "menu").write_text("café\n", encoding=encoding)
    assert "encoding" in use("write", path="menu", content="thé\n").text
    assert (tmp_path / "menu").read_text(encoding=encoding) == "café\n"
