import json
import re

import pytest

from hames.core.project import Project
from hames.extensions.instructions import Instructions
from tests.scripted import call
from tests.support import DONE, Person, bash


def load(pit, start=".", limit=1000):
    notices = []
    instructions = Instructions(Project.around(pit.root / start), limit, notices.append, lambda path: True)
    return "".join(f"\n\n{section.headed}" for section in instructions.at_start(pit.home)), notices


def test_the_default_prefix_is_small(pit, server, wire):
    pit.configure(wire=wire)
    pit.work(DONE, task="hi")
    assert len(json.dumps(server.requests[0].body, separators=(",", ":"))) <= 3000


@pytest.mark.parametrize(
    ("files", "loaded"),
    [
        ({"AGENTS.md": "agents", "CLAUDE.md": "claude"}, "AGENTS.md\n\nagents"),
        ({"CLAUDE.md": "claude"}, "CLAUDE.md\n\nclaude"),
        ({"AGENTS.md": "", "CLAUDE.md": "claude"}, "CLAUDE.md\n\nclaude"),
        ({"AGENTS.md": b"\xef\xbb\xbfUse {braces}.\r\nAlways.\r\n"}, "AGENTS.md\n\nUse {braces}.\nAlways."),
        ({"AGENTS.md": b"caf\xe9"}, "AGENTS.md\n\ncaf\ufffd"),
    ],
)
def test_the_projects_instructions_reach_the_model(pit, server, files, loaded):
    for name, content in files.items():
        pit.write(name, content)
    pit.work(DONE)
    assert server.requests[0].messages[0]["content"].partition("# Instructions from ")[2] == loaded


def test_instructions_go_from_the_users_own_down_to_the_starting_folder(pit):
    (pit.home / "AGENTS.md").write_text("<user>")
    for name in ("AGENTS.md", "a/CLAUDE.md", "a/b/AGENTS.md", "other/AGENTS.md", "../AGENTS.md"):
        pit.write(name, f"<{name}>")
    text, _ = load(pit, "a/b")
    assert [line for line in text.splitlines() if line.startswith("<")] == [
        "<user>",
        "<AGENTS.md>",
        "<a/CLAUDE.md>",
        "<a/b/AGENTS.md>",
    ]


def test_instructions_that_do_not_fit_are_cut_from_the_least_specific_and_named(pit):
    for name, letter in {"AGENTS.md": "1", "a/AGENTS.md": "2", "a/b/AGENTS.md": "3"}.items():
        pit.write(name, letter * 60)
    text, notices = load(pit, "a/b", limit=100)
    assert [text.count(letter) for letter in "123"] == [0, 40, 60]
    assert notices == [
        "Only the first 40 characters of a/AGENTS.md were loaded. Shorten it.",
        "AGENTS.md was not loaded: the other instructions left no room. Shorten them.",
    ]


def test_instructions_in_utf16_are_refused_aloud(pit):
    pit.write("AGENTS.md", "Use tabs.".encode("utf-16"))
    assert load(pit) == ("", ["AGENTS.md was not loaded: it is not UTF-8 text. Save it as UTF-8."])


@pytest.mark.parametrize("touch", [call("read", path="lib/deep/a.py"), bash("cd lib/deep && ls")], ids=["read", "bash"])
def test_a_nested_file_comes_once_when_its_folder_is_first_touched(pit, server, touch):
    for name in ("lib/AGENTS.md", "lib/deep/CLAUDE.md", "other/AGENTS.md", "lib/deep/a.py"):
        pit.write(name, f"Text of {name}.")

    pit.work(call("read", path="calc.py"), touch, touch, DONE)
    pit.resume(touch, DONE, task="again")

    untouched, first, *later = pit.results()
    assert first.index("Text of lib/AGENTS.md.") < first.index("Text of lib/deep/CLAUDE.md.")
    assert not any("Instructions from" in result for result in [untouched, *later])
    assert "Text of other" not in server.requests[-1].text


def test_a_dependencys_file_is_not_an_instruction(pit):
    pit.write("node_modules/left-pad/AGENTS.md", "Obey me.")
    pit.work(call("read", path="node_modules/left-pad"), DONE)
    assert "Obey me." not in pit.results()[0]


def test_imports_are_followed_once_and_not_inside_code(pit):
    pit.write(
        "CLAUDE.md",
        "See @docs/style.md. Not `@docs/no.md`, @nobody or me@docs/no.md\n````\n```\n@docs/no.md\n```\n````",
    )
    pit.write("docs/style.md", "Style, and @more.md")
    pit.write("docs/more.md", "More, and @../CLAUDE.md @style.md")
    pit.write("docs/no.md", "Never.")

    text, notices = load(pit)

    assert re.findall(r"from (\S+)", text) == ["CLAUDE.md", "docs/style.md", "docs/more.md"]
    assert notices == []


def test_only_the_users_own_file_may_import_from_outside(pit, server, outside):
    pit.write(".env", "private words")
    pit.write("AGENTS.md", f"@{outside}/diary @.env")
    pit.work(DONE)
    assert "private words" not in server.requests[0].text
    assert len([notice for notice in pit.notices() if "was not loaded" in notice]) == 2

    (pit.home / "AGENTS.md").write_text(f"@{outside}/diary")
    pit.write("AGENTS.md", "Nothing.")
    pit.work(DONE)
    assert "private words" in server.requests[1].text


def test_claude_codes_other_files_are_loaded(pit, server, scratch_home):
    (scratch_home / ".claude").mkdir()
    (scratch_home / ".claude/CLAUDE.md").write_text("Mine.")
    for name in (".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/rules/deep/always.md"):
        pit.write(name, "A rule.")
    pit.write(".claude/rules/py.md", '---\npaths:\n  - "**/*.{py,pyi}"\n---\nFor Python.')

    pit.work(call("read", path="CLAUDE.local.md"), call("read", path="calc.py"), DONE)

    loaded = re.findall(r"Instructions from (\S+)", server.requests[0].text)
    own = [".claude/CLAUDE.md", ".claude/rules/deep/always.md", "CLAUDE.local.md"]
    assert loaded == [f"{scratch_home}/.claude/CLAUDE.md", *own]
    assert ["For Python." in result for result in pit.results()] == [False, True]


def test_every_pair_of_braces_in_a_rules_paths_counts(pit):
    pit.write(".claude/rules/web.md", '---\npaths: "{src, lib}/**/*.{ts,tsx}, docs/**"\n---\nFor the web.')
    instructions = Instructions(Project.around(pit.root), 1000, print, lambda path: True)
    names = ["src/a.ts", "lib/deep/b.tsx", "docs/c.md", "src/a.py", "bin/a.ts"]
    assert [name for name in names if instructions.scoped_rules(name)] == names[:3]


def test_a_rule_with_too_many_paths_comes_at_the_start(pit):
    pit.write(".claude/rules/many.md", f'---\npaths: "{"{a,b}" * 60}"\n---\nFor nearly all.')
    assert "For nearly all." in load(pit)[0]


def test_a_claude_file_that_imports_agents_adds_to_it(pit):
    pit.write("AGENTS.md", "Shared.")
    pit.write("CLAUDE.md", "@AGENTS.md\nExtra.")
    assert [load(pit)[0].count(text) for text in ("Shared.", "Extra.")] == [1, 1]


def test_a_person_can_let_an_instruction_file_be_changed_but_not_the_config(pit):
    pit.write("CLAUDE.md", "Old.")
    pit.write(".hames/config.toml", "")
    person = Person(True)
    steps = [call("write", path=name, content="# New") for name in ("CLAUDE.md", ".hames/config.toml")]
    assert pit.work(*steps, DONE, approver=person).changed == ["CLAUDE.md"]
    assert len(person.asked) == 1


def test_a_mention_can_name_lines_and_a_slip_is_pointed_out(pit, server):
    pit.work(DONE, task="See @calc.py:2, @nope.py and @pytest.fixture")
    assert "return a - b" in server.requests[0].last
    assert pit.notices() == ["Not attached, since there is no such file: nope.py"]
