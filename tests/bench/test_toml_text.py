import tomllib
from itertools import product

from hames.bench.toml_text import as_toml

AWKWARD = ("a", "\\", '"', '"""', "\n", "\r", "\x1b\x7f")


def test_any_text_is_read_back_as_it_was():
    for text in map("".join, product(AWKWARD, repeat=3)):
        document = {"turns": [{"say": text}], "table": {text: [text]}}
        assert tomllib.loads(as_toml(document)) == document


def test_lines_stay_lines_and_none_is_left_out():
    assert as_toml({"turns": [{"say": "One.\nTwo.", "check": None}]}) == '[[turns]]\nsay = """One.\nTwo."""\n'
