"""A damaged entry or note is named, and costs no other."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hames.core.front_matter import read_page
from hames.core.project import Project
from hames.notebook.tasks.briefing import Briefing
from hames.notebook.tasks.code import Code
from hames.notebook.tasks.store import Notebook
from tests.fuzz.damage import damaged_bytes, damaged_records, fuzz
from tests.support import CHECK, DONE, FIX

PAGE = b"---\nname: release\ndescription: >\n  Cut: a release.\ntools: [read, bash]\nx: &a {b: *a}\n---\nTag it.\n"
YAML = ["---\n", "a:", " ", "\n", "- ", "[", "]", "{", "}", "&a", "*a", "!!", "? ", "|", '"', "\\ud800", "\t", "#"]


@pytest.fixture
def entries(pit):
    task = json.loads(pit.hames("task", "new", "Fix the sum", "--check", CHECK, "--json").stdout)["id"]
    pit.work(FIX, DONE, task="", task_id=task)
    pit.hames("task", "reject", task, "--agent", "human", "--finding", "It has no test.")
    return {path: path.read_bytes() for path in sorted(pit.root.glob(".agents/tasks/*/*"))}


@fuzz(60)
@given(data=st.data())
def test_a_damaged_entry_is_read_or_named_and_the_task_still_has_a_briefing(pit, entries, data):
    for path, content in entries.items():
        path.write_bytes(content)
    path = data.draw(st.sampled_from(list(entries)))
    _, front, text = entries[path].split(b"---\n", 2)
    if data.draw(st.booleans()):
        path.write_bytes(b"---\n%b\n---\n%b" % (b"".join(damaged_records(data, [json.loads(front)])), text))
    else:
        path.write_bytes(damaged_bytes(data, entries[path]))

    project = Project.around(pit.root)
    [task] = Notebook(project).tasks()
    assert {*(entry.name for entry in task.entries), *task.damaged} == {path.stem for path in entries}
    assert task.id in Briefing(task, Code(project, pit.home)).text(2000)


@fuzz(300)
@given(data=st.data())
def test_front_matter_gives_text_or_a_value_error(tmp_path, data):
    made_up = b"---\n%b\n---\n" % "".join(data.draw(st.lists(st.sampled_from(YAML), max_size=12))).encode()
    (path := tmp_path / "SKILL.md").write_bytes(made_up if data.draw(st.booleans()) else damaged_bytes(data, PAGE))
    try:
        page = read_page(path, "release")
    except ValueError:
        return
    assert json.dumps([page.fields, page.body], ensure_ascii=False).encode()
