import tomllib

import pytest

from hames.config.keys import leaves, value_at
from hames.config.load import as_loaded
from hames.config.toml_text import with_value

LAYOUTS = {
    "headers": '# top\nseat = "a"\n\n# of a\n[seats.a]\nmodel = "m"\n# of b\n[seats.b]\nmodel = "n"\n[budget]\n# end',
    "dotted": 'seats.a.model = "m"\n# of b\nseats.b.model = "n"\nbudget.day_usd = 1\nseat = "a"\n',
    "inline": '# top\nseats = { a = { model = "m" }, b.model = "n" }\nbudget = {}\n',
    "mixed": '[seats]\na = { model = "m" }\n# of b\nb.model = "n"\n',
    "scattered": '[seats.a]\nmodel = "m"\n# money\n[budget]\n[seats.b]\nmodel = "n"\n[seats.a.headers]\nX = "y"\n',
    "arrays": 'checks = [\n  # why\n  "a",\n]\n[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ncommand = "x"\n# a\n[seats.a]\n',
    "empty": "",
}
EDITS = {
    ("seat",): "b",
    ("checks",): ["z", {"command": "c", "files": ["f"]}],
    ("seats", "a", "effort"): 'say "low"\n[seats.x] # \\ \x1b',
    ("seats", "a"): {"model": "q"},
    ("seats", "b", "price", "input"): 3,
    ("seats", "glm 5.3"): {"model": "q", "price": {"input": 1, "output": 2}},
    ("budget", "run_usd"): 2,
    ("roles", "plan", "seat"): "a",
    ("hooks", "Stop"): [{"hooks": [{"command": "y"}]}],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_key_can_be_set_or_removed_in_any_layout_and_nothing_else_changes(layout):
    text = LAYOUTS[layout]
    before = dict(leaves(tomllib.loads(text)))
    removals = {key[:length]: None for key in before for length in range(1, len(key) + 1)}
    for key, value in [*EDITS.items(), *removals.items()]:
        edited = with_value(text, key, value)
        document = tomllib.loads(edited)

        def others(values, key=key):
            return {name: one for name, one in values if name[: len(key)] != key}

        assert value_at(document, key) == value
        assert others(leaves(document)) == others(before.items())
        assert {line for line in text.splitlines() if "#" in line} <= set(edited.splitlines())


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_comments_stay_with_their_lines_and_new_lines_end_like_the_old(newline, mark):
    text = "# of a\n[seats.a]\nmodel=\"m\"   # cheap\n\n# of b\n[seats.b]\nmodel = 'n'\n"
    wanted = (
        'seat = "a"\n\n# of a\n[seats.a]\nmodel="q"   # cheap\neffort = "low"\n\n'
        "# of b\n[seats.b]\nmodel = 'n'\n\n[budget]\nday_usd = 5\n"
    )
    text = mark + text.replace("\n", newline)
    edits = {("seat",): "a", ("seats", "a"): {"model": "q", "effort": "low"}, ("budget", "day_usd"): 5}
    for key, value in edits.items():
        text = with_value(text, key, value)
    assert text == mark + wanted.replace("\n", newline)
    assert as_loaded(text) == wanted


@pytest.mark.parametrize("old", ["'x'", '"""x"""', "'''\nx\n'''"])
def test_any_text_can_replace_any_kind_of_string(old):
    for value in ("it's '''", 'a\r\nb\n# c\n[d]"""', "\\ \x7f\u2028"):
        assert tomllib.loads(with_value(f"a = {old}\nb = 1\n", ("a",), value)) == {"a": value, "b": 1}


def test_mixed_line_endings_stay_mixed():
    assert with_value("a = 1\r\nb = 2\nc = 3\r\n", ("c",), 4) == "a = 1\r\nb = 2\nc = 4\r\n"
