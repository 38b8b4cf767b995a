"""The parts that need no terminal."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hames.cli.chat.completion import best_matches, project_files
from hames.cli.chat.diffs import Diffs
from hames.cli.chat.history import MOST_ENTRIES, ProjectHistory
from hames.cli.chat.images import dropped_paths
from hames.cli.chat.markdown import MarkdownStream
from hames.cli.chat.speech import Speech
from hames.core.events import Edited
from hames.core.text import printable, without_escapes

PIECES = ["\n", "\n", " ", "a", "*", "**", "_", "`", "```", "py", "|", "-", "#", "> ", "[", "](", ")", "\x1b[5m", "\\"]


def rendered(*pieces, stream=None):
    stream = stream or MarkdownStream()
    return [line for piece in pieces for line in stream.feed(piece)] + stream.close()


def words(*pieces, stream=None):
    return [without_escapes(line) for line in rendered(*pieces, stream=stream)]


@pytest.mark.parametrize(
    "text",
    ["Vec<T> and <div>x</div>", "<!-- note -->", "&lt; &#27;", "pkg/__init__.py", "2*3*4", "[a]: b", ":smile:", "| a"],
)
def test_nothing_is_swallowed(text):
    assert words(text) == [text]


def test_blocks():
    text = "1. one\n   - two\n\n\n> said\n\n| a | b |\n|---|--:|\n| x\\|y | 1 | 2 |\n````\n```\n# kept\n````\n## End"
    shown = [" ".join(line.split()) for line in words(text) if "──" not in line]
    assert shown == ["1. one", "• two", "", "│ said", "", "a b", "x|y 1 2", "````", "```", "# kept", "````", "End"]


def test_a_long_line_between_fences_opens_no_block():
    assert words(f"```{'x' * 200_000}```\n# Next")[-1] == "Next"


def test_a_string_stays_a_string_from_line_to_line():
    lines = rendered('```python\nx = """\nimport os\n"""\nimport os\n```')
    assert lines[2] == "\x1b[33mimport os\x1b[0m" != lines[4]


@settings(deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_it_does_not_matter_where_the_stream_is_cut(text):
    assert rendered(*text) == rendered(text)
    assert all(printable(line) == line for line in words(text))


def test_guided_replies_lose_their_scaffolding():
    assert words(*"Answer: It adds.", stream=Speech(guided=True)) == ["It adds."]
    assert words("Answer: yes", stream=Speech(guided=False)) == ["Answer: yes"]
    change = "I will change `add`. It subtracts.\n\nHere is the corrected code:\n\n```python\ndef add(): ...\n```"
    assert words(*change, stream=Speech(guided=True)) == ["I will change add. It subtracts."]


def test_an_edit_deep_in_a_file_has_its_line_numbers():
    before = "".join(f"line {number}\n" for number in range(1, 20_001))
    shown = Diffs().of_edit(Edited("a", before, before.replace("line 7000\n", "new\n")))
    assert shown[1:5] == ["  6999  line 6999", "  7000 -line 7000", "  7000 +new", "  7001  line 7001"]


def test_files_are_found_outside_a_repository_and_ranked(tmp_path):
    for name in ("src/main.py", "src/domain/a.py", "my/app/in.py", "node_modules/main.js", "odd\nmain"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = best_matches("Main", project_files(tmp_path))
    assert found == ["src/main.py", "src/domain/", "src/domain/a.py", "my/app/in.py"]
    assert best_matches("]^\\", ["a]^\\b"]) == ["a]^\\b"]


def test_only_a_paste_of_paths_is_a_drop(tmp_path):
    (image := tmp_path / "a b.png").touch()
    for pasted in (str(image), f"'{image}' ", image.as_uri(), "a\\ b.png"):
        assert dropped_paths(pasted, tmp_path) == [image]
    for pasted in ("", f"see {image}", "gone.png", "it's"):
        assert dropped_paths(pasted, tmp_path) == []


def test_history_is_bounded_and_survives_damage(tmp_path):
    (path := tmp_path / "typed.jsonl").write_bytes(b'"old"\n\xff{\n7\n"\xff\n' + b"[" * 100_000)
    history = ProjectHistory(path)
    assert list(history.load_history_strings()) == ["old"]
    for number in range(MOST_ENTRIES):
        history.store_string(f"a\n{number}")
    history.save(str)
    assert list(history.load_history_strings()) == [f"a\n{number}" for number in reversed(range(MOST_ENTRIES))]
